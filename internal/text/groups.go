package text

import (
	"iter"
	"slices"
)

// Groups gathers names under what they have in common, so that a message says each thing once. The zero value is empty.
type Groups[K comparable] struct {
	keys  []K
	names map[K][]string
}

// Add puts a name into a group.
func (g *Groups[K]) Add(key K, name string) {
	if g.names == nil {
		g.names = map[K][]string{}
	}
	if g.names[key] == nil {
		g.keys = append(g.keys, key)
	}
	g.names[key] = append(g.names[key], name)
}

// All yields the groups in the order in which they began.
func (g *Groups[K]) All() iter.Seq2[K, []string] {
	return func(yield func(K, []string) bool) {
		for _, key := range g.keys {
			if !yield(key, g.names[key]) {
				return
			}
		}
	}
}

// Stretches cuts a list wherever two neighbours are not alike.
func Stretches[T any](list []T, alike func(a, b T) bool) [][]T {
	var all [][]T
	start := 0
	for end := 1; end <= len(list); end++ {
		if end == len(list) || !alike(list[end-1], list[end]) {
			all, start = append(all, list[start:end:end]), end
		}
	}
	return all
}

// Distinct drops the repeats of a list, and keeps its order.
func Distinct[T comparable](list []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

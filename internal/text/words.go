// Package text shapes text for messages.
package text

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"github.com/charmbracelet/x/ansi"
)

// Count writes "1 node" or "3 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Some lists the first few names and counts the rest.
func Some(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// Printable makes a tool's output safe for a terminal. Tabs and line ends stay.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, ansi.Strip(strings.ToValidUTF8(text, "\uFFFD")))
}

// Line makes one printable line of at most limit bytes.
func Line(text string, limit int) string {
	text = strings.Join(strings.Fields(Printable(text)), " ")
	if len(text) <= limit {
		return text
	}
	const ellipsis = "..."
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}

// Pairs writes a map as "name value", in order.
func Pairs(values map[string]string) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		list = append(list, name+" "+values[name])
	}
	return list
}

// Strings turns words of a type of their own into plain ones.
func Strings[T ~string](words ...T) []string {
	plain := make([]string, len(words))
	for i, word := range words {
		plain[i] = string(word)
	}
	return plain
}

// NearestFirst sorts names by how little each differs from one that may be mistyped, and drops repeats.
func NearestFirst(name string, names []string) []string {
	distance := map[string]int{}
	for _, other := range names {
		distance[other] = levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(other))
	}
	return slices.SortedFunc(maps.Keys(distance), func(a, b string) int { return cmp.Or(distance[a]-distance[b], cmp.Compare(a, b)) })
}

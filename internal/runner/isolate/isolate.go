// Package isolate finds which members of a failed gang are at fault, in two rounds however many there are.
package isolate

import "slices"

// Pair is two members that are tested together.
type Pair [2]string

// Outcome is how a pair fared.
type Outcome int

// The outcomes. Unknown, for a pair that could not be tested, neither convicts nor clears.
const (
	Unknown Outcome = iota
	Good
	Bad
)

// Result holds the members that failed beside a proven partner, and those that are neither convicted nor cleared.
type Result struct {
	Culprits, Suspects []string
}

// Least is the smallest gang in which a suspect can have a proven partner.
const Least = 3

// Search tests all members in pairs, and then each suspect beside a member that passed.
// test runs pairs that share no member, all at once, and returns their outcomes in order.
func Search(members []string, test func([]Pair) []Outcome) Result {
	var pairs []Pair
	for i := 0; i+1 < len(members); i += 2 {
		pairs = append(pairs, Pair{members[i], members[i+1]})
	}
	var proven, suspects []string
	for i, outcome := range test(pairs) {
		if outcome == Good {
			proven = append(proven, pairs[i][:]...)
		} else {
			suspects = append(suspects, pairs[i][:]...)
		}
	}
	suspects = append(suspects, members[2*len(pairs):]...)

	pairs = nil
	for i := range min(len(suspects), len(proven)) {
		pairs = append(pairs, Pair{suspects[i], proven[i]})
	}
	if len(pairs) == 0 {
		return Result{Suspects: suspects}
	}
	var result Result
	for i, outcome := range test(pairs) {
		switch outcome {
		case Bad:
			result.Culprits = append(result.Culprits, suspects[i])
		case Unknown:
			result.Suspects = append(result.Suspects, suspects[i])
		case Good:
		}
	}
	result.Suspects = slices.Concat(result.Suspects, suspects[len(pairs):])
	return result
}

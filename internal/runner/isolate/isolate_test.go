package isolate

import (
	"fmt"
	"math/rand"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSimulatedRacks(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for size := Least; size <= 72; size++ {
		for trial := range 300 {
			var members, bad []string
			for i := range size {
				members = append(members, fmt.Sprint("n", i))
			}
			for _, i := range random.Perm(size)[:1+trial%3] {
				bad = append(bad, members[i])
			}
			rounds, passedFirst := 0, 0
			result := Search(members, func(pairs []Pair) []Outcome {
				rounds++
				busy := map[string]bool{}
				outcomes := make([]Outcome, len(pairs))
				for i, pair := range pairs {
					require.False(t, busy[pair[0]] || busy[pair[1]] || pair[0] == pair[1], "a node is in two pairs at once")
					busy[pair[0]], busy[pair[1]] = true, true
					if outcomes[i] = Bad; !slices.Contains(bad, pair[0]) && !slices.Contains(bad, pair[1]) {
						if outcomes[i] = Good; rounds == 1 {
							passedFirst += 2
						}
					}
				}
				return outcomes
			})

			require.LessOrEqual(t, rounds, 2)
			require.Subset(t, bad, result.Culprits, "a good node is blamed")
			require.Subset(t, slices.Concat(result.Culprits, result.Suspects), bad, "a bad node is cleared")
			if passedFirst >= size-passedFirst {
				require.ElementsMatch(t, bad, result.Culprits)
				require.Empty(t, result.Suspects)
			}
		}
	}
}

func TestAPairThatCouldNotRunConvictsNobody(t *testing.T) {
	result := Search([]string{"a", "b", "c", "d"}, func(pairs []Pair) []Outcome {
		outcomes := make([]Outcome, len(pairs))
		for i, pair := range pairs {
			if pair[0] != "c" {
				outcomes[i] = Good
			}
		}
		return outcomes
	})
	assert.Equal(t, Result{Suspects: []string{"c"}}, result)
}

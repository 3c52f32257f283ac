package evidence

import (
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// Answer is the hash of what one GPU computed. GPUs that had the same task must agree.
type Answer struct {
	// Node is left empty by a parser.
	Node string     `json:"node,omitempty"`
	Part cause.Part `json:"part"`
	// Task holds all that may rightly change the hash, such as the GPU's model and the software's versions.
	Task string `json:"task"`
	Hash string `json:"hash"`
}

// Poll counts the answers of a tray or a rack: for each task, the GPUs that gave each hash.
type Poll map[string]map[string]int

// Add counts an answer.
func (p Poll) Add(a Answer) {
	if p[a.Task] == nil {
		p[a.Task] = map[string]int{}
	}
	p[a.Task][a.Hash]++
}

// Dissent has a cause unless a counted answer is that of more than half. If none is, the cause names no part.
// The voters are a "tray" or a "rack".
func (p Poll) Dissent(a Answer, voters string) (c cause.Cause, dissents bool) {
	votes, all := p[a.Task], 0
	for _, count := range votes {
		all += count
	}
	for hash, count := range votes {
		if 2*count > all {
			return cause.New(cause.ResultDiffers, "the result of GPU %s has the hash %s, where %d of %d GPUs in its %s have %s",
				a.Part.ID, a.Hash, count, all, voters, hash).On(a.Node).At(a.Part), hash != a.Hash
		}
	}
	return cause.New(cause.RackDisagrees, "%d GPUs of the %s gave %d different results for the same input, and none has a majority", all, voters, len(votes)).On(a.Node), true
}

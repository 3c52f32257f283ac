package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// Unread is a source that the witness could not read, for one reason, in outcomes that count.
type Unread struct {
	witness.Unread
	Checks []string `json:"checks"`
	Nodes  int      `json:"nodes"`
}

// String puts it into a sentence.
func (u Unread) String() string {
	checks := u.Checks[0]
	if len(u.Checks) > 1 {
		checks = text.Count(len(u.Checks), "check")
	}
	return fmt.Sprintf("%s went unread in %s on %s: %s", u.Source, checks, text.Count(u.Nodes, "node"), u.Why)
}

// mostReasons bounds the lines of one source, since a reason may quote something that differs on every node.
const mostReasons = 3

func (j *judge) noteUnread() {
	nodes, reasons := map[witness.Unread]sets.Set[string]{}, map[string]int{}
	for _, f := range j.Findings {
		for _, seen := range f.Witnessed {
			for _, unread := range seen.Unread {
				if nodes[unread] == nil && reasons[unread.Source] >= mostReasons {
					unread.Why = "for other reasons, which the JSON report has with each finding"
				}
				if nodes[unread] == nil {
					nodes[unread], j.Unread = sets.New[string](), append(j.Unread, Unread{Unread: unread})
					reasons[unread.Source]++
				}
				group := &j.Unread[slices.IndexFunc(j.Unread, func(u Unread) bool { return u.Unread == unread })]
				group.Checks, group.Nodes = slices.Compact(append(group.Checks, f.Step)), nodes[unread].Insert(seen.Node).Len()
			}
		}
	}
	slices.SortStableFunc(j.Unread, func(a, b Unread) int { return cmp.Compare(b.Nodes, a.Nodes) })
	for _, unread := range j.Unread {
		j.Notices = append(j.Notices, unread.String())
	}
}

// observedOn is what a finding keeps of the witness's record of one node. The tray is with the node.
func (j *judge) observedOn(gang *results.Gang, node string) []witness.Observed {
	if len(gang.Witnessed) > 0 && j.observed[gang] == nil {
		j.observed[gang] = map[string]witness.Observed{}
		for _, seen := range gang.Witnessed {
			j.observed[gang][seen.Node] = seen
		}
	}
	if seen := j.observed[gang][node]; len(seen.Series)+len(seen.Unread) > 0 {
		return []witness.Observed{{Node: node, Series: seen.Series, Unread: seen.Unread}}
	}
	return nil
}

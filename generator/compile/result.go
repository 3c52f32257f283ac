package compile

import (
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// Result is a compiled recipe: the plan, and what there is to say about it.
type Result struct {
	plan.Plan
	Budget      Budget
	Notices     []yamltree.Message
	Explanation Explanation
	// Survey is the fleet as a run would find it. It is nil without nodes, or if no check runs on any.
	Survey *fleet.Survey
	Images []Image
	URLs   []string // outside the cluster
	// At is where the recipe's name was written.
	At yamltree.Origin
}

package compile

import (
	"slices"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// Result is a compiled recipe: the plan, and what the workflow around it needs.
type Result struct {
	Plan     plan.Plan
	Metadata recipe.Metadata
	// Runner includes the fragments' tolerations and the default account.
	Runner      recipe.Runner
	RunnerImage string
	Frame       Frame
	Budget      Budget
	Schedule    *Schedule // nil without one
	Notices     []yamltree.Message
	Explanation Explanation
	// Survey is the fleet as a run would find it. It is nil without nodes, or if no check runs on any.
	Survey *fleet.Survey
	Images []Image
	URLs   []string // outside the cluster
	// At is where the recipe's name was written.
	At yamltree.Origin
}

// Steps lists setup, checks and teardown together.
func (r *Result) Steps() []plan.Step {
	return slices.Concat(r.Plan.Setup, r.Plan.Checks, r.Plan.Teardown)
}

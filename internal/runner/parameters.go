package runner

import (
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// ReadParameters judges a run's parameters as its first step will, for whoever is about to submit them.
func ReadParameters(values map[string]string, outline plan.Outline) (results.Parameters, error) {
	names := map[string]string{
		plan.EnvChecks: "checks", plan.EnvNodes: "nodes", plan.EnvRacks: "racks",
		plan.EnvIncludeCordoned: "include-cordoned", plan.EnvKeepEnvironment: "keep-environment",
	}
	return readParameters(func(variable string) string { return values[names[variable]] }, outline)
}

package plan

import "slices"

// Rigor says what a check tests and how hard, so that a pass in one recipe can answer a fault that another found. Its JSON is stored.
// The zero Rigor is that of a run from before it was stored.
type Rigor struct {
	// Test is the same for checks that differ in nothing but their depth and their rules.
	Test string `json:"test"`
	// Depth holds the numbers that make the test harder as they rise: a catalog entry's parameters, and those below.
	Depth map[string]int `json:"depth,omitempty"`
	// Rules stands for the check's expect, a rule at a time.
	Rules []string `json:"rules,omitempty"`
	// LoadsGPUs says that the check makes the GPUs work. Without such a check, no recipe proves a tray.
	LoadsGPUs bool `json:"loadsGPUs,omitempty"`
}

// The depths that any check may have.
const (
	DepthGPUs      = "gpusPerNode"
	DepthRepeat    = "repeat"
	DepthDuration  = "duration"
	DepthWitness   = "witness"
	DepthKernelLog = "kernelLog"
)

// AsDeepAs reports whether no depth is less than the other's.
func (r Rigor) AsDeepAs(other Rigor) bool {
	for name, depth := range other.Depth {
		if r.Depth[name] < depth {
			return false
		}
	}
	return true
}

// AsStrictAs reports whether it has all of the other's rules.
func (r Rigor) AsStrictAs(other Rigor) bool {
	return !slices.ContainsFunc(other.Rules, func(rule string) bool { return !slices.Contains(r.Rules, rule) })
}

// WithoutRigor is the plan for a step whose outline never reaches the trays' records.
func (p Plan) WithoutRigor() Plan {
	p.Outline.Checks = slices.Clone(p.Outline.Checks)
	for i := range p.Outline.Checks {
		p.Outline.Checks[i].Rigor = Rigor{}
	}
	return p
}

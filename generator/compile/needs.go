package compile

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// order validates `needs`, and sorts the checks so that each follows those it needs and otherwise stays as written.
func (c *compiler) order(checks []step) []step {
	byName := map[string]step{}
	for _, check := range checks {
		if _, repeated := byName[check.Name]; !repeated {
			byName[check.Name] = check
		}
	}
	written := c.checkNames()
	for _, check := range checks {
		c.validateNeeds(check, byName, written)
	}

	var ordered []step
	placed := map[string]bool{}
	var place func(check step, trail []string)
	place = func(check step, trail []string) {
		if placed[check.Name] {
			return
		}
		trail = append(trail, check.Name)
		for i, name := range check.Needs {
			if start := slices.Index(trail, name); start >= 0 {
				c.messages.Errorf(check.at.At("needs").Item(i), "these checks need each other: %s > %s; remove one of the needs", strings.Join(trail[start:], " > "), name)
			} else if needed, found := byName[name]; found {
				place(needed, trail)
			}
		}
		placed[check.Name] = true
		ordered = append(ordered, check)
	}
	for _, check := range checks {
		place(check, nil)
	}
	return ordered
}

func (c *compiler) validateNeeds(check step, byName map[string]step, written []string) {
	if len(check.Needs) > MaxSteps {
		c.messages.Errorf(check.at.At("needs"), "this names more checks than the limit of %d for a recipe", MaxSteps)
		return
	}
	for i, name := range check.Needs {
		at := check.at.At("needs").Item(i)
		needed, resolved := byName[name]
		switch {
		case !slices.Contains(written, name) && c.names[name] != nil:
			c.messages.Errorf(at, "%s is a setup step, which every check already waits for; remove it", name)
		case !slices.Contains(written, name):
			c.messages.Errorf(at, "%s", yamltree.Unknown("check", name, written))
		case slices.Index(check.Needs, name) != i:
			c.messages.Errorf(at, "%q is listed twice", name)
		case resolved && needed.Exclusive:
			c.messages.Errorf(at, "%s runs among the fleet checks in the order written, and no check can need it; remove it", name)
		case resolved && stage(needed.Scope) > stage(check.Scope):
			c.messages.Errorf(at, "a %s check cannot need %s, because %s checks run after it", check.Scope, name, needed.Scope)
		}
	}
}

// checkNames includes the checks that have mistakes, so that needing one is not a second mistake.
func (c *compiler) checkNames() []string {
	var names []string
	for _, check := range c.spec.Checks {
		if name := check.Get("name"); name != nil {
			names = append(names, name.Text)
		} else if use := check.Get("use"); use != nil {
			names = append(names, use.Text)
		}
	}
	return names
}

// stage numbers the parts of the workflow in the order in which they run.
func stage(scope plan.Scope) int {
	switch scope {
	case plan.ScopeOnce:
		return 0
	case plan.ScopeFleet:
		return 2
	default:
		return 1
	}
}

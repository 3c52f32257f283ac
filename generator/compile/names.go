package compile

import (
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
)

func (c *compiler) claimName(name string, at *yamltree.Node) {
	if name == "" {
		c.messages.Errorf(at, "a name is required")
		return
	}
	c.require(shortName, at, name)
	if first, taken := c.names[name]; taken {
		c.messages.Errorf(at, "the name %q is already taken on line %d; give this one a `name` of its own", name, first.Line)
		return
	}
	c.names[name] = at
}

// Names that a workload's pod has already. The runner's packages are too heavy to import for them, so a test compares.
const (
	mainContainer = "check"
	indexVariable = "JOB_COMPLETION_INDEX"
)

// refuseTakenNames covers the names in a pod that carry none of the reserved prefixes.
func (c *compiler) refuseTakenNames(at *yamltree.Node, pod recipe.Pod, scope plan.Scope) {
	for i, container := range pod.InitContainers {
		if container.Name == mainContainer {
			c.messages.Errorf(at.At("initContainers").Item(i).At("name"), "%s is the name of the pod's main container; choose another", mainContainer)
		}
	}
	for _, key := range []string{"job-name", "controller-uid"} {
		if value := at.Get("labels", key); value != nil {
			c.messages.Errorf(value, "Kubernetes sets this label on a Job's pods, and refuses a Job that sets it otherwise; choose another key")
		}
	}
	variable, set := pod.Env[indexVariable]
	harmless := variable.ValueFrom != nil || (variable.Value == "0" && (scope == plan.ScopeOnce || scope == plan.ScopeNode))
	if set && !harmless {
		c.messages.Errorf(at.At("env", indexVariable), "Kubernetes sets this variable, and a gang's pods know their rank by it; remove it")
	}
}

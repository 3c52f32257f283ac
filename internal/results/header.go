package results

import (
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
)

// ID names a run. A Workflow's name can be used again; its UID cannot.
type ID struct {
	Name   string `json:"name"`
	UID    string `json:"uid"`
	Recipe string `json:"recipe"`
}

// Header is written by a run's first step.
type Header struct {
	ID
	// Format is the Version under which the run began. Format 1 did not write it.
	Format     int          `json:"format,omitempty"`
	Namespace  string       `json:"namespace"`
	Started    time.Time    `json:"started"`
	Outline    plan.Outline `json:"outline"`
	Parameters Parameters   `json:"parameters"`
	// Halted is why the run stopped before it tested any node.
	Halted string `json:"halted,omitempty"`
	// Misnamed says that a parameter names a node or a rack which discovery did not find.
	Misnamed bool `json:"misnamed,omitempty"`
	// Refused says that the parameters were wrong, so that nothing at all ran.
	Refused     bool        `json:"refused,omitempty"`
	Environment Environment `json:"environment"`
	// TearsDown is the earlier run whose environment a teardown-only run removes, if there is one.
	TearsDown ID `json:"tearsDown,omitzero"`
	// FinishBy is when the GPUs must be given back. The verdict step clears it, so that a Retry by hand can run.
	FinishBy time.Time `json:"finishBy,omitzero"`
	// LogBytes is each attempt's share of the run's room for logs, once discovery knows how many there will be.
	LogBytes int `json:"logBytes,omitempty"`
	// Landmarks tell which cluster the run tested, even if it tested only nodes that are new.
	Landmarks []string `json:"landmarks,omitempty"`
}

// OwesTeardown reports whether the exit handler must run the teardown steps.
// A recipe with no setup owes them after every run that got past its parameters.
func (h *Header) OwesTeardown() bool {
	outline := h.Outline
	return len(outline.Teardown) > 0 && (h.Parameters.TeardownOnly || h.Environment.Generation > 0 || (len(outline.Setup) == 0 && !h.Refused))
}

// Leaked reports whether the run's setup made something that its teardown has yet to remove.
func (h *Header) Leaked() bool {
	return len(h.Outline.Teardown) > 0 && h.Environment.Generation > 0 && !h.Environment.TornDown
}

// IncludesCordoned reports whether the recipe or the run's parameters ask for cordoned nodes.
func (h *Header) IncludesCordoned() bool {
	return h.Outline.Target.IncludeCordoned || h.Parameters.IncludeCordoned
}

// ArgoCommand begins a command for the run's namespace and controller.
func (h *Header) ArgoCommand(verb string) string {
	command := "argo " + verb + " -n " + h.Namespace
	if id := h.Outline.InstanceID; id != "" {
		command += " --instanceid " + id
	}
	return command
}

// SubmitCommand starts a new run of the same recipe. Every name in it has been validated, so none needs quotes.
func (h *Header) SubmitCommand(parameters Parameters) string {
	command := h.ArgoCommand("submit") + " --from workflowtemplate/" + h.Recipe
	add := func(name string, values ...string) {
		if len(values) > 0 {
			command += " -p " + name + "=" + strings.Join(values, ",")
		}
	}
	add("checks", parameters.Checks...)
	add("racks", parameters.Racks...)
	add("nodes", parameters.Nodes...)
	if parameters.IncludeCordoned {
		add("include-cordoned", "true")
	}
	return command
}

// TeardownCommand runs the recipe's teardown alone.
func (h *Header) TeardownCommand() string {
	return h.SubmitCommand(Parameters{}) + " --entrypoint " + plan.TeardownEntrypoint
}

// Parameters are the choices made when the run was submitted.
type Parameters struct {
	fleet.Narrowing
	Checks       []string `json:"checks,omitempty"`
	TeardownOnly bool     `json:"teardownOnly,omitempty"`
}

// Selects reports whether the run includes a check.
func (p Parameters) Selects(check string) bool {
	return !p.TeardownOnly && (len(p.Checks) == 0 || slices.Contains(p.Checks, check))
}

// Partial reports whether the run covers less than its recipe.
func (p Parameters) Partial() bool { return p.Narrows() || len(p.Checks) > 0 || p.TeardownOnly }

// Environment tracks what setup made.
type Environment struct {
	// Generation counts the times that setup began from nothing. It is 0 until setup starts.
	Generation int `json:"generation,omitempty"`
	// TeardownBegan is set before the first teardown step runs, and TornDown once all have passed.
	TeardownBegan bool `json:"teardownBegan,omitempty"`
	TornDown      bool `json:"tornDown,omitempty"`
}

// Gone reports whether teardown has removed any of what setup made.
func (e Environment) Gone() bool { return e.Generation > 0 && e.TeardownBegan }

package param

import (
	"cmp"
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// What a constraint can be about.
const (
	Kubernetes  = "kubernetes"
	OS          = "os"
	OSVersion   = "osVersion"
	Kernel      = "kernel"
	GPUOperator = "gpuOperator"
)

// The severities of a constraint.
const (
	severityError   = "error"
	SeverityWarning = "warning"
)

// aicrNames lets a constraint be copied from an AICR recipe as it is.
var aicrNames = map[string]string{
	"K8s.server.version":                   Kubernetes,
	"OS.release.ID":                        OS,
	"OS.release.VERSION_ID":                OSVersion,
	"OS.sysctl./proc/sys/kernel/osrelease": Kernel,
	"Deployment.gpu-operator.version":      GPUOperator,
}

// AICRNames lists what AICR calls the constraints.
func AICRNames() []string { return slices.Sorted(maps.Keys(aicrNames)) }

// Constraint is a condition on a version.
type Constraint struct {
	Name        string `json:"name"`
	Value       string `json:"value"`
	Severity    string `json:"severity,omitempty"`
	Remediation string `json:"remediation,omitempty"`
}

// Constraints reads a list of them.
func Constraints(node *yamltree.Node, messages *yamltree.Messages) []Constraint {
	var constraints []Constraint
	if !yamltree.Decode(node, &constraints, messages) {
		return nil
	}
	names, severities := []string{Kubernetes, OS, OSVersion, Kernel, GPUOperator}, []string{severityError, SeverityWarning}
	for i := range constraints {
		c, at := &constraints[i], node.Item(i)
		if c.Name = cmp.Or(aicrNames[c.Name], c.Name); !slices.Contains(names, c.Name) {
			messages.Errorf(at.At("name"), "%s", yamltree.Unknown("constraint", c.Name, names))
		}
		if c.Severity != "" && !slices.Contains(severities, c.Severity) {
			messages.Errorf(at.At("severity"), "%s", yamltree.Unknown("severity", c.Severity, severities))
		}
		if _, err := alternatives(c.Value); err != nil {
			messages.Errorf(at.At("value"), "%v", err)
		}
	}
	return constraints
}

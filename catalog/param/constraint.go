package param

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// What a constraint can be about.
const (
	Kubernetes  = "kubernetes"
	OS          = "os"
	OSVersion   = "osVersion"
	Kernel      = "kernel"
	GPUOperator = "gpuOperator"
	// DriverLoaded is true of a node that shows its GPU driver at work.
	DriverLoaded = "driverLoaded"
	// ClusterPolicy is followed by the path of a field in the spec of the GPU Operator's ClusterPolicy.
	ClusterPolicy = "clusterPolicy."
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
	"GPU.hardware.driver-loaded":           DriverLoaded,
}

const aicrClusterPolicy = "K8s.policy."

// AICRNames lists what AICR calls the constraints.
func AICRNames() []string {
	return append(slices.Sorted(maps.Keys(aicrNames)), aicrClusterPolicy+"FIELD")
}

// IsAICRName reports whether a constraint of AICR's has a counterpart.
func IsAICRName(name string) bool { return ownName(name) != name }

func ownName(name string) string {
	if field, found := strings.CutPrefix(name, aicrClusterPolicy); found {
		return ClusterPolicy + field
	}
	return cmp.Or(aicrNames[name], name)
}

var policyField = regexp.MustCompile(`^` + regexp.QuoteMeta(ClusterPolicy) + `[\w-]+(\.[\w-]+)*$`)

// Constraint is a condition on a version or a setting.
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
	names, severities := []string{Kubernetes, OS, OSVersion, Kernel, GPUOperator, DriverLoaded, ClusterPolicy + "FIELD"}, []string{severityError, SeverityWarning}
	for i := range constraints {
		c, at := &constraints[i], node.Item(i)
		if c.Name = ownName(c.Name); !slices.Contains(names, c.Name) && !policyField.MatchString(c.Name) {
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

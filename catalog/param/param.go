// Package param defines the parameters of the cluster checks. The compiler reads them from a recipe,
// with positions for mistakes, and the probe gets them as JSON. Nothing here calls a cluster. It is not a stable API.
package param

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// The probes of gpu-readiness.
const (
	ProbeOperator = "gpu-operator"
	ProbeDRA      = "dra-plugin"
	ProbeTuning   = "node-tuning"
	ProbeRDMA     = "rdma"
)

// Resource names one object.
type Resource struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
}

func (r Resource) String() string {
	if r.Name == "" && r.Namespace != "" {
		return r.Kind + " in " + r.Namespace
	}
	return strings.TrimSpace(r.Kind + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/"))
}

// namespacedKinds are those whose apiVersion may be left out.
var namespacedKinds = map[string]string{
	"Deployment": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1",
	"Pod": "v1", "Service": "v1", "ConfigMap": "v1", "Secret": "v1",
}

// Resources reads a list of objects that must be there.
func Resources(node *yamltree.Node, messages *yamltree.Messages) []Resource {
	var resources []Resource
	if !yamltree.Decode(node, &resources, messages) {
		return nil
	}
	for i := range resources {
		resource, at := &resources[i], node.Item(i)
		resource.APIVersion = cmp.Or(resource.APIVersion, namespacedKinds[resource.Kind])
		if resource.Name == "" {
			messages.Errorf(at, "a name is required; to select objects by label, use `asserts`")
		}
		resource.validate(at, at, messages)
	}
	return resources
}

// validate takes the nodes that hold the kind and the name.
func (r Resource) validate(at, meta *yamltree.Node, messages *yamltree.Messages) {
	version, err := schema.ParseGroupVersion(r.APIVersion)
	switch {
	case r.Kind == "":
		messages.Errorf(at, "a kind is required, such as Deployment")
	case r.APIVersion == "":
		messages.Errorf(at.At("kind"), "%s; any other kind needs its apiVersion", yamltree.Unknown("kind", r.Kind, slices.Sorted(maps.Keys(namespacedKinds))))
	case err != nil || validation.IsDNS1123Label(version.Version) != nil || version.Group != "" && validation.IsDNS1123Subdomain(version.Group) != nil:
		messages.Errorf(at.At("apiVersion"), "expected an apiVersion such as v1 or apps/v1, found %.60q", r.APIVersion)
	case r.Name != "" && r.Namespace == "" && namespacedKinds[r.Kind] == r.APIVersion:
		messages.Errorf(meta, "a %s needs its namespace", r.Kind)
	}
	if strings.ContainsAny(r.Name, "/%($ ") || r.Name == "." || r.Name == ".." {
		messages.Errorf(meta.At("name"), "expected the plain name of an object, found %.60q", r.Name)
	}
	if r.Namespace != "" {
		Namespace(meta.At("namespace"), messages)
	}
}

// Namespace reads the name of a namespace.
func Namespace(node *yamltree.Node, messages *yamltree.Messages) string {
	return valid(node, messages, validation.IsDNS1123Label, "the name of a namespace, in lower case letters, digits and -")
}

// Key reads the key of a label, or the name of a node's resource.
func Key(node *yamltree.Node, messages *yamltree.Messages) string {
	return valid(node, messages, validation.IsQualifiedName, "a name such as example.com/name")
}

func valid(node *yamltree.Node, messages *yamltree.Messages, complaints func(string) []string, wanted string) string {
	var text string
	if yamltree.Decode(node, &text, messages) && len(complaints(text)) > 0 {
		messages.Errorf(node, "expected %s, found %.60q", wanted, text)
	}
	return text
}

// Namespaces reads a list of names.
func Namespaces(node *yamltree.Node, messages *yamltree.Messages) []string {
	var names []string
	if yamltree.Decode(node, &names, messages) {
		for _, item := range node.Items {
			Namespace(item, messages)
		}
	}
	return names
}

// Labels reads a node selector.
func Labels(node *yamltree.Node, messages *yamltree.Messages) map[string]string {
	var labels map[string]string
	if !yamltree.Decode(node, &labels, messages) {
		return nil
	}
	for _, field := range node.Fields {
		if len(validation.IsQualifiedName(field.Key)) > 0 {
			messages.KeyErrorf(field, "expected the key of a label, such as example.com/name")
		}
		if field.Value.Kind == yamltree.Null {
			messages.KeyErrorf(field, `the label needs a value; write "" for an empty one`)
		}
		valid(field.Value, messages, validation.IsValidLabelValue, "the value of a label, of up to 63 letters, digits, -, _ and .")
	}
	return labels
}

// Probes reads which parts of gpu-readiness to run.
func Probes(node *yamltree.Node, messages *yamltree.Messages) []string {
	known := []string{ProbeOperator, ProbeDRA, ProbeTuning, ProbeRDMA}
	var probes []string
	if !yamltree.Decode(node, &probes, messages) {
		return nil
	}
	if len(probes) == 0 {
		messages.Errorf(node, "name at least one of %s", strings.Join(known, ", "))
	}
	for i, probe := range probes {
		if !slices.Contains(known, probe) {
			messages.Errorf(node.Item(i), "%s", yamltree.Unknown("probe", probe, known))
		} else if slices.Index(probes, probe) < i {
			messages.Errorf(node.Item(i), "%s is already in this list", probe)
		}
	}
	return probes
}

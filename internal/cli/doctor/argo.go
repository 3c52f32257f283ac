package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/seatrial/seatrial/internal/kube"
)

const (
	argoVersion = "argoproj.io/v1alpha1"
	installArgo = "install Argo Workflows 3.6 or later, watching the run's namespace"
)

var oldestArgo = version.MajorMinor(3, 6)

func (p *Patient) argoAPI(ctx context.Context) Diagnosis {
	const subject = "Argo's resources"
	for _, resource := range []string{"workflows", "workflowtemplates", "workflowtaskresults"} {
		served, err := p.serves(ctx, argoVersion, resource)
		if err != nil {
			return unknown(subject, err)
		}
		if !served {
			return gap(subject, "the cluster has no "+resource+".argoproj.io", installArgo)
		}
	}
	return ok(subject, argoVersion+" is served")
}

// controller is a Deployment of Argo's workflow controller.
type controller struct {
	namespace, name string
	image           string
	args            []string
	available       bool
}

// controllers goes by the program's name, since Argo's manifests and its chart label it differently.
func (p *Patient) controllers(ctx context.Context) ([]controller, error) {
	var found []controller
	err := kube.Each(ctx, metav1.ListOptions{}, 200, p.Cluster.AppsV1().Deployments(metav1.NamespaceAll).List, func(deployment *appsv1.Deployment) error {
		for _, container := range deployment.Spec.Template.Spec.Containers {
			if strings.Contains(container.Image, "workflow-controller") || slices.Contains(container.Command, "workflow-controller") {
				found = append(found, controller{deployment.Namespace, deployment.Name, container.Image, container.Args, deployment.Status.AvailableReplicas > 0})
			}
		}
		return nil
	})
	return slices.DeleteFunc(found, func(c controller) bool { return !c.watches(p.Cluster.Namespace) }), err
}

// flag returns the value of one of the controller's flags, in either spelling.
func (c controller) flag(name, fallback string) string {
	for i, arg := range c.args {
		if value, found := strings.CutPrefix(arg, name+"="); found {
			return value
		}
		if arg == name && i+1 < len(c.args) {
			return c.args[i+1]
		}
	}
	return fallback
}

func (c controller) watches(namespace string) bool {
	namespaced := slices.Contains(c.args, "--namespaced") || slices.Contains(c.args, "--namespaced=true")
	return !namespaced || c.flag("--managed-namespace", c.namespace) == namespace
}

func argoController(controllers []controller, err error) Diagnosis {
	const subject = "Argo's controller"
	if err != nil {
		return unknown(subject, err)
	}
	if len(controllers) == 0 {
		return Diagnosis{subject, Unknown, "no Deployment runs one for this namespace", "unless it runs outside the cluster, " + installArgo}
	}
	c := controllers[max(0, slices.IndexFunc(controllers, func(c controller) bool { return c.available }))]
	where := c.namespace + "/" + c.name
	name, _, _ := strings.Cut(c.image, "@")
	tag := name[strings.LastIndex(name, ":")+1:]
	running, err := version.ParseGeneric(tag)
	switch {
	case !c.available:
		return gap(subject, where+" has no available pod", fmt.Sprintf("see why with `kubectl -n %s describe deployment %s`", c.namespace, c.name))
	case err != nil:
		return Diagnosis{subject, Unknown, "the image " + c.image + " of " + where + " names no version", "check with `argo version` that it is 3.6 or later"}
	case running.LessThan(oldestArgo):
		return gap(subject, where+" runs "+tag, "upgrade Argo Workflows to 3.6 or later")
	}
	return ok(subject, where+" runs "+tag)
}

// setting reads a key from either form of the controller's configuration: a key each, or all under "config".
func setting[T any](data map[string]string, key string) (value T, err error) {
	var all map[string]json.RawMessage
	err = yaml.Unmarshal([]byte(data["config"]), &all)
	err = errors.Join(err, yaml.Unmarshal(all[key], &value), yaml.Unmarshal([]byte(data[key]), &value))
	return value, err
}

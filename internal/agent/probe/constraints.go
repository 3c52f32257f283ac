package probe

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/version"

	"github.com/seatrial/seatrial/catalog/param"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/text"
)

// readings maps each value that was found to where it was found. The empty value stands for unknown.
type readings map[string][]string

func checkConstraints(ctx context.Context, c *cluster, s settings, progress io.Writer) []result {
	nodes := sync.OnceValues(func() ([]*fleet.Node, error) { return c.nodes(ctx, s.nodeSelector) })
	var items []item
	for _, constraint := range s.constraints {
		look := func(ctx context.Context) (state, error) {
			if field, found := strings.CutPrefix(constraint.Name, param.ClusterPolicy); found {
				policies, err := c.find(ctx, param.Resource{APIVersion: "nvidia.com/v1", Kind: "ClusterPolicy"}, metav1.ListOptions{})
				return meets(constraint, specReadings(policies, field), "there is no ClusterPolicy"), err
			}
			switch constraint.Name {
			case param.Kubernetes:
				server, err := ask(ctx, c, func(ctx context.Context) (*version.Info, error) {
					return kube.Within(ctx, c.api.Discovery().ServerVersion)
				})
				if err != nil {
					return state{}, err
				}
				return meets(constraint, readings{server.GitVersion: {"the API server"}}, ""), nil
			case param.GPUOperator:
				operators, err := c.operators(ctx, s.operatorNamespace)
				return meets(constraint, operatorVersions(operators), noOperator), err
			default:
				all, err := nodes()
				return meets(constraint, nodeReadings(all, constraint.Name), noNodes), err
			}
		}
		items = append(items, item{name: constraint.Name + " " + constraint.Value, look: look, warns: constraint.Severity == param.SeverityWarning})
	}
	return poller{once: true, progress: progress}.run(ctx, items)
}

func meets(constraint param.Constraint, found readings, ifNone string) state {
	var faults []string
	if len(found) == 0 {
		faults = append(faults, ifNone)
	}
	values := slices.Sorted(maps.Keys(found))
	for _, value := range values {
		where := text.Some(found[value], shownNames)
		switch allowed, err := constraint.Allows(value); {
		case value == "":
			faults = append(faults, "unknown on "+where)
		case err != nil:
			faults = append(faults, fmt.Sprintf("found %s on %s: %v", value, where, err))
		case !allowed:
			faults = append(faults, fmt.Sprintf("found %s on %s", value, where))
		}
	}
	if len(faults) == 0 {
		return healthy("found %s", text.Some(values, shownNames))
	}
	if constraint.Remediation != "" {
		faults = append(faults, constraint.Remediation)
	}
	return unhealthy("%s", strings.Join(faults, "; "))
}

func nodeReadings(nodes []*fleet.Node, name string) readings {
	found := readings{}
	for _, n := range nodes {
		id, release := osOf(n)
		value := map[string]string{param.OS: id, param.OSVersion: release, param.Kernel: n.Kernel, param.DriverLoaded: driverLoaded(n)}[name]
		found[value] = append(found[value], n.Name)
	}
	return found
}

// driverLoaded goes by what only a loaded driver gives. The API cannot prove the opposite, so that is unknown.
func driverLoaded(n *fleet.Node) string {
	if n.Count(fleet.GPUResource) > 0 || n.Labels["nvidia.com/cuda.driver-version.major"] != "" || n.Labels["nvidia.com/cuda.driver.major"] != "" {
		return "true"
	}
	return ""
}

func specReadings(objects []unstructured.Unstructured, field string) readings {
	found := readings{}
	for i := range objects {
		value := ""
		switch scalar, _, _ := unstructured.NestedFieldNoCopy(objects[i].Object, strings.Split("spec."+field, ".")...); scalar.(type) {
		case string, bool, int64, float64:
			value = fmt.Sprint(scalar)
		}
		found[value] = append(found[value], nameOf(&objects[i]))
	}
	return found
}

package probe

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/seatrial/seatrial/catalog/param"
)

const noOperator = "no Deployment is named gpu-operator or nvidia-gpu-operator"

// operators finds the GPU Operator's Deployments in one namespace, or in all.
func (c *cluster) operators(ctx context.Context, namespace string) ([]unstructured.Unstructured, error) {
	var all []unstructured.Unstructured
	for _, name := range []string{"gpu-operator", "nvidia-gpu-operator"} {
		found, err := c.find(ctx, param.Resource{APIVersion: "apps/v1", Kind: "Deployment", Namespace: namespace}, metav1.ListOptions{FieldSelector: "metadata.name=" + name})
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

var imageVersion = regexp.MustCompile(`:(v?\d+\.\d+[\w.-]*)(@.*)?$`)

// operatorVersions prefers the image's tag, since that is what runs, to the label that the chart wrote.
func operatorVersions(operators []unstructured.Unstructured) readings {
	const key = "app.kubernetes.io/version"
	found := readings{}
	for i := range operators {
		operator := &operators[i]
		value := cmp.Or(operator.GetLabels()[key], operator.GetAnnotations()[key])
		containers, _, _ := unstructured.NestedSlice(operator.Object, "spec", "template", "spec", "containers")
		for _, container := range containers {
			fields, _ := container.(map[string]any)
			image, _ := fields["image"].(string)
			if m := imageVersion.FindStringSubmatch(image); m != nil && strings.Contains(image, "gpu-operator:") {
				value = m[1]
			}
		}
		found[value] = append(found[value], nameOf(operator))
	}
	return found
}

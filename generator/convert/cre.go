package convert

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/yamltree"
)

func (c *converter) cre(document *yamltree.Node) {
	object := read[struct {
		APIVersion string         `json:"apiVersion"`
		Kind       string         `json:"kind"`
		Metadata   *yamltree.Node `json:"metadata"`
		Spec       *yamltree.Node `json:"spec"`
		Status     *yamltree.Node `json:"status"`
	}](c, document)
	switch {
	case !strings.HasSuffix(object.APIVersion, "/v1alpha1"):
		c.messages.Errorf(document.At("apiVersion"), "of CRE's versions only v1alpha1 can be converted, not %.60q", object.APIVersion)
	case object.Kind != "Certification" && object.Kind != "WorkloadRun":
		c.messages.Errorf(document.At("kind"), "of CRE's kinds only Certification and WorkloadRun can be converted; give the one that this was made from")
	case object.Spec == nil:
		c.messages.Errorf(document, "a %s needs a spec", object.Kind)
	default:
		c.creMetadata(object.Metadata)
		c.note(given(object.Status), "the results of CRE's run are not carried over")
		c.messages.Noticef(document.At("kind"), "the verdict is stricter than CRE's: every targeted node must be tested (target.minCoverage), "+
			"logs must show complete and correct results, and the catalog's speed floors apply where no threshold is set")
		if c.flags.Platform == "" {
			c.messages.Noticef(object.Spec, metal3Notice)
		}
		c.setFabric(given(object.Spec.Get("fabric")))
		if spec := object.Spec.Without("fabric"); object.Kind == "Certification" {
			c.certification(spec)
		} else {
			c.workloadRun(spec)
		}
	}
}

func (c *converter) creMetadata(metadata *yamltree.Node) {
	if name := cmp.Or(metadata.Get("name"), metadata.Get("generateName")); name != nil {
		c.setName(name)
	}
	out, annotations := &c.out.Metadata, metadata.Get("annotations")
	// kubectl's copy of the whole object would be wrong on a template.
	c.note(annotations.Get(corev1.LastAppliedConfigAnnotation), "kubectl's own annotation is not carried over")
	out.Namespace, out.Labels = metadata.Get("namespace"), given(metadata.Get("labels"))
	out.Annotations = given(annotations.Without(corev1.LastAppliedConfigAnnotation))
	c.noteOthers(metadata, "not carried over", "name", "generateName", "namespace", "labels", "annotations")
}

// creTarget returns the tolerations that the target implies.
func (c *converter) creTarget(at *yamltree.Node) (tolerations []*yamltree.Node) {
	source := read[struct {
		NodeSelector     *yamltree.Node `json:"nodeSelector"`
		MatchExpressions *yamltree.Node `json:"matchExpressions"`
		NodeNames        *yamltree.Node `json:"nodeNames"`
		TaintSelectors   *yamltree.Node `json:"taintSelectors"`
	}](c, at)
	out := target{At: at, NodeSelector: given(source.NodeSelector), MatchExpressions: given(source.MatchExpressions), Nodes: given(source.NodeNames), Taints: given(source.TaintSelectors)}
	selector := read[map[string]string](c, out.NodeSelector)
	if product := out.NodeSelector.Get("nvidia.com/gpu.product"); product != nil {
		c.setGPU(product, fleet.NodeOf(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: selector}}).GPU)
	}
	// CRE keeps only the GPU nodes of a selection, where a recipe takes a selector at its word.
	if len(selector) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(selector)), func(key string) bool { return strings.HasPrefix(key, "nvidia.com/gpu.") }) {
		out.NodeSelector = out.NodeSelector.With("nvidia.com/gpu.present", text(out.NodeSelector, "true"))
	}
	for i, taint := range read[[]plan.Taint](c, out.Taints) {
		item, operator := out.Taints.Item(i), corev1.TolerationOpEqual
		if taint.Value == "" {
			operator = corev1.TolerationOpExists
		}
		tolerations = append(tolerations, item.With("operator", text(item, string(operator))))
		out.IncludeCordoned = out.IncludeCordoned || taint.Key == corev1.TaintNodeUnschedulable
	}
	c.out.Spec.Target = out
	return tolerations
}

// tolerateAll is what CRE gives most jobs when the target names no taint.
func tolerateAll(at *yamltree.Node) []*yamltree.Node {
	return []*yamltree.Node{mapping(at, "operator", "Exists")}
}

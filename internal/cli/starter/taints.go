package starter

import (
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/text"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// marksPool matches the keys by which sites keep ordinary pods off their GPU nodes. Any other may mean anything, so the user must ask for it.
var marksPool = regexp.MustCompile(`(?i)(^|/)(gpus?|arch|accelerator|dedicated|sku|workload|(node-?)?pool)$`)

// toleration tolerates exactly one taint.
type toleration struct {
	Key    string             `yaml:"key"`
	Value  string             `yaml:"value,omitempty"`
	Effect corev1.TaintEffect `yaml:"effect"`
}

func (t toleration) taint() *corev1.Taint {
	return &corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}
}

func (t toleration) String() string { return t.taint().ToString() }

func (t toleration) isIn(have []corev1.Toleration) bool {
	return slices.ContainsFunc(have, func(other corev1.Toleration) bool { return other.ToleratesTaint(t.taint()) })
}

func (f *fitter) fitTaints() error {
	var found text.Groups[toleration]
	var keys []string
	for _, node := range f.nodes {
		for _, taint := range node.Taints {
			if keys = append(keys, taint.Key); repels(taint) {
				found.Add(toleration{taint.Key, taint.Value, taint.Effect}, node.Name)
			}
		}
	}
	for _, key := range f.Tolerate {
		if fleet.KeepsOff(corev1.Taint{Key: key}) {
			return fmt.Errorf("--tolerate: the taint %.80q says that a node is broken or must be left alone; to test such nodes all the same, add it to defaults.tolerations by hand", key)
		}
		if !slices.Contains(keys, key) {
			return fmt.Errorf("--tolerate: no GPU node has a taint with the key %.80q%s", key, yamltree.DidYouMean(key, text.Distinct(keys)))
		}
	}

	var all, forChecks, forRunners []toleration
	var refused, unknown []string
	for t, nodes := range found.All() {
		onMost := 2*len(nodes) > len(f.nodes)
		switch {
		case t.isIn(f.inventory.Workload.Tolerations):
			all = append(all, t)
		case fleet.KeepsOff(*t.taint()):
			refused = append(refused, t.String())
		case t.Key == string(fleet.GPUResource) || onMost && marksPool.MatchString(t.Key) || slices.Contains(f.Tolerate, t.Key):
			all, forChecks = append(all, t), append(forChecks, t)
		default:
			unknown = append(unknown, t.String())
		}
	}
	if len(forChecks) > 0 {
		f.spec.at("defaults").set("tolerations", forChecks, "The taints that mark the GPU nodes, beyond those that the platform's settings tolerate.")
	}
	if !slices.ContainsFunc(f.Options.Nodes, takesAnyPod) {
		forRunners = slices.DeleteFunc(slices.Clone(all), func(t toleration) bool { return t.isIn(f.base.Runner.Tolerations) })
	}
	if len(forRunners) > 0 {
		f.spec.at("runner").set("tolerations", forRunners, "Every node has a taint, so Seatrial's own pods run on the GPU nodes.")
	}
	if len(all) > 0 {
		var names []string
		for _, t := range all {
			names = append(names, t.String())
		}
		f.fact("Taints", "tolerates %s", text.Some(names, 4))
	}
	if len(refused) > 0 {
		f.doubt("not tolerated, since it says that a node is broken or must be left alone: %s", text.Some(refused, 4))
	}
	if len(unknown) > 0 {
		f.doubt("not tolerated, since it may mean \"keep off\": %s; if it only marks the nodes, give --tolerate KEY", text.Some(unknown, 4))
	}
	return nil
}

// repels leaves out the taints that a run deals with by itself: a cordon, a node that is not ready, and quarantine.
func repels(taint corev1.Taint) bool {
	own := []string{corev1.TaintNodeUnschedulable, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, fleet.QuarantineTaint}
	return taint.Effect != corev1.TaintEffectPreferNoSchedule && !slices.Contains(own, taint.Key)
}

func takesAnyPod(node fleet.Node) bool {
	return node.Ready && !node.Service().Out() && !slices.ContainsFunc(node.Taints, repels)
}

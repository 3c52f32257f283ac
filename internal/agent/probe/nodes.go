package probe

import (
	"cmp"
	"context"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
)

// node adds to a fleet's node what the kubelet says of its system.
type node struct {
	*fleet.Node
	system corev1.NodeSystemInfo
}

// nodes lists those that the selector picks, or else every GPU node, whatever their condition.
func (c *cluster) nodes(ctx context.Context, selector map[string]string) ([]node, error) {
	var all []fleet.Node
	infos := map[string]corev1.NodeSystemInfo{}
	options := metav1.ListOptions{LabelSelector: labels.SelectorFromSet(selector).String()}
	err := each(ctx, c, options, c.api.CoreV1().Nodes().List, func(n *corev1.Node) {
		all, infos[n.Name] = append(all, fleet.NodeOf(n)), n.Status.NodeInfo
	})
	var targeted []node
	for _, n := range fleet.Targeted(all, plan.Target{NodeSelector: selector}) {
		targeted = append(targeted, node{n, infos[n.Name]})
	}
	return targeted, err
}

const noNodes = "no node has a GPU, or none matches nodeSelector"

// systems gives os-release's ID and VERSION_ID for its PRETTY_NAME, which is all that the kubelet reports.
var systems = []struct {
	id     string
	pretty *regexp.Regexp
}{
	{"ubuntu", regexp.MustCompile(`^Ubuntu (\d+\.\d+)`)},
	{"rhel", regexp.MustCompile(`^Red Hat Enterprise Linux (\d+\.\d+)`)},
	{"rocky", regexp.MustCompile(`^Rocky Linux (\d+\.\d+)`)},
	{"ol", regexp.MustCompile(`^Oracle Linux Server (\d+\.\d+)`)},
	{"debian", regexp.MustCompile(`^Debian GNU/Linux (\d+)`)},
	{"amzn", regexp.MustCompile(`^Amazon Linux (\d+)`)},
	{"talos", regexp.MustCompile(`^Talos \((v[^)]+)\)`)},
	{"cos", regexp.MustCompile(`^Container-Optimized OS()`)},
}

// osOf prefers the kubelet's word to Node Feature Discovery's labels, which can outlive a reinstall.
func osOf(n node) (id, release string) {
	const label = "feature.node.kubernetes.io/system-os_release."
	id, release = n.Labels[label+"ID"], n.Labels[label+"VERSION_ID"]
	for _, system := range systems {
		if m := system.pretty.FindStringSubmatch(n.system.OSImage); m != nil {
			return system.id, cmp.Or(m[1], release)
		}
	}
	return id, release
}

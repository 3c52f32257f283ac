package probe

import (
	"cmp"
	"context"
	"regexp"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
	"github.com/seatrial/seatrial/internal/plan"
)

// nodes lists those that the selector picks, or else every GPU node, whatever their condition.
func (c *cluster) nodes(ctx context.Context, selector map[string]string) ([]*fleet.Node, error) {
	all, err := live.List(ctx, c.api, selector)
	return fleet.Targeted(all, plan.Target{NodeSelector: selector}), c.explain(ctx, err)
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
func osOf(n *fleet.Node) (id, release string) {
	const label = "feature.node.kubernetes.io/system-os_release."
	id, release = n.Labels[label+"ID"], n.Labels[label+"VERSION_ID"]
	for _, system := range systems {
		if m := system.pretty.FindStringSubmatch(n.OSImage); m != nil {
			return system.id, cmp.Or(m[1], release)
		}
	}
	return id, release
}

package fleet

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// QuarantineTaint is the key of the NoSchedule taint that results.quarantine puts on a faulty node.
const QuarantineTaint = "seatrial.dev/quarantined"

// QuarantineToleration is for every pod that is pinned to the nodes under test, whatever its recipe says of quarantine.
// Runners and other pods that may go anywhere lack it, since a quarantined node is about to be rebooted or pulled.
var QuarantineToleration = corev1.Toleration{Key: QuarantineTaint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}

// IsQuarantine reports whether a taint is the one that keeps work off a faulty node.
func IsQuarantine(taint corev1.Taint) bool {
	return taint.Key == QuarantineTaint && taint.Effect == corev1.TaintEffectNoSchedule
}

// Quarantined reports whether the node has that taint.
func (n *Node) Quarantined() bool { return slices.ContainsFunc(n.Taints, IsQuarantine) }

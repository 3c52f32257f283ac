package compile

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/yamltree"
)

const (
	ucxTransports = "UCX_TLS"
	ucxDevices    = "UCX_NET_DEVICES"
	// podInterface is a pod's own. A node's may have any name.
	podInterface = "eth0"
)

// fitUCX adapts the built-in choice of TCP for Open MPI's own traffic to the pod's interfaces and the user's devices.
func fitUCX(s *step) {
	w := &s.Workload
	if w.Env[ucxTransports] != "tcp" || isUsers(s.at.At("env", ucxTransports)) {
		return
	}
	// An RDMA device is written with its port, and has no TCP.
	devices, literal := w.Env[ucxDevices]
	isRDMA := strings.Contains(devices, ":")
	chosen := slices.ContainsFunc(s.at.Get("env").Entries(), func(f yamltree.Field) bool { return f.Key == ucxDevices && isUsers(f.Value) })
	switch {
	case chosen:
		if isRDMA || (!literal && s.at.Has("env", ucxDevices)) {
			delete(w.Env, ucxTransports)
		}
	case w.AttachesNetworks() && !w.HostNetwork:
		// UCX would use the rails' interfaces too.
		w.Env[ucxDevices] = podInterface
	case w.HostNetwork || isRDMA:
		delete(w.Env, ucxDevices)
	}
}

package convert

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/yamltree"
)

func (k *category) network() {
	k.MNNVL = k.option("enableMNNVL")
	attachments, access := k.option("networkAttachments"), k.option("rdmaDeviceAccess")
	switch mode := cmp.Or(textOf(access), "devicePlugin"); {
	case mode != "devicePlugin" && mode != "hostPath":
		k.messages.Errorf(access, "%s", yamltree.Unknown("rdmaDeviceAccess", mode, []string{"devicePlugin", "hostPath"}))
	case attachments != nil && (mode == "hostPath" || k.option("nicResourceName") != nil):
		k.messages.Errorf(attachments, "this excludes nicResourceName and rdmaDeviceAccess hostPath; remove one of the two")
	case attachments != nil:
		k.attach(attachments)
	case mode == "hostPath":
		k.mount(access, "infiniband", "/dev/infiniband", "hostPath", mapping(access, "path", "/dev/infiniband"))
		k.NICsPerNode, k.SecurityContext = plain(access, "0"), mapping(access).With("privileged", plain(access, "true"))
	default:
		k.nics(&k.Settings, k.option("nicResourceName"), k.option("mlnxPerNode"))
	}
}

// attach requests a unit of its resource for each network.
func (k *category) attach(at *yamltree.Node) {
	var networks []string
	limits, counts := mapping(at), map[string]int{}
	for i, item := range read[[]struct {
		Network      string `json:"network"`
		ResourceName string `json:"resourceName"`
	}](k.converter, at) {
		if item.Network == "" {
			k.messages.Errorf(at.Item(i), "a network is required")
		}
		networks = append(networks, item.Network)
		if counts[item.ResourceName]++; item.ResourceName != "" {
			limits = limits.With(item.ResourceName, plain(at.Item(i), strconv.Itoa(counts[item.ResourceName])))
		}
	}
	k.NICsPerNode, k.Annotations = plain(at, "0"), mapping(at, "k8s.v1.cni.cncf.io/networks", strings.Join(networks, ","))
	k.Resources = merged(k.Resources, mapping(at).With("limits", merged(k.Resources.Get("limits"), limits)))
}

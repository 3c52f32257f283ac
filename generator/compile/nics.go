package compile

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
)

// resolveNICs requests the NICs, or leaves that to discovery, and attaches their networks.
func (c *compiler) resolveNICs(s *step, devices recipe.Devices) {
	countAt := s.at.At("nicsPerNode")
	wish := plan.NICWish{PerNode: ptr.Deref(devices.NICsPerNode, 0), CountIsSet: devices.NICsPerNode != nil && isUsers(countAt)}
	// A class of the user's replaces a platform's resource.
	ownClass := devices.NICClass != "" && isUsers(s.at.At("nicClass"))
	named := len(devices.NICResource) > 0 && (!ownClass || isUsers(s.at.At("nicResource")))
	switch {
	case named && !isUsers(s.at.At("nicResource")) && requestsNIC(s.Workload.Resources):
	case named:
		c.requestNamedNICs(s, devices, wish)
	case wish.PerNode == 0 || requestsNIC(s.Workload.Resources):
	case devices.NICClass != "":
		c.claimDevices(s, "nic", devices.NICClass, wish.PerNode)
	case devices.DetectNIC:
		s.DetectNIC = &wish
	case wish.CountIsSet && len(devices.NICNetwork) == 0:
		c.messages.Noticef(countAt, "no NIC is requested, because nicResource is not set")
	}
	c.attachNetworks(s, devices.NICNetwork, wish)
}

func (c *compiler) requestNamedNICs(s *step, devices recipe.Devices, wish plan.NICWish) {
	names, at := devices.NICResource, s.at.At("nicResource")
	for i, name := range names {
		switch item := at.Item(i); {
		case corev1.ResourceName(name) == fleet.GPUResource:
			c.messages.Errorf(item, "%s is the GPU resource; name the NICs' resource, such as rdma/ib", fleet.GPUResource)
		case slices.Index(names, name) != i:
			c.messages.Errorf(item, "%q is listed twice", name)
		default:
			c.require(extendedResource, item, name)
			wish.Resources = append(wish.Resources, corev1.ResourceName(name))
		}
	}
	// A name in the recipe's defaults is not meant for the checks that look at no NIC.
	forOtherChecks := at.Layer != s.at.Layer && s.format().IgnoresNICs
	if wish.PerNode == 0 && !wish.CountIsSet && isUsers(at) && !forOtherChecks {
		c.messages.Errorf(at, "there is no default number of NICs here; set nicsPerNode too")
	}
	for _, name := range wish.Resources {
		c.requestDevices(s, name, wish.Each(len(names)), "nicsPerNode")
	}
	if wish.PerNode > 0 {
		// A platform's own resource comes with the number that its machines have, unless they differ.
		wish.CountIsSet = wish.CountIsSet || (!isUsers(at) && len(names) == 1 && !devices.DetectNIC)
		s.NamedNIC = &wish
	}
}

// attachNetworks lets an annotation of the user's replace a platform's networks, and adds the user's own networks to it.
func (c *compiler) attachNetworks(s *step, networks recipe.Names, wish plan.NICWish) {
	at := s.at.At("nicNetwork")
	for i, name := range networks {
		c.require(networkName, at.Item(i), name)
	}
	_, annotated := s.Workload.Annotations[plan.NetworksAnnotation]
	if len(networks) == 0 || wish.PerNode <= 0 || wish.PerNode > maxDevices || (annotated && !isUsers(at)) {
		return
	}
	if s.NamedNIC != nil && len(s.NamedNIC.Resources) > 1 && len(networks) != len(s.NamedNIC.Resources) {
		c.messages.Errorf(at, "nicResource has %d rails, and nicNetwork %d; list one network for each rail, or set nicNetwork: null", len(s.NamedNIC.Resources), len(networks))
	}
	if open := cmp.Or(s.DetectNIC, s.NamedNIC); open != nil && !open.CountIsSet && len(networks) == 1 {
		s.Workload.NICNetworks = networks
		return
	}
	s.Workload.Annotations = plan.WithNetworks(s.Workload.Annotations, networks, wish.Each(len(networks))*len(networks))
}

// requestsNIC spots a NIC that the user put straight into resources, which leaves nothing to detect.
func requestsNIC(resources corev1.ResourceRequirements) bool {
	for name := range resources.Limits {
		if fleet.IsNIC(name) {
			return true
		}
	}
	return false
}

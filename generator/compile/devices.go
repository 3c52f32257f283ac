package compile

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
)

const maxDevices = 1024

// resolveDevices adds the GPUs, NICs and NVLink settings to a step, and settles its requests and limits.
func (c *compiler) resolveDevices(s *step, devices recipe.Devices) {
	c.inRange(s.at.At("gpusPerNode"), devices.GPUsPerNode, 0, maxDevices)
	c.inRange(s.at.At("nicsPerNode"), devices.NICsPerNode, 0, maxDevices)
	c.settleResources(s.Name, s.at.At("resources"), &s.Workload.Resources)
	s.GPUsPerNode = ptr.Deref(devices.GPUsPerNode, 0)
	if s.GPUsByClaim = devices.GPUClass != "" && s.GPUsPerNode > 0; s.GPUsByClaim {
		c.claimDevices(s, "gpu", devices.GPUClass, s.GPUsPerNode)
		if _, both := s.Workload.Resources.Limits[fleet.GPUResource]; both {
			c.messages.Errorf(s.at.At("resources"), "%s claims its GPUs from %s; remove %s, or set gpuClass: null", s.Name, devices.GPUClass, fleet.GPUResource)
		}
	} else {
		c.requestDevices(s, fleet.GPUResource, s.GPUsPerNode, "gpusPerNode")
	}
	if s.GPUsPerNode == 0 {
		s.Workload.Tolerations = withTolerations(c.runner.Tolerations, s.Workload.Tolerations)
		return
	}

	if devices.MNNVL != nil {
		c.resolveMNNVL(s, *devices.MNNVL)
	}
	if domain := devices.ComputeDomain; domain != nil && !domain.Off {
		s.Workload.ComputeDomain = &plan.ComputeDomain{}
	}
	c.resolveNICs(s, devices)
	fitUCX(s)
}

func (c *compiler) claimDevices(s *step, name, class string, count int) {
	c.require(objectName, s.at.At(name+"Class"), class)
	s.Workload.Claims = append(s.Workload.Claims, plan.Claim{Name: name, DeviceClass: class, Count: count})
}

// resolveMNNVL leaves the variable alone if env sets or removes it.
func (c *compiler) resolveMNNVL(s *step, enabled bool) {
	value := "0"
	if enabled {
		value = "1"
	}
	inEnv := slices.ContainsFunc(s.at.Get("env").Entries(), func(f yamltree.Field) bool { return f.Key == plan.MNNVLEnv })
	if !inEnv {
		s.Workload.Env[plan.MNNVLEnv] = value
	} else if at := s.at.At("mnnvl"); !at.Layer.BuiltIn && s.Workload.Env[plan.MNNVLEnv] != value {
		c.messages.Noticef(at, "mnnvl has no effect on %s, because its env decides %s", s.Name, plan.MNNVLEnv)
	}
}

func isUsers(value *yamltree.Node) bool { return !value.Layer.BuiltIn || value.Layer.Site }

// requestDevices makes field the one source of a device count: resources may repeat it, but not contradict it.
func (c *compiler) requestDevices(s *step, name corev1.ResourceName, count int, field string) {
	resources, quantity := &s.Workload.Resources, *resource.NewQuantity(int64(count), resource.DecimalSI)
	if written, set := resources.Limits[name]; set && written.Cmp(quantity) != 0 {
		at := cmp.Or(s.at.Get("resources", "limits", string(name)), s.at.At("resources", "requests", string(name)))
		if meantForOtherChecks := count == 0 && at.Layer != s.at.Layer; !meantForOtherChecks {
			c.messages.Errorf(at, "%s holds %d of %s, not %s; the number comes from a check's %s", s.Name, count, name, &written, field)
		}
	}
	if count == 0 {
		delete(resources.Requests, name)
		delete(resources.Limits, name)
	} else {
		resources.Requests, resources.Limits = withQuantity(resources.Requests, name, quantity), withQuantity(resources.Limits, name, quantity)
	}
	if len(resources.Requests)+len(resources.Limits) == 0 {
		*resources = corev1.ResourceRequirements{}
	}
}

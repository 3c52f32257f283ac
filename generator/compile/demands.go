package compile

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// resolveDemands settles what a check must show beyond its parser's own rules. It follows the gang and the devices.
func (c *compiler) resolveDemands(s *step, settings recipe.Settings, floors measured) {
	s.Demands = plan.Demands{
		DriverVersion: settings.DriverVersion, VBIOSVersion: settings.VBIOSVersion, SameInRack: settings.SameInRack,
		RDMA: c.rdma(s, settings),
	}
	if s.format().Routes != nil {
		s.Demands.ViaHostMemory = !ptr.Deref(settings.GPUDirect, true)
		s.Demands.NVLinkInRack = formsGangs(s.Scope) && c.nvlinkJoinsNodes(s)
	}
	if s.format().IsInventory {
		s.Demands.GPU = string(c.gpu)
	}
	c.validateParserSettings(s, settings)
	if settings.StallTimeout != 0 || settings.FirstStepTimeout != 0 {
		s.Demands.Stall = plan.Stall{FirstStep: settings.FirstStepTimeout.Or(s.Clock.Timeout), NextStep: settings.StallTimeout.Or(s.Clock.Timeout)}
	}
	c.resolveGPUCount(s, settings)
	c.resolveSpeed(s, floors)
	if s.format().Drives(s.Workload.Command) {
		c.resolveDriven(s, settings)
	}
}

// resolveDriven settles a check whose command tests every NIC, has its own floor and changes partners by itself.
func (c *compiler) resolveDriven(s *step, settings recipe.Settings) {
	s.Clock.Isolate, s.Demands.SpeedIsOpen, s.Demands.GPU = false, false, string(c.gpu)
	s.Demands.RDMA = plan.RDMA{Used: plan.ReachAlways}
	switch {
	case s.Skip != "":
	case !ptr.Deref(settings.RDMA, true):
		s.Skip = "rdma is false"
	case !ptr.Deref(settings.GPUDirect, true):
		s.Skip = "gpuDirect is false, and this check writes from GPU memory"
	}
}

func (s *step) format() evidence.Format {
	format, _ := formats.Describe(s.Parser)
	return format
}

func (c *compiler) validateParserSettings(s *step, settings recipe.Settings) {
	takers := formats.Settings()
	for _, key := range slices.Sorted(maps.Keys(takers)) {
		if value := s.at.Get(key); value != nil && isUsers(value) && !slices.Contains(takers[key], s.Parser) {
			c.messages.Errorf(value, "%s needs the parser %s", key, strings.Join(takers[key], " or "))
		}
	}
	if facts := s.format().Facts; len(facts) > 0 {
		for i := range settings.SameInRack {
			c.oneOf(s.at.At("sameInRack").Item(i), "fact", facts...)
		}
	}
}

// nvlinkJoinsNodes reports whether a check's traffic within a rack takes NVLink.
func (c *compiler) nvlinkJoinsNodes(s *step) bool {
	model, _ := gpus.OfType(string(c.gpu))
	return model.RackFabric && s.GPUsPerNode > 0 && s.format().Routes(s.Workload.Env).NVLinkBetweenNodes
}

// rdma expects RDMA wherever the check's traffic must cross the NICs and the nodes are known to have them.
func (c *compiler) rdma(s *step, settings recipe.Settings) plan.RDMA {
	format := s.format()
	var rdma plan.RDMA
	switch {
	case s.GPUsPerNode == 0 || (format.Routes == nil && !format.IsInventory) || !ptr.Deref(settings.RDMA, true):
		return plan.RDMA{}
	case format.IsInventory, format.Routes(s.Workload.Env).OnlyNICs:
		rdma.Used = plan.ReachAlways
	case c.nvlinkJoinsNodes(s):
		rdma.Used = plan.ReachAcrossRacks
	default:
		rdma.Used = plan.ReachAcrossNodes
	}
	model, _ := gpus.OfType(string(c.gpu))
	named := (len(settings.NICResource) > 0 || settings.NICClass != "") && ptr.Deref(settings.NICsPerNode, 0) > 0
	certain := settings.RDMA != nil || model.RackFabric || named || requestsNIC(s.Workload.Resources)
	if !certain && s.DetectNIC == nil {
		if !format.IsInventory && rdma.Used == plan.ReachAlways {
			c.messages.Noticef(s.at, "%s requests no NIC, so it passes over sockets too; set nicResource, or rdma to true or false", s.Name)
		}
		return plan.RDMA{}
	}
	rdma.IfNICFound = !certain
	return rdma
}

// resolveGPUCount refuses now the gang sizes that are known now. The runner checks the others before it schedules anything.
func (c *compiler) resolveGPUCount(s *step, settings recipe.Settings) {
	if !c.inRange(s.at.At("minGPUs"), settings.MinGPUs, 1, maxNodes) || !c.inRange(s.at.At("tensorParallel"), settings.TensorParallel, 1, maxDevices) || s.GPUsPerNode <= 0 {
		return
	}
	parallel := ptr.Deref(settings.TensorParallel, 1)
	least := max(ptr.Deref(settings.MinGPUs, 1), parallel)
	if parallel > 1 {
		s.Demands.TensorParallel = parallel
	}
	unfit := func(nodes int) bool { return nodes*s.GPUsPerNode < least || nodes*s.GPUsPerNode%parallel != 0 }
	nodes, at := s.NodesPerJob, s.at.At("nodesPerJob")
	if s.Scope == plan.ScopeNode {
		nodes, at = 1, s.at.At("scope")
	} else {
		s.MinNodes = max(s.MinNodes, (least+s.GPUsPerNode-1)/s.GPUsPerNode)
	}
	if nodes > 0 && unfit(nodes) {
		c.messages.Errorf(at, "%s needs at least %d GPUs, in a multiple of its tensorParallel of %d, and a gang of %d x %d has %d",
			s.Name, least, parallel, nodes, s.GPUsPerNode, nodes*s.GPUsPerNode)
	}
	if s.Clock.Isolate && s.Scope == plan.ScopeRack && unfit(2) {
		s.Clock.Isolate = false
		c.messages.Noticef(s.at.At("isolate"), "%s cannot run on a pair of nodes, so its failures are not isolated", s.Name)
	}
}

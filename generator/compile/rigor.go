package compile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// The settings that make a check another test. Those that may hold an entry's parameters count as the recipe wrote them.
var (
	testAsResolved = []string{"mnnvl", "rdma", "nicResource", "nicsPerNode", "sameInRack"}
	testAsWritten  = []string{"command", "args", "verify", "workingDir", "launcherArgs", "env", "envFrom", "files", "volumes", "volumeMounts", "initContainers", "driverVersion", "vbiosVersion"}
)

// rigorOf leaves out a catalog check's image, so that a newer one still answers a fault.
func (c *compiler) rigorOf(s step, entry loader.Entry, written *yamltree.Node, loadsGPUs bool) plan.Rigor {
	if s.Scope == plan.ScopeOnce || s.Skip != "" {
		return plan.Rigor{}
	}
	test := []string{s.Use, string(s.Scope), s.Parser, fmt.Sprint(s.Workload.Launcher, s.NodesPerJob == 1, s.Demands.ViaHostMemory, s.Demands.TensorParallel)}
	if s.Use == "" {
		test = append(test, s.Workload.Image)
	}
	add := func(from *yamltree.Node, keys []string) {
		for _, key := range keys {
			if value := from.Get(key); value != nil {
				test = append(test, key, value.Flow())
			}
		}
	}
	add(s.at, testAsResolved)
	add(c.spec.Defaults, testAsWritten)
	add(written, testAsWritten)

	depth := map[string]int{plan.DepthGPUs: s.GPUsPerNode, plan.DepthDuration: int(s.Clock.Duration)}
	if s.Clock.Repeat > 1 {
		depth[plan.DepthRepeat] = s.Clock.Repeat
	}
	if s.Witness != nil {
		depth[plan.DepthWitness] = 1
		if s.Witness.KernelLog {
			depth[plan.DepthKernelLog] = 1
		}
	}
	// Mistakes in the parameters have been reported.
	values := entry.On(c.gpu, string(s.Scope)).Values(s.with, new(yamltree.Messages))
	for _, name := range entry.ParameterNames() {
		if entry.Parameters[name].Depth {
			depth[name], _ = strconv.Atoi(values[name])
		} else {
			test = append(test, name, values[name])
		}
	}
	maps.DeleteFunc(depth, func(_ string, value int) bool { return value == 0 })
	rigor := plan.Rigor{Test: text.Hash(test...), Depth: depth, LoadsGPUs: loadsGPUs && s.GPUsPerNode > 0}
	for _, rule := range s.Expect {
		rigor.Rules = append(rigor.Rules, text.Hash(rule))
	}
	slices.Sort(rigor.Rules)
	return rigor
}

package dcgm

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
)

const dcgmSoftware = "software"

// dcgmLevels holds the plugins that each level adds. Those that only some releases
// or sites have (eud, nvbandwidth, nccl_tests) may fail a run but are not demanded.
var dcgmLevels = [][]string{
	{dcgmSoftware},
	{"memory", "pcie"},
	{"diagnostic", "memory_bandwidth", "targeted_stress", "targeted_power"},
	{"memtest", "pulse_test"},
}

var dcgmLevelNames = map[string]int{
	"1": 1, "quick": 1, "short": 1,
	"2": 2, "medium": 2,
	"3": 3, "long": 3,
	"4": 4, "xlong": 4,
}

// dcgmPlugins lists the plugins that a command asks for, by level or by name.
func dcgmPlugins(command []string) []string {
	var plugins []string
	for name := range strings.SplitSeq(strings.Join(evidence.FlagValues(command, "dcgmi", "-r", "--run"), " "), ",") {
		if level, ok := dcgmLevelNames[dcgmPlugin(name)]; ok {
			plugins = append(plugins, slices.Concat(dcgmLevels[:level]...)...)
		} else if name != "" {
			plugins = append(plugins, dcgmPlugin(name))
		}
	}
	return plugins
}

// dcgmPlugin turns the title that 3.x prints into the name that 4.x and the command line use.
func dcgmPlugin(title string) string {
	switch name := strings.Join(strings.Fields(strings.ToLower(title)), "_"); name {
	case "gpu_memory":
		return "memory"
	case "pulse":
		return "pulse_test"
	case "eud_test":
		return "eud"
	default:
		return name
	}
}

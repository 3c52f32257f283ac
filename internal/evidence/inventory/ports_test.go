package inventory

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/rdma"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

const (
	connectX7  = "MT4129"
	connectX8  = "MT4131"
	blueField3 = "MT41692"
	ethernet   = "Ethernet"
	infiniBand = "InfiniBand"
)

// adapters are devices of one kind, which are down if they have no rate.
type adapters struct {
	prefix         string
	count, ports   int
	layer, hcaType string
	gbps           int
	// parent makes them virtual functions. A %d in it gives each a parent of its own.
	parent string
}

func gb300OnInfiniBand() []adapters {
	return []adapters{{"rail", 4, 1, infiniBand, connectX8, 800, ""}, {"front", 2, 1, ethernet, blueField3, 400, ""}, {"smi", 4, 4, infiniBand, connectX8, 200, ""}}
}

// sysfs makes a /sys/class/infiniband.
func sysfs(t *testing.T, all ...adapters) string {
	t.Helper()
	class, devices := t.TempDir(), t.TempDir()
	write := func(path, text string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text+"\n"), 0o600))
	}
	for _, a := range all {
		state := "4: ACTIVE"
		if a.gbps == 0 {
			state = "1: DOWN"
		}
		for i := range a.count {
			device, pci := fmt.Sprintf("%s/%s%d", class, a.prefix, i), fmt.Sprintf("%s/%s/%04d:03:00.0", devices, a.prefix, i)
			for number := range a.ports {
				port := fmt.Sprintf("%s/ports/%d/", device, number+1)
				write(port+"link_layer", a.layer)
				write(port+"state", state)
				write(port+"rate", fmt.Sprintf("%d Gb/sec (4X NDR)", cmp.Or(a.gbps, 40)))
			}
			write(device+"/hca_type", a.hcaType)
			write(pci+"/vendor", "0x15b3")
			require.NoError(t, os.Symlink(pci, device+"/device"))
			if a.parent != "" {
				require.NoError(t, os.Symlink("../"+strings.ReplaceAll(a.parent, "%d", fmt.Sprint(i)), pci+"/physfn"))
			}
		}
	}
	return class
}

func TestRails(t *testing.T) {
	roce := func(prefix string, count int, hcaType string, gbps int) adapters {
		return adapters{prefix, count, 1, ethernet, hcaType, gbps, ""}
	}
	front, spare := roce("front", 1, blueField3, 400), roce("spare", 1, blueField3, 0)
	virtual := func(prefix string, count, gbps int) adapters {
		return adapters{prefix, count, 1, ethernet, "MT4126", gbps, prefix + "%d"}
	}
	for name, c := range map[string]struct {
		ports []adapters
		rails float64
		// lost is in the detail of a failure.
		lost string
	}{
		"GB300 on InfiniBand":                   {gb300OnInfiniBand(), 4, ""},
		"a plane down":                          {append(gb300OnInfiniBand(), adapters{"smi_b", 1, 4, infiniBand, connectX8, 0, ""}), 4, "smi_b0/1"},
		"unused Ethernet beside InfiniBand":     {append(gb300OnInfiniBand(), roce("spare", 4, connectX7, 0)), 4, ""},
		"eight rails, a front end and a spare":  {[]adapters{roce("rail", 8, connectX8, 400), front, spare}, 8, ""},
		"one of eight down":                     {[]adapters{roce("rail", 7, connectX8, 400), roce("dead", 1, connectX8, 0), front, spare}, 7, "on dead0/1;"},
		"two of four down":                      {[]adapters{roce("rail", 2, connectX8, 800), roce("dead", 2, connectX8, 0), front}, 2, "dead0/1, dead1/1"},
		"four of eight down":                    {[]adapters{roce("rail", 4, connectX8, 400), roce("dead", 4, connectX8, 0), front}, 4, "dead3/1"},
		"all down":                              {[]adapters{roce("dead", 8, connectX8, 0), roce("front", 4, blueField3, 200)}, 0, "dead7/1"},
		"all down, with another front end":      {[]adapters{roce("dead", 4, connectX8, 0), roce("front", 2, connectX7, 200)}, 2, "dead3/1"},
		"one slow":                              {[]adapters{roce("rail", 3, connectX8, 800), roce("slow", 1, connectX8, 400), front}, 3, "400 Gb/s on slow0/1"},
		"one gone from the bus":                 {[]adapters{roce("rail", 3, connectX8, 800), front, spare}, 3, "expected 4"},
		"a front end of the rails' adapter":     {[]adapters{roce("rail", 4, connectX7, 400), roce("front", 1, connectX7, 200), roce("spare", 1, connectX7, 0)}, 4, ""},
		"two such, each with a spare":           {[]adapters{roce("rail", 4, connectX7, 400), roce("front", 2, connectX7, 200), roce("spare", 2, connectX7, 0)}, 4, ""},
		"no adapter types, and a spare":         {[]adapters{roce("rail", 8, "", 400), roce("front", 1, "", 200), roce("spare", 1, "", 0)}, 8, ""},
		"no adapter types, and one rate":        {[]adapters{roce("rail", 9, "", 400), roce("spare", 1, "", 0)}, 9, ""},
		"no adapter types, and one down":        {[]adapters{roce("rail", 7, "", 400), roce("front", 1, "", 200), roce("dead", 1, "", 0)}, 7, "dead0/1"},
		"no adapter types, and all down":        {[]adapters{roce("dead", 8, "", 0), roce("front", 1, "", 200)}, 1, "dead7/1"},
		"two slow":                              {[]adapters{roce("rail", 2, connectX8, 800), roce("slow", 2, connectX8, 200), front}, 2, "200 Gb/s on slow0/1, slow1/1,"},
		"three slow":                            {[]adapters{roce("rail", 1, connectX8, 800), roce("slow", 3, connectX8, 200), front}, 1, "slow2/1, and 800"},
		"three slow that outweigh the fourth":   {[]adapters{roce("rail", 1, connectX8, 800), roce("slow", 3, connectX8, 400)}, 1, "slow2/1, and 800"},
		"four of eight slow":                    {[]adapters{roce("rail", 4, connectX8, 400), roce("slow", 4, connectX8, 200)}, 4, "slow3/1"},
		"one slow and one down":                 {[]adapters{roce("rail", 2, connectX8, 800), roce("slow", 1, connectX8, 200), roce("dead", 1, connectX8, 0)}, 2, "dead0/1, slow0/1"},
		"two gone beside BlueFields":            {[]adapters{roce("rail", 2, connectX7, 400), roce("front", 4, blueField3, 400)}, 2, "expected 4"},
		"one gone and one down":                 {[]adapters{roce("rail", 2, connectX8, 800), roce("dead", 1, connectX8, 0)}, 2, "expected 4"},
		"a BlueField's spare on InfiniBand":     {append(gb300OnInfiniBand(), adapters{"spare", 1, 1, infiniBand, blueField3, 0, ""}), 4, ""},
		"another adapter's spare on InfiniBand": {append(gb300OnInfiniBand(), adapters{"spare", 1, 1, infiniBand, connectX7, 0, ""}), 4, ""},
		"InfiniBand down beside Ethernet":       {[]adapters{{"dead", 4, 1, infiniBand, connectX8, 0, ""}, roce("front", 4, connectX7, 200)}, 4, "dead3/1"},
		"two EFA adapters":                      {[]adapters{{"rdmap", 2, 1, "Unknown", "", 400, ""}}, 2, ""},
		"one of two EFA adapters down":          {[]adapters{{"rdmap", 1, 1, "Unknown", "", 400, ""}, {"dead", 1, 1, "Unknown", "", 0, ""}}, 1, "dead0/1"},
		"switchdev mode":                        {[]adapters{{"rail", 4, 72, ethernet, connectX8, 800, ""}, virtual("idle", 4, 0), front}, 4, ""},
		"virtual functions in use":              {[]adapters{roce("rail", 4, connectX8, 400), virtual("vf", 7, 400)}, 4, ""},
		"only virtual functions":                {[]adapters{virtual("vf", 4, 400), virtual("idle", 8, 0)}, 4, ""},
		"only virtual functions, one down":      {[]adapters{virtual("vf", 3, 400), virtual("dead", 1, 0)}, 3, "dead0/1"},
	} {
		t.Run(name, func(t *testing.T) {
			ports := strings.Join(rdma.PortLines(sysfs(t, c.ports...)), "\n") + "\n"
			e := parsertest.Judge(t, Format, evidence.Want{RDMA: true}, parsertest.Swap(inventoryLog, smiPorts, ports))
			assert.InDelta(t, c.rails, e.Metrics[rdma.MetricActivePorts], 0)
			if c.lost == "" {
				assert.Empty(t, e.Causes)
				return
			}
			assert.Equal(t, []cause.Code{cause.PortDown}, parsertest.CodesIn(e))
			assert.Contains(t, e.Causes.String(), c.lost)
			assert.NotContains(t, e.Facts, "rdmaPorts", "a broken node must not vote")
		})
	}
}

func TestRailsAreHeldToTheNodesDesign(t *testing.T) {
	roce := func(prefix string, count int, hcaType string, gbps int) adapters {
		return adapters{prefix, count, 1, ethernet, hcaType, gbps, ""}
	}
	const hgx = "H100 80GB HBM3"
	for name, c := range map[string]struct {
		product   string
		requested int
		ports     []adapters
		codes     []cause.Code
	}{
		"a tray with only its BlueFields":        {"GB300", 0, []adapters{roce("front", 4, blueField3, 200)}, []cause.Code{cause.NoActivePort}},
		"a tray's pod with one virtual function": {"GB300", 0, []adapters{{"vf", 1, 1, ethernet, "MT4126", 400, "pf"}}, nil},
		"two adapters for PCIe cards":            {"H100 PCIe", 0, []adapters{roce("rail", 2, connectX7, 200), roce("front", 2, connectX7, 25)}, nil},
		"a board with rails of BlueFields":       {hgx, 0, []adapters{roce("rail", 8, blueField3, 400), roce("front", 2, blueField3, 200)}, nil},
		"a board with storage ports":             {hgx, 8, []adapters{roce("rail", 8, connectX7, 400), roce("storage", 4, connectX7, 200)}, nil},
		"a board with half of its rails slow":    {hgx, 0, []adapters{roce("rail", 2, connectX7, 400), roce("slow", 2, connectX7, 100)}, []cause.Code{cause.PortDown}},
		"fewer rails than were requested":        {hgx, 8, []adapters{roce("rail", 4, connectX7, 400)}, []cause.Code{cause.PortDown}},
	} {
		t.Run(name, func(t *testing.T) {
			log := parsertest.Swap(inventoryLog, smiPorts, strings.Join(rdma.PortLines(sysfs(t, c.ports...)), "\n")+"\n")
			assert.Equal(t, c.codes, parsertest.CodesIn(parsertest.Judge(t, Format, evidence.Want{RDMA: true, Rails: c.requested}, strings.ReplaceAll(log, "GB300", c.product))))
		})
	}
}

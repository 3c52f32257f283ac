package inventory

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

const (
	smiGPUs = `index, name, serial, driver_version, vbios_version, enforced.power.limit [W], ecc.errors.uncorrected.volatile.total
0, NVIDIA GB300, 165001, 580.95.05, 97.10.4A.00.1F, 1400.00 W, 0
1, NVIDIA GB300, 165002, 580.95.05, 97.10.4A.00.1F, 1200.00 W, 0
`
	smiRemapping = "gpu_bus_id, remapped_rows.pending, remapped_rows.failure\n0008:06:00.0, No, No\n0009:06:00.0, 0, 0\n"
	smiCluster   = "5d1f0c3a-0000-4000-8000-0123456789ab"
	smiFabric    = "index, fabric.state, fabric.status, fabric.clusterUuid, fabric.cliqueId\n" +
		"0, Completed, Success, " + smiCluster + ", 32766\n1, Completed, Success, " + smiCluster + ", 32766\n"
	smiPorts = `SEATRIAL_PORT mlx5_0/1 | InfiniBand | 4: ACTIVE | 800 Gb/sec (4X XDR)
SEATRIAL_PORT mlx5_1/1 | Ethernet | 1: DOWN | 40 Gb/sec (4X QDR)
SEATRIAL_PORT mlx5_2/1 | InfiniBand | 4: ACTIVE | 800 Gb/sec (4X XDR)
SEATRIAL_PORT mlx5_3/1 | InfiniBand | 4: ACTIVE | 800 Gb/sec (4X XDR)
SEATRIAL_PORT mlx5_4/1 | InfiniBand | 4: ACTIVE | 800 Gb/sec (4X XDR)
`
)

var inventoryLog = smiGPUs + smiRemapping + smiFabric + nvlinks(0) + nvlinks(1) + smiPorts + "SEATRIAL_DONE\n"

func nvlinks(gpu int) string {
	var status strings.Builder
	fmt.Fprintf(&status, "GPU %d: NVIDIA GB300 (UUID: GPU-%[1]d)\n", gpu)
	for link := range 18 {
		fmt.Fprintf(&status, "\t Link %d: 53.125 GB/s\n", link)
	}
	return status.String()
}

func smiCases() []parsertest.Case {
	all := func(old, replacement string) string { return strings.ReplaceAll(inventoryLog, old, replacement) }
	return []parsertest.Case{
		{Name: "healthy", Log: inventoryLog, Note: "Ethernet port mlx5_1/1 is DOWN",
			Want: evidence.Want{GPUsPerNode: 2, RDMA: true, DriverVersion: "580.95.05", VBIOSVersion: "97.10.4a.00.1f"},
			Metrics: map[string]float64{"gpus": 2, "uncorrectedECCErrors": 0, "minPowerLimitWatts": 1200, "minNVLinksPerGPU": 18,
				"minNVLinkGBps": 53.125, "activeRDMAPorts": 4, "minRDMAPortGbps": 800},
			Facts: map[string]string{"gpuSerials": "165001,165002", "rdmaPorts": "4 x 800 Gb/s", "vbiosVersion": "97.10.4A.00.1F", "clique": smiCluster + ".32766"}},
		{Name: "no units", Log: all(" W,", ","), Metrics: map[string]float64{"minPowerLimitWatts": 1200}},
		{Name: "a card without NVLink or a fabric", Log: strings.ReplaceAll(smiGPUs, "GB300", "L40S") + smiRemapping + "SEATRIAL_DONE", Note: "no NVLink"},
		{Name: "an HGX board has no cluster", Log: strings.ReplaceAll(all("GB300", "H100 80GB HBM3"), smiCluster, "0000-0000")},
		{Name: "missing GPUs", Log: inventoryLog, Want: evidence.Want{GPUsPerNode: 4}, Problem: "2 GPUs are listed, expected 4"},
		{Name: "a GPU missing from one query", Log: parsertest.Swap(inventoryLog, "0009:06:00.0, 0, 0\n", ""), Problem: "lists 1 of 2 GPUs"},
		{Name: "ECC errors", Log: parsertest.Swap(inventoryLog, "1200.00 W, 0", "1200.00 W, 3"), Problem: "GPU 1 has 3 uncorrected ECC errors"},
		{Name: "ECC off is not zero", Log: all("W, 0", "W, [N/A]"), Problem: "every GPU: ecc.errors", Absent: []string{"uncorrectedECCErrors"}},
		{Name: "remapping pending", Log: parsertest.Swap(inventoryLog, "No, No", "Yes, No"), Problem: "GPU 0 has a row remapping pending"},
		{Name: "remapping failed", Log: parsertest.Swap(inventoryLog, ", 0, 0", ", 0, 1"), Problem: "GPU 1 failed to remap"},
		{Name: "remapping not queried", Log: parsertest.Swap(inventoryLog, smiRemapping, ""), Problem: "remapped_rows.pending"},
		{Name: "needs a reset", Log: parsertest.Swap(inventoryLog, "1200.00 W", "[GPU requires reset]"), Problem: "GPU 1 answers [GPU requires reset]"},
		{Name: "fabric stuck", Log: parsertest.Swap(inventoryLog, "1, Completed, Success", "1, In Progress, N/A"), Problem: `GPU 1 has fabric state "In Progress"`},
		{Name: "fabric not queried", Log: parsertest.Swap(inventoryLog, smiFabric, ""), Problem: "every GPU: fabric.state"},
		{Name: "no cluster", Log: all(smiCluster, "0000-0000"), Problem: "all zeros"},
		{Name: "split clique", Log: parsertest.Swap(inventoryLog, "32766", "7"), Problem: `"7" on GPU 0 but "32766" on GPU 1`},
		{Name: "mixed VBIOS", Log: parsertest.Swap(inventoryLog, "4A", "3B"), Problem: "vbios_version"},
		{Name: "another driver", Log: inventoryLog, Want: evidence.Want{DriverVersion: "570.1"}, Problem: `driver_version is "580.95.05", expected "570.1"`},
		{Name: "a link down", Log: parsertest.Swap(inventoryLog, "Link 4: 53.125 GB/s", "Link 4: <inactive>"), Problem: "GPU 0 link 4 is <inactive>"},
		{Name: "a link missing everywhere", Log: all("\t Link 17: 53.125 GB/s\n", ""), Problem: "17 active NVLink links, expected 18"},
		{Name: "a slow link", Log: parsertest.Swap(inventoryLog, "53.125", "26.562"), Problem: "at 26.562 GB/s"},
		{Name: "no NVLink status", Log: parsertest.Swap(inventoryLog, nvlinks(1), ""), Problem: "covers 1 of 2 GPUs"},
		{Name: "InfiniBand not up", Log: parsertest.Swap(inventoryLog, "4: ACTIVE", "2: INIT"), Problem: "port mlx5_0/1 is INIT"},
		{Name: "an unreadable port", Log: parsertest.Swap(inventoryLog, "4: ACTIVE", ""), Problem: "could not be read"},
		{Name: "a front-end port", Log: parsertest.Swap(inventoryLog, "1: DOWN", "4: ACTIVE"), Metrics: map[string]float64{"activeRDMAPorts": 4, "minRDMAPortGbps": 800}},
		{Name: "no ports", Log: parsertest.Swap(inventoryLog, smiPorts, ""), Want: evidence.Want{RDMA: true}, Problem: "no RDMA port"},
		{Name: "every Ethernet port down is a fact to compare with the rack's", Log: all("InfiniBand | 4: ACTIVE", "Ethernet | 1: DOWN"),
			Facts: map[string]string{"rdmaPorts": "none"}},
		{Name: "a GPU off the bus", Log: "Unable to determine the device handle for GPU2: Unknown Error\n" + inventoryLog, Problem: "GPU2"},
		{Name: "no driver", Log: "NVIDIA-SMI has failed\nSEATRIAL_DONE\n", Problem: "NVIDIA-SMI has failed"},
		{Name: "no nvidia-smi", Log: "SEATRIAL_FAILED nvidia-smi -L exited with 127\nSEATRIAL_DONE\n", Problem: "not found", Untested: true},
	}
}

func TestSMI(t *testing.T) { parsertest.RunCases(t, Format, smiCases()) }

func TestSMICut(t *testing.T) {
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, inventoryLog, "SEATRIAL_DONE")
}

func FuzzSMI(f *testing.F) { parsertest.Fuzz(f, Format, smiCases()) }

func TestScript(t *testing.T) {
	dir := t.TempDir()
	write := func(name, content string) {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o700))
	}
	write("nvidia-smi", fmt.Sprintf(`#!/bin/sh
case "$*" in
--query-gpu=*ecc.errors.uncorrected.volatile.total*\ --format=csv) printf '%s'; exit "${STATUS:-0}" ;;
--query-remapped-rows=*\ --format=csv) printf '%s' ;;
--query-gpu=*fabric.state*\ --format=csv) printf '%s' ;;
--query-gpu=index,gpu_recovery_action\ *) printf 'index, gpu_recovery_action\n0, None\n1, %%s\n' "${ACTION:-None}" ;;
--query-gpu=index,fabric.health.bandwidth\ *) printf 'index, fabric.health.bandwidth\n0, %%s\n1, Full\n' "${BANDWIDTH:-Full}" ;;
"nvlink -s") printf '%s' ;;
*) echo 'Field "x" is not a valid field to query.'; exit 2 ;;
esac
`, smiGPUs, smiRemapping, smiFabric, nvlinks(0)+nvlinks(1)))
	inventory := func(class string, env ...string) evidence.Evidence {
		script := exec.CommandContext(t.Context(), "/bin/sh", "-c", parsertest.Swap(script, "/sys/class/infiniband", class))
		script.Env = append([]string{"PATH=" + dir + ":" + os.Getenv("PATH")}, env...)
		output, err := script.CombinedOutput()
		require.NoError(t, err)
		return parsertest.Judge(t, Format, evidence.Want{GPUsPerNode: 2, RDMA: true}, string(output))
	}
	idle := adapters{"vf", 8, 1, infiniBand, "MT4126", 0, "0000:03:00.0"}
	tray := sysfs(t, append(gb300OnInfiniBand(), idle)...)
	healthy := inventory(tray)
	assert.Empty(t, healthy.Causes, "a driver that lacks some fields")
	assert.Subset(t, healthy.Metrics, map[string]float64{"activeRDMAPorts": 4, "minRDMAPortGbps": 800})
	assert.Equal(t, "2 x 400 Gb/s and 4 x 800 Gb/s", healthy.Facts["rdmaPorts"])
	assert.Equal(t, []cause.Code{cause.GPUNeedsReset}, parsertest.CodesIn(inventory(tray, "ACTION=Reset")))
	assert.Equal(t, []cause.Code{cause.FabricUnhealthy}, parsertest.CodesIn(inventory(tray, "BANDWIDTH=Degraded")))
	assert.Contains(t, inventory(tray, "STATUS=15").Causes.String(), "exited with 15")

	idle.parent = ""
	assert.True(t, inventory(sysfs(t, append(gb300OnInfiniBand(), idle)...)).Causes.Has(cause.PortDown), "without physfn they are dead ports")

	require.NoError(t, os.WriteFile(filepath.Join(tray, "rail2/ports/1/state"), []byte("1: DOWN\n"), 0o600))
	down := inventory(tray).Causes
	require.Len(t, down, 1)
	assert.Equal(t, cause.Part{Kind: cause.NIC, ID: "rail2/1", Address: "0002:03:00.0"}, down[0].Part)
	assert.Empty(t, inventory(tray, "SEATRIAL_IGNORE_PORTS=rail2").Causes)
	assert.Empty(t, inventory(tray, "SEATRIAL_IGNORE_PORTS=other rail2/1").Causes)
}

func TestSMICauses(t *testing.T) {
	all := strings.ReplaceAll
	with := func(field, healthy, second string) string {
		return parsertest.Swap(inventoryLog, smiFabric, fmt.Sprintf("%sindex, %s\n0, %s\n1, %s\n", smiFabric, field, healthy, second))
	}
	noLinks := func(log, why string) string {
		return regexp.MustCompile(`(\t Link .*\n)+`).ReplaceAllString(log, why+"\n")
	}
	noFabric := parsertest.Swap(inventoryLog, smiFabric, "")
	card := regexp.MustCompile(`(Link (?:4|5|10|11|16|17)): .*`).ReplaceAllString(all(noFabric, "GB300", "H100 NVL"), "$1: <inactive>")
	generic := all(inventoryLog, "GB300", "Graphics Device")
	const inactive = "NVML: Unable to retrieve NVLink information as all links are inActive"
	second := cause.Part{Kind: cause.GPU, ID: "1", UUID: "GPU-1", Serial: "165002", Address: "0009:06:00.0"}

	for name, c := range map[string]struct {
		log, gpu string
		code     cause.Code
		part     cause.Part
	}{
		"reset":                                {log: with("gpu_recovery_action", "None", "Drain and Reset"), code: cause.GPUNeedsReset, part: second},
		"reboot":                               {log: with("gpu_recovery_action", "N/A", "Reboot"), code: cause.GPUNeedsReboot, part: second},
		"unhealthy route":                      {log: with("fabric.health.route_unhealthy", "False", "True"), code: cause.FabricUnhealthy, part: second},
		"limited fabric":                       {log: with("fabric.health.summary", "Healthy", "Limited Capacity"), code: cause.FabricUnhealthy, part: second},
		"no fabric health":                     {log: with("fabric.health.summary", "[N/A]", "[N/A]")},
		"ECC":                                  {log: parsertest.Swap(inventoryLog, "1200.00 W, 0", "1200.00 W, 3"), code: cause.GPUMemoryErrors, part: second},
		"ECC cannot be read":                   {log: parsertest.Swap(inventoryLog, "1200.00 W, 0", "1200.00 W, [GPU requires reset]"), code: cause.GPUNeedsReset, part: second},
		"remapping failed":                     {log: parsertest.Swap(inventoryLog, ", 0, 0", ", 0, 1"), code: cause.GPUDamaged, part: second},
		"off the bus":                          {log: "Unable to determine the device handle for GPU0018:06:00.0: Unknown Error\n" + inventoryLog, code: cause.GPUMissing, part: cause.Part{Kind: cause.GPU, Address: "0018:06:00.0"}},
		"off the bus, by index":                {log: "Unable to determine the device handle for GPU2: 0018:06:00.0: Unknown Error\n" + inventoryLog, code: cause.GPUMissing, part: cause.Part{Kind: cause.GPU, ID: "2", Address: "0018:06:00.0"}},
		"a link down":                          {log: parsertest.Swap(inventoryLog, "Link 4: 53.125 GB/s", "Link 4: <inactive>"), code: cause.NVLinkDown, part: cause.Part{Kind: cause.NVLink, ID: "0/4", UUID: "GPU-0", Serial: "165001", Address: "0008:06:00.0"}},
		"links asleep":                         {log: all(inventoryLog, "53.125 GB/s", "<sleep>")},
		"MIG by its field":                     {log: with("mig.mode.current", "Disabled", "Enabled"), code: cause.GPUUntestable},
		"MIG by its message":                   {log: noLinks(parsertest.Swap(inventoryLog, "No, No", "[N/A], [N/A]"), "Nvlink queries are not supported for Devices in MIG mode"), code: cause.GPUUntestable},
		"a bridged card":                       {log: card, gpu: "h100"},
		"a card with no bridge":                {log: noLinks(card, inactive), gpu: "h100"},
		"a bridge lost a link on both cards":   {log: all(card, "Link 0: 53.125 GB/s", "Link 0: <inactive>"), code: cause.NVLinkDown},
		"a generic name":                       {log: generic, gpu: "gb200"},
		"a generic name, with no type":         {log: generic},
		"a generic name, short of links":       {log: all(generic, "\t Link 17: 53.125 GB/s\n", ""), gpu: "gb200", code: cause.NVLinkDown},
		"a generic name, with no fabric":       {log: parsertest.Swap(generic, smiFabric, ""), gpu: "gb200", code: cause.EvidenceMissing},
		"a generic name, with no link or type": {log: noLinks(generic, inactive), code: cause.GPUUntestable},
		"a lesser GPU than the recipe's":       {log: card, gpu: "gb300", code: cause.GPUUntestable},
	} {
		t.Run(name, func(t *testing.T) {
			e := parsertest.Judge(t, Format, evidence.Want{GPU: c.gpu}, c.log)
			if c.code == "" {
				assert.Empty(t, e.Causes)
				return
			}
			require.Equal(t, []cause.Code{c.code}, parsertest.CodesIn(e), e.Causes)
			if c.part != (cause.Part{}) {
				assert.Equal(t, c.part, e.Causes[0].Part)
			}
		})
	}
}

func TestContract(t *testing.T) {
	parsertest.Contract(t, Format, inventoryLog, "GPU 0: x (UUID: y)\rLink 0: %[1]s\rSEATRIAL_PORT %[1]s")
}

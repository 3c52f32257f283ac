package parse

import (
	_ "embed"
	"slices"
	"strings"
)

// InventoryScript is the /bin/sh script that prints everything the nvidia-smi parser judges.
//
//go:embed inventory.sh
var InventoryScript string

const (
	metricECCErrors   = "uncorrectedECCErrors"
	metricNVLinks     = "minNVLinksPerGPU"
	metricNVLinkSpeed = "minNVLinkGBps"
	metricActivePorts = "activeRDMAPorts"
	metricPortRate    = "minRDMAPortGbps"
	metricPowerLimit  = "minPowerLimitWatts"
)

var smiFormat = Format{Name: "nvidia-smi", OfOneNode: true, Metrics: []Metric{
	{metricGPUs, "GPUs listed"},
	{metricECCErrors, "Uncorrected ECC errors since the driver loaded, over all GPUs"},
	{metricPowerLimit, "The lowest enforced power limit, in watts"},
	{metricNVLinks, "Active NVLink links on the GPU with the fewest"},
	{metricNVLinkSpeed, "The slowest active NVLink link, in GB/s"},
	{metricActivePorts, "InfiniBand and RoCE ports that are active"},
	{metricPortRate, "The slowest active port, in Gb/s"},
}}

// maxDevices bounds the GPUs, links and ports that are remembered, far above any real node.
const maxDevices = 256

// smi reads the output of InventoryScript.
type smi struct {
	findings
	want   Want
	launch launchWatch
	query  gpuQuery
	links  nvlinkStatus
	ports  rdmaPorts
}

func newSMI(want Want) Parser {
	p := &smi{want: want}
	p.query.findings, p.links.findings, p.ports.findings = &p.findings, &p.findings, &p.findings
	return p
}

func (p *smi) Line(line []byte) {
	for text := range texts(line) {
		p.read(text)
	}
}

// smiFaults are what nvidia-smi prints when the driver or a GPU is in trouble.
var smiFaults = []string{
	"Unable to determine the device handle",
	"NVIDIA-SMI has failed",
	"Failed to initialize NVML",
	"No devices were found",
	"infoROM is corrupted",
}

func (p *smi) read(text string) {
	failure, failed := strings.CutPrefix(text, "SEATRIAL_FAILED ")
	switch {
	case text == closingLine:
		p.Complete = true
	case failed && strings.HasSuffix(failure, " exited with 127") && !p.Seen:
		p.launch.reason = "nvidia-smi was not found in the container"
	case failed:
		p.Seen = true
		p.problem("%s", failure)
	case slices.ContainsFunc(smiFaults, func(fault string) bool { return strings.Contains(text, fault) }):
		p.Seen = true
		p.problem("%s", text)
	case p.ports.read(text):
		p.Complete = false
	case p.links.read(text) || p.query.read(text):
		p.Seen, p.Complete = true, false
	case !p.Seen:
		p.launch.read(text)
	}
}

func (p *smi) Finish() Evidence {
	if !p.Seen {
		p.Complete = false
		p.launch.explainSilence(&p.findings, "nvidia-smi output; a query needs --format=csv with its header")
		return p.evidence()
	}
	gpus := max(len(p.query.gpus), len(p.links.gpus))
	p.metric(metricGPUs, float64(gpus))
	if p.want.GPUsPerNode > 0 && gpus != p.want.GPUsPerNode {
		p.problem("%d GPUs are listed, expected %d", gpus, p.want.GPUsPerNode)
	}
	if !p.Complete {
		p.problem("the closing %s line is missing, so the inventory may be cut short", closingLine)
	}
	model := modelOf(p.query.name())
	p.query.judge(p.want, model)
	p.links.judge(gpus, model)
	p.ports.judge(p.want.RDMA)
	return p.evidence()
}

// gpuModel is what a GPU's name promises. The zero value promises nothing.
type gpuModel struct {
	nvlinks int
	// rackFabric means that NVLink spans the rack, so the GPU must have joined a clique.
	rackFabric bool
}

func modelOf(name string) gpuModel {
	words := strings.Fields(strings.ReplaceAll(name, "-", " "))
	has := func(word string) bool { return slices.Contains(words, word) }
	switch {
	case has("GB200") || has("GB300"):
		return gpuModel{nvlinks: 18, rackFabric: true}
	case has("NVL") || has("PCIe") || has("PCIE"): // Bridges are optional on these cards.
		return gpuModel{}
	case has("B200") || has("B300") || has("H200") || has("H100"):
		return gpuModel{nvlinks: 18}
	case has("A100") && has("SXM4"):
		return gpuModel{nvlinks: 12}
	}
	return gpuModel{}
}

// unavailable recognises how NVIDIA's tools say that they have no value, which is not zero.
func unavailable(value string) bool {
	switch strings.ToLower(strings.Trim(value, "[]<>")) {
	case "", "n/a", "not supported", "not_supported":
		return true
	}
	return false
}

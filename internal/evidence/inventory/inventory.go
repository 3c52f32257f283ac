// Package inventory reads a node's GPUs, NVLinks and ports, as its script prints them.
package inventory

import (
	"cmp"
	_ "embed"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/gpustate"
	"github.com/seatrial/seatrial/internal/evidence/rdma"
	"github.com/seatrial/seatrial/platforms/gpus"
)

//go:embed inventory.sh
var script string

const (
	metricNVLinks     = "minNVLinksPerGPU"
	metricNVLinkSpeed = "minNVLinkGBps"
)

// Format declares the parser.
var Format = evidence.Format{
	Name: "nvidia-smi", New: newSMI, Cite: cite, OfOneNode: true, IsInventory: true,
	Scripts:  map[string]string{"inventoryScript": script},
	Settings: []string{"driverVersion", "vbiosVersion", "sameInRack"},
	Facts:    []string{"driverVersion", "vbiosVersion", "rdmaPorts", "gpuName", "clique"},
	Metrics: []evidence.Metric{
		{Name: evidence.MetricGPUs, Label: "GPUs", Description: "GPUs listed"},
		{Name: gpustate.MetricUncorrectedECC, Label: "Uncorrected ECC errors", Description: "Uncorrected ECC errors since the driver loaded, over all GPUs"},
		{Name: gpustate.MetricPowerLimit, Label: "Power limit", Unit: "W", Description: "The lowest enforced power limit, in watts"},
		{Name: metricNVLinks, Label: "NVLink links per GPU", Description: "Active NVLink links on the GPU with the fewest"},
		{Name: metricNVLinkSpeed, Label: "Slowest NVLink link", Unit: "GB/s", Speed: true, Description: "The slowest active NVLink link, in GB/s"},
		{Name: rdma.MetricActivePorts, Label: "Active RDMA ports", Description: "Compute rails that are active, InfiniBand or RoCE"},
		{Name: rdma.MetricPortRate, Label: "RDMA port rate", Unit: "Gb/s", Description: "The rate of those rails, in Gb/s"},
	},
}

// maxDevices bounds the GPUs and links that are remembered, far above any real node.
const maxDevices = 256

// smi reads the output of script.
type smi struct {
	evidence.Findings
	want  evidence.Want
	watch evidence.Watch
	query gpuQuery
	links nvlinkStatus
	ports rdma.Ports
	mig   bool
}

func newSMI(want evidence.Want) evidence.Parser {
	p := &smi{want: want}
	p.query.Findings, p.links.Findings, p.ports.Findings = &p.Findings, &p.Findings, &p.Findings
	return p
}

func (p *smi) Line(line []byte) {
	for text := range evidence.Texts(line) {
		p.read(text)
	}
}

func (p *smi) read(text string) {
	failure, failed := strings.CutPrefix(text, "SEATRIAL_FAILED ")
	complaint, complains := gpustate.Complaint(text)
	switch {
	case text == evidence.ClosingLine:
		p.Complete = true
	case failed && strings.HasSuffix(failure, " exited with 127") && !p.Seen:
		p.Found(cause.New(cause.NotStarted, "nvidia-smi was not found in the container"))
	case failed:
		p.Seen = true
		p.Found(cause.New(cause.GPUUnresponsive, "%s", failure))
	case complains:
		p.Seen = true
		p.Found(complaint)
	case strings.Contains(text, "in MIG mode"):
		p.mig = true
	case p.ports.Read(text):
		p.Complete = false
	case p.links.read(text) || p.query.read(text):
		p.Seen, p.Complete = true, false
	case !p.Seen:
		p.watch.Read(text)
	}
}

func (p *smi) Finish() evidence.Evidence {
	if !p.Seen {
		p.Complete = false
		if len(p.Causes) == 0 {
			p.Gap("the log has no nvidia-smi output; a query needs --format=csv with its header")
			p.watch.Explain(&p.Findings)
		}
		return p.Evidence
	}
	listed := max(len(p.query.gpus), len(p.links.gpus))
	for i, gpu := range p.query.gpus {
		if i < len(p.links.gpus) {
			gpu.values[fieldUUID] = p.links.gpus[i].uuid
		}
		p.mig = p.mig || gpu.values[fieldMIG] == "Enabled"
	}
	p.judgeCount(listed)
	model := p.model()
	p.query.judge(p.want, model.RackFabric, p.mig)
	if p.mig {
		p.Found(cause.New(cause.GPUUntestable, "MIG is on, which hides NVLink and the memory's health; turn it off for the test"))
	} else if listed > 0 {
		p.links.judge(model, listed, p.query.part)
	}
	// A pod may hold fewer GPUs than its node has, but sees all of the ports.
	p.ports.Judge(p.want.RDMA, rdma.Design{Model: model, GPUs: max(cmp.Or(p.want.GPUsPerNode, listed), rdma.TrayGPUs), Requested: p.want.Rails})
	if !p.Complete {
		p.Found(cause.New(cause.EvidenceMissing, "the closing %s line is missing, so the inventory may be cut short", evidence.ClosingLine))
	}
	return p.Evidence
}

func (p *smi) judgeCount(listed int) {
	p.Metric(evidence.MetricGPUs, float64(listed))
	expected, code := p.want.GPUsPerNode, cause.GPUMissing
	switch {
	case expected == 0 || listed == expected:
		return
	case listed == 0: // nvidia-smi did not work, which may be the container's fault
		code = cause.GPUUnresponsive
	case listed > expected || p.mig:
		code = cause.GPUUntestable
	}
	p.Found(cause.New(code, "%d GPUs are listed, expected %d", listed, expected))
}

// model is what the GPUs are held to. Their name tells the form factor, but real trays also bear names that tell nothing.
func (p *smi) model() gpus.Model {
	name := p.query.value(0, fieldName)
	named, isNamed := gpus.OfProduct(name)
	typed, isTyped := gpus.OfType(p.want.GPU)
	switch {
	case name == "" || !isNamed && isTyped:
		return typed
	case !isNamed && (!p.links.anyActive() || len(p.query.lacking(fieldFabricState)) > 0):
		p.Found(cause.New(cause.GPUUntestable, "%q is no known GPU, so the NVLink links or fabric that it lacks cannot be excused; give the GPU type", name))
	case isTyped && named.Type != typed.Type && (typed.RackFabric && !named.RackFabric || typed.NVLinks > named.NVLinks):
		p.Found(cause.New(cause.GPUUntestable, "the GPUs are %q, but the recipe is for %s", name, typed.Type))
	}
	return named
}

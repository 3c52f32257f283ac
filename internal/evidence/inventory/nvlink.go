package inventory

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/platforms/gpus"
)

var (
	nvlinkGPU  = regexp.MustCompile(`^GPU (\d{1,3}): .*\(UUID: ([^)]{0,80})`)
	nvlinkLink = regexp.MustCompile(`^Link (\d{1,3}): (.{0,40})`)
)

// slowLinkRatio tolerates the rounding between links and catches one that trained at a lower rate.
const slowLinkRatio = 0.9

type link struct {
	number, status string
	gbps           float64
}

type gpuLinks struct {
	index              int
	uuid               string
	active             int
	down               int
	firstDown, slowest link
}

// nvlinkStatus reads nvidia-smi nvlink -s.
type nvlinkStatus struct {
	*evidence.Findings
	gpus    []gpuLinks
	fastest float64
}

func (s *nvlinkStatus) read(text string) bool {
	if m := nvlinkGPU.FindStringSubmatch(text); m != nil {
		if len(s.gpus) < maxDevices {
			s.gpus = append(s.gpus, gpuLinks{index: evidence.Integer(m[1]), uuid: evidence.Clip(m[2], 80)})
		}
		return true
	}
	m := nvlinkLink.FindStringSubmatch(text)
	if m == nil || len(s.gpus) == 0 {
		return false
	}
	gpu := &s.gpus[len(s.gpus)-1]
	number, hasUnit := strings.CutSuffix(m[2], " GB/s")
	speed, ok := evidence.Measurement(number)
	switch {
	case strings.Contains(strings.ToLower(m[2]), "sleep"): // An idle link saves power, and wakes for traffic.
		gpu.active++
	case hasUnit && ok && speed > 0:
		gpu.active++
		if gpu.slowest.gbps == 0 || speed < gpu.slowest.gbps {
			gpu.slowest = link{number: m[1], gbps: speed}
		}
		s.fastest = max(s.fastest, speed)
	default:
		gpu.down++
		gpu.firstDown = cmp.Or(gpu.firstDown, link{number: m[1], status: m[2]})
	}
	return true
}

func (s *nvlinkStatus) anyActive() bool {
	return slices.ContainsFunc(s.gpus, func(gpu gpuLinks) bool { return gpu.active > 0 })
}

func (s *nvlinkStatus) judge(model gpus.Model, listed int, partOf func(gpu int) cause.Part) {
	expected := model.NVLinks
	for _, gpu := range s.gpus {
		expected = max(expected, gpu.active)
		s.Lowest(metricNVLinks, float64(gpu.active))
	}
	if !s.anyActive() && (expected == 0 || model.Bridged) {
		s.Note("no NVLink link is active")
		return
	}
	if len(s.gpus) != listed {
		s.Found(cause.New(cause.EvidenceMissing, "NVLink status covers %d of %d GPUs", len(s.gpus), listed))
	}
	for i, gpu := range s.gpus {
		part := partOf(i)
		linkPart := func(l link) cause.Part {
			return cause.Part{Kind: cause.NVLink, ID: fmt.Sprintf("%d/%s", gpu.index, l.number), UUID: part.UUID, Serial: part.Serial, Address: part.Address}
		}
		switch {
		// A bridged card has links that no bridge uses, so only their number tells.
		case gpu.down > 0 && !model.Bridged:
			s.Found(cause.New(cause.NVLinkDown, "GPU %d link %s is %s (%d of its %d NVLink links are active)",
				gpu.index, gpu.firstDown.number, gpu.firstDown.status, gpu.active, max(expected, gpu.active+gpu.down)).At(linkPart(gpu.firstDown)))
		case gpu.active < expected:
			s.Found(cause.New(cause.NVLinkDown, "GPU %d has %d active NVLink links, expected %d", gpu.index, gpu.active, expected).At(part))
		}
		if gpu.slowest.gbps == 0 {
			continue
		}
		s.Lowest(metricNVLinkSpeed, gpu.slowest.gbps)
		if gpu.slowest.gbps < slowLinkRatio*s.fastest {
			s.Found(cause.New(cause.NVLinkDown, "GPU %d has NVLink link %s at %v GB/s, while others reach %v",
				gpu.index, gpu.slowest.number, gpu.slowest.gbps, s.fastest).At(linkPart(gpu.slowest)))
		}
	}
}

package parse

import (
	"fmt"
	"strings"
)

var (
	nvlinkGPU  = pattern(`^GPU (\d{1,3}): .*\(UUID: `)
	nvlinkLink = pattern(`^Link (\d{1,3}): (.*)`)
)

// slowLinkRatio tolerates the rounding between links and catches one that trained at a lower rate.
const slowLinkRatio = 0.9

type gpuLinks struct {
	index  int
	active int
}

// nvlinkStatus reads nvidia-smi nvlink -s.
type nvlinkStatus struct {
	*findings
	gpus             []gpuLinks
	slowest, fastest float64
	slowestGPU       int
	down             int
	firstDown        string
}

func (s *nvlinkStatus) read(text string) bool {
	if m := nvlinkGPU().FindStringSubmatch(text); m != nil {
		if len(s.gpus) < maxDevices {
			s.gpus = append(s.gpus, gpuLinks{index: integer(m[1])})
		}
		return true
	}
	m := nvlinkLink().FindStringSubmatch(text)
	if m == nil || len(s.gpus) == 0 {
		return false
	}
	gpu := &s.gpus[len(s.gpus)-1]
	number, hasUnit := strings.CutSuffix(m[2], " GB/s")
	speed, ok := measurement(number)
	if !hasUnit || !ok || speed == 0 {
		s.down++
		if s.down == 1 {
			s.firstDown = fmt.Sprintf("GPU %d link %s is %s", gpu.index, m[1], m[2])
		}
		return true
	}
	gpu.active++
	if s.slowest == 0 || speed < s.slowest {
		s.slowest, s.slowestGPU = speed, gpu.index
	}
	s.fastest = max(s.fastest, speed)
	return true
}

func (s *nvlinkStatus) judge(gpus int, model gpuModel) {
	expected := model.nvlinks
	for _, gpu := range s.gpus {
		expected = max(expected, gpu.active)
		s.lowest(metricNVLinks, float64(gpu.active))
	}
	if expected == 0 {
		s.note("no NVLink link is active, and this GPU model is not known to need any")
		return
	}
	if len(s.gpus) != gpus {
		s.problem("NVLink status covers %d of %d GPUs", len(s.gpus), gpus)
	}
	if s.down > 0 {
		s.problem("%s (%d NVLink links are down in all)", s.firstDown, s.down)
	}
	for _, gpu := range s.gpus {
		if gpu.active < expected {
			s.problem("GPU %d has %d active NVLink links, expected %d", gpu.index, gpu.active, expected)
		}
	}
	if s.slowest > 0 {
		s.metric(metricNVLinkSpeed, s.slowest)
	}
	if s.slowest < slowLinkRatio*s.fastest {
		s.problem("GPU %d has an NVLink link at %v GB/s, while others reach %v", s.slowestGPU, s.slowest, s.fastest)
	}
}

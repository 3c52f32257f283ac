package nccl

import (
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

var (
	ncclFailure = regexp.MustCompile(`(?:([\w.-]+): )?(Test (?:(?:NCCL|CUDA) failure|timeout).*)`)
	// ncclTrace follows a failure, and may be the only line to say where it was.
	ncclTrace    = regexp.MustCompile(`^\.\. ([\w.-]+) pid \d+: Test failure`)
	ncclGPUCount = regexp.MustCompile(`Invalid number of GPUs: (\d{1,6}) requested but only (\d{1,6}) `)
)

// ncclFailures reads how nccl-tests ends when it cannot go on.
type ncclFailures struct {
	// first leaves the host out, since a victim prints the same line as the culprit.
	first string
	// explained holds the hosts whose trace belongs to a failure that named them.
	explained map[string]bool
	// shortages wait for a trace to say whose they are; placed of them have had one.
	shortages []gpuShortage
	placed    int
}

type gpuShortage struct {
	host             string
	requested, found int
}

// read reports whether the line was about a failure.
func (n *ncclFailures) read(text string) bool {
	if !strings.Contains(text, "Test ") && !strings.Contains(text, "Invalid number") {
		return false
	}
	if m := ncclFailure.FindStringSubmatch(text); m != nil {
		if n.first == "" {
			n.first, n.explained = m[2], map[string]bool{}
		}
		if len(n.explained) < maxHosts {
			n.explained[evidence.Captured(m[:2])] = true
		}
	} else if m := ncclGPUCount.FindStringSubmatch(text); m != nil {
		if len(n.shortages) < maxHosts {
			n.shortages = append(n.shortages, gpuShortage{requested: evidence.Integer(m[1]), found: evidence.Integer(m[2])})
		}
	} else if m := ncclTrace.FindStringSubmatch(text); m == nil {
		return false
	} else if n.placed < len(n.shortages) && !n.explained[evidence.Captured(m)] {
		n.shortages[n.placed].host = evidence.Captured(m[:2])
		n.placed++
	}
	return true
}

func (n *ncclFailures) judge(f *evidence.Findings, want evidence.Want) {
	if n.first != "" {
		f.Fail(cause.ToolFailed, "%s", n.first)
	}
	var causes cause.List
	for _, s := range n.shortages {
		switch {
		case want.GPUsPerNode > 0 && s.found >= want.GPUsPerNode:
			causes = causes.With(cause.New(cause.NotStarted, "the command asks for %d GPUs on a node, and the check has %d", s.requested, s.found))
		case s.host != "":
			causes = causes.With(cause.New(cause.GPUMissing, "%s has %d GPUs of %d", s.host, s.found, s.requested).On(s.host))
		case n.placed == 0:
			causes = causes.With(cause.New(cause.GPUMissing, "a node has %d GPUs of %d", s.found, s.requested))
		}
	}
	f.ExplainWith(causes)
}

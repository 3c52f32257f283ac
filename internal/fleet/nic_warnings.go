package fleet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
)

// NICForecast says before a run what its NICs will come to. Each line is given once, after the checks that it concerns.
func (s *Survey) NICForecast(checks []plan.Step) []string {
	var lines text.Groups[string]
	for i := range checks {
		check := &checks[i]
		if check.Skip != "" {
			continue
		}
		if notice := s.NICs[check.Name].Notice; notice != "" && s.wouldStop(check) == "" {
			lines.Add(notice, check.Name)
		}
		for _, line := range slices.Concat(s.nicTrouble(check), s.nicDoubts(check)) {
			lines.Add(line, check.Name)
		}
	}
	return afterTheirSteps(lines)
}

// needsRDMA reports whether the check's widest gang must show RDMA.
func (s *Survey) needsRDMA(check *plan.Step) bool {
	span := plan.Span{Nodes: 1, Racks: 1}
	switch {
	case len(s.usable) == 0:
		return false
	case check.NodesPerJob == 1:
	case check.Scope == plan.ScopeFleet:
		span = plan.Span{Nodes: len(s.usable), Racks: len(s.Racks)}
	case check.Scope == plan.ScopeRack:
		for _, rack := range s.Racks {
			span.Nodes = max(span.Nodes, len(rack.Nodes))
		}
	}
	return check.Demands.RDMA.Expected(span, s.NICs[check.Name].Requested())
}

func (s *Survey) wouldStop(check *plan.Step) string {
	if !s.needsRDMA(check) {
		return ""
	}
	return NoNIC(check, s.NICs[check.Name]).String()
}

// nicTrouble is what would keep a check from passing.
func (s *Survey) nicTrouble(check *plan.Step) []string {
	if why := s.wouldStop(check); why != "" {
		return []string{"would stop with a set-up error: " + why}
	}
	var lacking text.Groups[string]
	for _, node := range s.usable {
		for _, c := range s.NICs[check.Name].Lacking(node) {
			lacking.Add(c.Detail, node.Name)
		}
	}
	var lines []string
	for detail, nodes := range lacking.All() {
		lines = append(lines, fmt.Sprintf("would fail on %s: %s", text.Some(nodes, namesShown), detail))
	}
	return lines
}

var tellsOfEthernet = regexp.MustCompile(`(?i)roce|[/_.-]eth`)

// nicDoubts is for a pod that gets its NICs' devices but not their interfaces. A Node shows no link layer, so names must tell.
func (s *Survey) nicDoubts(check *plan.Step) []string {
	names, w := s.NICs[check.Name].Resources(), &check.Workload
	format, _ := formats.Describe(check.Parser)
	if len(names) == 0 || w.HostNetwork || w.AttachesNetworks() || (format.Routes == nil && !format.Drives(w.Command)) || !s.needsRDMA(check) {
		return nil
	}
	_, roce := w.Env["NCCL_IB_GID_INDEX"]
	switch shared, all := strings.HasPrefix(string(names[0]), "rdma/"), listed(names); {
	case !shared && len(names) > 1:
		return []string{"the SR-IOV resources " + all + " usually need a network attachment each; list them in nicNetwork"}
	case shared && (roce || tellsOfEthernet.MatchString(all)):
		return []string{"RoCE through " + all + " cannot connect unless the pod has the adapters' interfaces; set nicNetwork or hostNetwork"}
	}
	return nil
}

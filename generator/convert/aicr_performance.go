package convert

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/yamltree"
)

var lowerBound = regexp.MustCompile(`^(?:>=?\s*)?(\d{1,9}(?:\.\d{1,9})?)\s*(?:GB/s)?$`)

// floor is a check across the fleet that must reach a share of its constraint. Without one it is skipped, as in AICR.
func (r *resolved) floor(l listing, use, metric string, percent float64) check {
	out := check{At: l.at, Name: l.name, Use: use, Scope: string(plan.ScopeFleet), Settings: Settings{
		Timeout: plain(l.at, l.timeout.String()), Tolerations: tolerateAll(l.at),
	}}
	constraint := r.constraint(l, l.name)
	if constraint == nil {
		out.Skip = "the AICR recipe sets no threshold for it"
		r.messages.Noticef(l.at, "this is skipped, as in AICR, since no constraint of its name gives a threshold")
		return out
	}
	value := constraint.At("value")
	bound := lowerBound.FindStringSubmatch(strings.TrimSpace(value.Text))
	if bound == nil || cmp.Or(textOf(constraint.Get("unit")), "GB/s") != "GB/s" && metric == "busBandwidthGBps" {
		r.messages.Errorf(value, "expected a lower bound such as \">= 300\", in GB/s for a bandwidth")
		return out
	}
	threshold, _ := strconv.ParseFloat(bound[1], 64) // the pattern admits only numbers
	rule := metric + " >= " + strconv.FormatFloat(threshold*percent/100, 'g', 12, 64)
	out.Expect = []*yamltree.Node{text(value, rule)}
	r.messages.Noticef(value, "this becomes %s, %g%% of the threshold, in one job across all GPU nodes; with fewer than two it is red, where AICR skips", rule, percent)
	r.noteOthers(constraint, "a missed threshold always fails, and these are left out", "name", "value", "unit")
	return out
}

func (r *resolved) allReduce(l listing) {
	out := r.floor(l, "nccl-all-reduce", "busBandwidthGBps", 90) // AICR's tolerance
	switch {
	case strings.HasSuffix(l.name, "-net"):
		out.MNNVL, out.RDMA, out.Env = plain(l.at, "false"), true, mapping(l.at, "NCCL_NVLS_ENABLE", "0")
	case strings.HasSuffix(l.name, "-nvls"):
		out.MNNVL, out.Env = plain(l.at, "true"), mapping(l.at, "NCCL_NVLS_ENABLE", "1")
		r.messages.Noticef(l.at, "NVLS is forced on and judged by bandwidth, not by its line in the log; in a fleet of several racks, change the scope to rack")
	}
	r.follow(out)
}

func (r *resolved) goodput(l listing) {
	r.messages.Noticef(l.at, "this trains nemotron5-8b without CRE, and its goodput covers one attempt")
	r.follow(r.floor(l, "nemotron5-8b", "goodputRatio", 100))
}

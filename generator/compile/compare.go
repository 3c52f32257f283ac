package compile

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/evidence/metrics"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// resolveCompare follows the witness.
func (c *compiler) resolveCompare(s *step, declared map[string]recipe.Better) {
	format, known := formats.Describe(s.Parser)
	s.OwnMetrics = format.Open
	if len(declared) == 0 || s.Parser != "" && !known {
		return
	}
	var offered []string
	for _, metric := range witness.With(format).Metrics {
		offered = append(offered, metric.Name)
	}
	s.Compare = map[string]plan.Better{}
	for _, field := range s.at.At("compare").Fields {
		name, better := field.Key, plan.Better(declared[field.Key])
		s.Compare[name] = better
		switch parsed := slices.ContainsFunc(format.Metrics, func(m evidence.Metric) bool { return m.Name == name }); {
		case better == plan.Lower && slices.Contains(format.Compared(), name):
			c.messages.Errorf(field.Value, "%s is a speed, of which higher is better; it is compared already, so remove it", name)
		case format.Open && !metrics.IsName(name):
			c.messages.KeyErrorf(field, "%.60q cannot be a metric: a name has up to 48 letters, digits and _, does not start with a digit, and is not nodes", name)
		case parsed || format.Open:
		case !witness.Gives(name) && s.Parser == "":
			c.messages.KeyErrorf(field, "%.60q is no metric of the witness%s; for other metrics, set parser to one of %s", name, yamltree.DidYouMean(name, offered), strings.Join(formats.Names(), ", "))
		case !witness.Gives(name):
			c.messages.KeyErrorf(field, "%s", yamltree.Unknown("metric", name, offered))
		case s.Skip != "":
		case s.GPUsPerNode == 0:
			c.messages.KeyErrorf(field, "%s is a metric of the witness, which watches only checks that hold GPUs, and %s holds none", name, s.Name)
		case s.Witness == nil:
			c.messages.KeyErrorf(field, "%s is a metric of the witness, which is off for %s; set witness: true, or do not compare it", name, s.Name)
		case name == witness.MetricXids && !s.Witness.KernelLog:
			c.messages.KeyErrorf(field, withoutKernelLog, name, s.Name, "do not compare it")
		}
	}
}

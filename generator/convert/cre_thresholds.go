package convert

import (
	"maps"
	"regexp"
	"slices"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// parserOf names the parser that measures each of CRE's metrics.
var parserOf = map[string]string{
	"busBandwidthGBps": "nccl", "algBandwidthGBps": "nccl",
	"goodputRatio": "megatron", "avgTFLOPsPerGPU": "megatron", "avgStepTimeSec": "megatron",
}

var thresholdValue = regexp.MustCompile(`\bvalue\b`)

// threshold rewrites a rule on `value` as one on its metric. It returns nil after an error.
func (c *converter) threshold(field yamltree.Field) *yamltree.Node {
	switch {
	case parserOf[field.Key] == "":
		c.messages.KeyErrorf(field, "%s", yamltree.Unknown("metric", field.Key, slices.Sorted(maps.Keys(parserOf))))
		return nil
	case !thresholdValue.MatchString(field.Value.Text):
		c.messages.Errorf(field.Value, "expected a condition on value, such as \"value >= 900\"")
		return nil
	case parserOf[field.Key] == "nccl":
		c.messages.Noticef(field.Value, "this is judged on the worst row at the largest message size, where CRE takes the best mean of any size")
	case field.Key == "goodputRatio":
		c.messages.Noticef(field.Value, "goodput covers one attempt here, from its first iteration to its last")
	}
	return text(field.Value, thresholdValue.ReplaceAllLiteralString(field.Value.Text, field.Key))
}

func (c *converter) thresholds(at *yamltree.Node) []yamltree.Field {
	read[map[string]string](c, at)
	return at.Entries()
}

// profileParsers names the parser for each of CRE's own log profiles.
var profileParsers = map[string]string{"nccl-bandwidth": "nccl", "nccl-loopback": "nccl", "megatron-training": "megatron", "megatron-bridge": "megatron"}

// measurements chooses the one parser that a check has: that of its thresholds, or else the first.
func (c *converter) measurements(out *Settings, spec workloadRunSpec) {
	rules := c.thresholds(spec.Thresholds)
	for _, at := range []*yamltree.Node{spec.Bandwidth, spec.Goodput} {
		if at == nil {
			continue
		}
		measurement := read[struct {
			Profile        string         `json:"logProfileRef"`
			SampleInterval *yamltree.Node `json:"sampleInterval"`
			TestType       *yamltree.Node `json:"testType"`
		}](c, at)
		c.note(measurement.SampleInterval, "this is not needed: every line is parsed as it is written")
		c.note(measurement.TestType, "this is left out: results go by the name of the check")
		switch parser := profileParsers[measurement.Profile]; {
		case parser == "":
			c.messages.Noticef(at.At("logProfileRef"), "only CRE's own log profiles can be read, so nothing is measured by this one")
		case out.Parser != "" || len(rules) > 0 && parserOf[rules[0].Key] != parser:
			c.messages.Noticef(at, "a check has one parser, which follows its thresholds, so this is not measured")
		default:
			out.Parser = parser
			c.messages.Noticef(at, "the %s parser also fails the check on a log that is incomplete or shows wrong results", parser)
		}
	}
	for _, field := range rules {
		rule := c.threshold(field)
		if rule != nil && parserOf[field.Key] != out.Parser {
			c.messages.KeyErrorf(field, "nothing measures %s; it needs a measurement with one of CRE's own log profiles, and a check judges bandwidth or training, not both", field.Key)
		}
		out.Expect = append(out.Expect, rule)
	}
}

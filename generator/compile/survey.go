package compile

import (
	"slices"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/text"
)

// survey runs discovery's own code on the nodes given. The template takes nothing from it, since every run looks again.
func (c *compiler) survey(result *Result) {
	if c.options.Nodes == nil || !result.Stages().Discover {
		return
	}
	outline, at := result.Outline, c.specNode.At("target")
	if len(outline.Target.Nodes) == 0 {
		outline.Target.Partners = 0 // the trays are named when the run is submitted
	}
	survey, err := fleet.Take(c.options.Nodes, outline, fleet.Narrowing{})
	switch {
	case err != nil && len(result.Setup) > 0:
		c.messages.Noticef(at, "unless setup adds the nodes, %v", err)
		return
	case err != nil:
		c.messages.Errorf(at, "%v", err)
		return
	}
	result.Survey = survey
	for _, notice := range slices.Concat(survey.Problems, survey.Notices) {
		c.messages.Noticef(at, "%s", notice)
	}
	if untested := slices.Concat(survey.Failed, survey.LeftOut); len(untested) > 0 {
		c.messages.Noticef(at, "%d of %s would not be tested, such as %s (%s); `seatrial plan` lists them",
			len(untested), text.Count(survey.Targeted, "node"), untested[0].Node, untested[0].Reason)
	}
	for _, notice := range survey.NICForecast(result.Checks) {
		c.messages.Noticef(c.specNode.At("checks"), "%s", notice)
	}
}

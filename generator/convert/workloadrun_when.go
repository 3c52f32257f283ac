package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// always is the condition of a fragment that needs no `when`.
const always = "true"

// conditionFacts matches quoted text too, so that no word inside it is renamed.
var conditionFacts = regexp.MustCompile(`'[^']*'|"[^"]*"|\w+`)

// condition writes `when` in CEL, on a fragment's facts. The compiler refuses a fact that it lacks, such as domainCount.
func (c *converter) condition(when *yamltree.Node) string {
	c.only(when, "platform", "gpuArchitecture", "workloadKind", "expression")
	terms := slices.Concat(c.matcherTerms("platform", when.Get("platform")), c.matcherTerms("gpu", when.Get("gpuArchitecture")))
	if cmp.Or(read[string](c, when.Get("workloadKind")), "TrainJob") != "TrainJob" {
		terms = append(terms, "false")
	}
	if expression := read[string](c, when.Get("expression")); expression != "" {
		renamed := map[string]string{"gpuArchitecture": "gpu", "workloadKind": `"TrainJob"`}
		terms = append(terms, "("+conditionFacts.ReplaceAllStringFunc(expression, func(word string) string { return cmp.Or(renamed[word], word) })+")")
	}
	return cmp.Or(strings.Join(terms, " && "), always)
}

func (c *converter) matcherTerms(fact string, at *yamltree.Node) (terms []string) {
	matcher := read[struct {
		Equals string   `json:"equals"`
		In     []string `json:"in"`
		NotIn  []string `json:"notIn"`
	}](c, at)
	if matcher.Equals != "" {
		terms = append(terms, fmt.Sprintf("%s == %q", fact, matcher.Equals))
	}
	if len(matcher.In) > 0 {
		terms = append(terms, fmt.Sprintf("%s in %s", fact, celList(matcher.In)))
	}
	if len(matcher.NotIn) > 0 {
		terms = append(terms, fmt.Sprintf("!(%s in %s)", fact, celList(matcher.NotIn)))
	}
	return terms
}

func celList(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = strconv.Quote(value)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

package fragment

import (
	"cmp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/text"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// When holds if all its matchers do.
type When struct {
	Platform   Matcher[recipe.Platform] `json:"platform"`
	GPU        Matcher[gpus.Type]       `json:"gpu"`
	Fabric     Matcher[recipe.Fabric]   `json:"fabric"`
	Family     Matcher[string]          `json:"family"`
	Check      Matcher[string]          `json:"check"` // the catalog's name for it
	Launcher   Matcher[recipe.Launcher] `json:"launcher"`
	Scope      Matcher[recipe.Scope]    `json:"scope"`
	Expression Expression               `json:"expression"`
}

// Subject is what a fragment is matched against. Family and Check are empty for a user's own check.
type Subject struct {
	Platform recipe.Platform
	GPU      gpus.Type
	Fabric   recipe.Fabric
	Family   string
	Check    string
	Launcher recipe.Launcher
	Scope    recipe.Scope
}

// Matcher tests one fact. An empty one matches anything.
type Matcher[T ~string] struct {
	Equals T   `json:"equals"`
	In     []T `json:"in"`
	NotIn  []T `json:"notIn"`
}

// DecodeShorthand reads a lone value as equals.
func (m *Matcher[T]) DecodeShorthand(text string) error {
	if word, ok := any(&m.Equals).(interface{ DecodeScalar(string) error }); ok {
		return word.DecodeScalar(text)
	}
	m.Equals = T(text)
	return nil
}

// Names reports whether the matcher asks for this very value.
func (m Matcher[T]) Names(value T) bool { return m.Equals == value || slices.Contains(m.In, value) }

// Allows reports whether the matcher lets a value through.
func (m Matcher[T]) Allows(value T) bool { return m.test("", value).Holds }

// Empty reports whether the matcher tests nothing.
func (m Matcher[T]) Empty() bool { return m.Equals == "" && m.In == nil && m.NotIn == nil }

func (m Matcher[T]) test(fact string, value T) Match {
	if m.Empty() {
		return Match{Holds: true}
	}
	is := fact + " is " + cmp.Or(string(value), "unset")
	switch {
	case m.Equals != "" && m.Equals != value:
		return Match{Why: is + ", not " + string(m.Equals)}
	case m.In != nil && !slices.Contains(m.In, value):
		return Match{Why: is + ", not " + strings.Join(text.Strings(m.In...), " or ")}
	case slices.Contains(m.NotIn, value):
		return Match{Why: is + ", which is excluded"}
	}
	return Match{Holds: true, Why: is}
}

func (w When) match(s Subject) (Match, error) {
	var reasons []string
	for _, part := range []Match{
		w.Platform.test("platform", s.Platform), w.GPU.test("gpu", s.GPU), w.Fabric.test("fabric", s.Fabric), w.Family.test("family", s.Family),
		w.Check.test("check", s.Check), w.Launcher.test("launcher", s.Launcher), w.Scope.test("scope", s.Scope),
	} {
		if !part.Holds {
			return part, nil
		}
		if part.Why != "" {
			reasons = append(reasons, part.Why)
		}
	}
	if w.Expression.program != nil {
		part, err := w.Expression.test(s)
		if !part.Holds {
			return part, err
		}
		reasons = append(reasons, part.Why)
	}
	return Match{Holds: true, Why: cmp.Or(strings.Join(reasons, ", "), "it has no condition")}, nil
}

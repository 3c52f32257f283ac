package param

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Allows reports whether a value meets the constraint. An error says why that cannot be told.
func (c Constraint) Allows(actual string) (bool, error) {
	groups, doubt := alternatives(c.Value)
	for _, terms := range groups {
		holds, err := allHold(terms, actual)
		if holds {
			return true, nil
		}
		doubt = cmp.Or(doubt, err)
	}
	return false, doubt
}

func allHold(terms []term, actual string) (bool, error) {
	for _, t := range terms {
		if holds, err := t.holds(actual); !holds {
			return false, err
		}
	}
	return true, nil
}

type term struct{ operator, operand string }

var termPattern = regexp.MustCompile(`^(>=|<=|==|!=|>|<|=)?\s*([\w][\w.+-]*)(?:$|\s+([<>=!].*))`)

// alternatives splits "a b || c" into groups, of which one must hold in full.
func alternatives(expression string) ([][]term, error) {
	var groups [][]term
	for group := range strings.SplitSeq(expression, "||") {
		var terms []term
		for rest := strings.TrimSpace(group); rest != "" || terms == nil; {
			m := termPattern.FindStringSubmatch(rest)
			if m == nil {
				return nil, fmt.Errorf(`expected a condition such as ubuntu, ">= 1.32", ">= 1.32 < 1.35" or "22.04 || 24.04", found %.60q`, expression)
			}
			if _, err := parseVersion(m[2]); err != nil && strings.ContainsAny(m[1], "<>") {
				return nil, fmt.Errorf("%s compares versions, and %w", m[1], err)
			}
			terms, rest = append(terms, term{m[1], m[2]}), m[3]
		}
		groups = append(groups, terms)
	}
	return groups, nil
}

// holds is false along with any error.
func (t term) holds(actual string) (bool, error) {
	switch t.operator {
	case "":
		return actual == t.operand, nil
	case "=", "==":
		return t.equals(actual)
	case "!=":
		same, err := t.equals(actual)
		return err == nil && !same, err
	}
	order, err := t.compare(actual)
	switch {
	case err != nil:
		return false, err
	case order < 0:
		return strings.HasPrefix(t.operator, "<"), nil
	case order > 0:
		return strings.HasPrefix(t.operator, ">"), nil
	}
	return strings.HasSuffix(t.operator, "="), nil
}

// equals compares versions if the operand is one with a dot, and otherwise text.
func (t term) equals(actual string) (bool, error) {
	want, err := parseVersion(t.operand)
	if isDottedVersion := err == nil && strings.Contains(t.operand, "."); !isDottedVersion {
		return actual == t.operand, nil
	}
	have, err := parseVersion(actual)
	if err != nil {
		return false, err
	}
	return have.numbers == want.numbers && (want.build < 0 || have.build == want.build), nil
}

// compare orders a value against the operand, by as many numbers as the operand gives.
func (t term) compare(actual string) (int, error) {
	want, _ := parseVersion(t.operand) // alternatives has refused any other
	have, err := parseVersion(actual)
	if err != nil {
		return 0, err
	}
	shared := min(have.precision, want.precision)
	if order := slices.Compare(have.numbers[:shared], want.numbers[:shared]); order != 0 {
		return order, nil
	}
	switch {
	case have.precision < want.precision, want.build >= 0 && have.build < 0:
		return 0, errors.New("it is less precise than " + t.operand)
	case want.build >= 0:
		return cmp.Compare(have.build, want.build), nil
	}
	return 0, nil
}

type version struct {
	numbers   [3]int
	precision int
	// build is the number that starts the suffix, as in 6.8.0-1024-aws or 1.33.1-gke.200, or -1.
	build int
}

var versionPattern = regexp.MustCompile(`^v?(\d{1,9}(?:\.\d{1,9}){0,2})(?:-(?:gke\.)?(\d{1,9})(?:[.+_-].*)?|[-+].*)?$`)

func parseVersion(text string) (version, error) {
	m := versionPattern.FindStringSubmatch(text)
	if m == nil {
		return version{}, fmt.Errorf("%.60q is not a version such as 1.32 or v25.3.4", text)
	}
	v := version{build: -1}
	for digits := range strings.SplitSeq(m[1], ".") {
		v.numbers[v.precision], _ = strconv.Atoi(digits)
		v.precision++
	}
	if m[2] != "" {
		v.build, _ = strconv.Atoi(m[2])
	}
	return v, nil
}

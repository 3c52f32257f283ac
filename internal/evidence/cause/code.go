package cause

import (
	"cmp"
	"maps"
	"slices"
)

// Code is the stable name of a kind of cause. Users alert on it, so a released code is never renamed.
type Code string

// Row is what a code stands for. The manual's table of causes is made from the rows.
type Row struct {
	Code    Code
	Blame   Blame
	Action  Action
	Meaning string
	// Remedy is an order to the operator, in lower case, as it follows "Do:" in a report.
	Remedy string
}

var rows = map[Code]Row{}

func define(code Code, blame Blame, action Action, meaning, remedy string) Code {
	if _, taken := rows[code]; taken {
		panic("two causes have the code " + code)
	}
	rows[code] = Row{code, blame, action, meaning, remedy}
	return code
}

// Row looks a code up. One that a later release stored is of unknown blame.
func (c Code) Row() Row {
	return cmp.Or(rows[c], Row{Code: c, Blame: Unknown, Action: Investigate})
}

// Rows lists every code in alphabetical order.
func Rows() []Row {
	return slices.SortedFunc(maps.Values(rows), func(a, b Row) int { return cmp.Compare(a.Code, b.Code) })
}

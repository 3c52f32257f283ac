// Package counters judges the error counters of NVLink, RDMA ports and PCIe by their increase.
//
// It reads sysfs itself. prometheus/procfs reads every counter of every port of a device, each a firmware command,
// and finds AER counts only through network interfaces, which neither a GPU nor a pod's NIC has.
package counters

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/witness"
)

// weight is what it means when a counter exceeds its limit.
type weight int

const (
	fails weight = iota
	warns
	// ofPeer is about the other end, and blames no part of this node.
	ofPeer
)

// rule is one counter, under the name that its source gives it.
type rule struct {
	name string
	// one and many name what it counts. Many is needed only if it takes more than an s.
	one, many string
	weight    weight
	limit     witness.Limit
	// full is the value at which it sticks, if there is one.
	full uint64
	// ofLoad means that congestion raises it on sound hardware, so that it is left out of the metric.
	ofLoad bool
}

// tally holds those of one part's counters that have been read.
type tally struct {
	rules    []rule
	counters map[string]*witness.Counter
}

func newTally(rules []rule) *tally { return &tally{rules, map[string]*witness.Counter{}} }

func (t *tally) take(name string, count uint64, at time.Time) {
	if t.counters[name] == nil {
		t.counters[name] = &witness.Counter{Limit: t.rules[slices.IndexFunc(t.rules, func(r rule) bool { return r.name == name })].limit}
	}
	t.counters[name].Take(count, at)
}

// counter is blank if it was never read.
func (t *tally) counter(name string) *witness.Counter {
	return cmp.Or(t.counters[name], &witness.Counter{})
}

func (t *tally) rise(name string) uint64  { return t.counter(name).Rise }
func (t *tally) first(name string) uint64 { return t.counter(name).First }

func (t *tally) errors() (sum uint64) {
	for _, r := range t.rules {
		if !r.ofLoad {
			sum += t.rise(r.name)
		}
	}
	return sum
}

// exceeded tells of the counters of one weight that are over their limits.
func (t *tally) exceeded(w weight, except ...string) string {
	return t.tell(func(r rule, c *witness.Counter) bool {
		return r.weight == w && c.Exceeded && !slices.Contains(except, r.name)
	})
}

func (t *tally) tell(test func(rule, *witness.Counter) bool) string {
	var told []string
	for _, r := range t.rules {
		if c := t.counter(r.name); test(r, c) {
			told = append(told, c.Tell(r.one, cmp.Or(r.many, r.one+"s")))
		}
	}
	return strings.Join(told, ", ")
}

// values lists the counters that are not zero.
func (t *tally) values() (values []string) {
	for _, r := range t.rules {
		if count := t.counter(r.name).Last; count > 0 {
			values = append(values, fmt.Sprintf("%s %d", filepath.Base(r.name), count))
		}
	}
	return values
}

func (t *tally) line() string { return cmp.Or(strings.Join(t.values(), ", "), "no errors") }

// attribute reads a sysfs file that may be absent.
func attribute(path ...string) string {
	content, _ := os.ReadFile(filepath.Join(path...))
	return strings.TrimSpace(string(content))
}

// target is the last name of a link's target, and empty if there is no link.
func target(path ...string) string {
	link, err := os.Readlink(filepath.Join(path...))
	if err != nil {
		return ""
	}
	return filepath.Base(link)
}

package convert

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// category is one item of a Certification, and the check that it becomes.
type category struct {
	*converter
	check
	own, shared *yamltree.Node
	// used holds the options that some category has asked for, so that the others can be named.
	used map[*yamltree.Node]bool
}

// option follows CRE: a category's value replaces the spec's whole, and an empty one is unset.
func (k *category) option(name string) *yamltree.Node {
	value := cmp.Or(given(k.own.Get(name)), given(k.shared.Get(name)))
	k.used[value] = true
	return value
}

// both is for the two options that merge by key.
func (k *category) both(name string) (shared, own *yamltree.Node) {
	shared, own = k.shared.Get(name), k.own.Get(name)
	k.used[shared], k.used[own] = true, true
	return shared, own
}

func (k *category) common(scheduler *yamltree.Node) {
	k.Image, k.ImagePullSecrets, k.GPUsPerNode = k.option("image"), k.option("imagePullSecrets"), k.option("gpusPerNode")
	k.Timeout, k.Repeat = k.option("timeoutPerJob"), k.option("repeatCount")
	if textOf(k.GPUsPerNode) == "0" {
		k.messages.Errorf(k.GPUsPerNode, "expected at least 1")
	}
	k.placement(k.option("placement"))
	shared, own := k.both("env")
	k.Env = merged(k.env(shared), k.env(own))
	shared, own = k.both("workloadMetadata")
	k.queue(&k.Settings, scheduler, shared, own)
	k.note(k.option("measurementTimeout"), "this is not needed: output is parsed as it is written, and a missing metric fails at once")
}

// add names the check, and follows an isolating one with its test between racks.
func (k *category) add() {
	if oneJob := k.Scope == string(plan.ScopeFleet) && k.NodesPerJob == nil; !oneJob {
		k.MaxConcurrent = k.limit(k.option("maxConcurrent"))
	}
	base := k.name()
	for n := 2; slices.ContainsFunc(k.out.Spec.Checks, func(other check) bool { return other.name() == k.name() }); n++ {
		k.Name = fmt.Sprintf("%s-%d", base, n)
	}
	k.addCheck(k.check)
	if k.Isolate {
		across := k.check
		across.Name, across.Scope, across.Expect, across.MaxConcurrent = k.name()+"-fleet", string(plan.ScopeFleet), nil, nil
		k.addCheck(across)
	}
}

// expect carries over the thresholds that a parser measures.
func (k *category) expect(parser string) {
	at := k.option("thresholds")
	for _, field := range k.thresholds(at) {
		switch measuredBy := parserOf[field.Key]; {
		case measuredBy == parser || measuredBy == "":
			k.used[field.Value] = true
			k.Expect = append(k.Expect, k.threshold(field))
		case at == k.own.Get("thresholds"):
			k.messages.KeyErrorf(field, "%s does not measure %s; remove it", k.Use, field.Key)
		default:
			k.messages.Noticef(field.Value, "%s does not measure %s, so this does not apply to it", k.Use, field.Key)
		}
	}
}

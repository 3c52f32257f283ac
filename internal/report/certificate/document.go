package certificate

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/expect"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/text"
)

func (j *join) document() *Document {
	d := &Document{
		Format: Format, Kind: KindRefusal, Acceptance: j.acceptance.Name, acceptance: *j.acceptance.Header,
		Tally: Tally{Racks: len(j.racks), Trays: len(j.trays) + max(0, j.missing()), Lacking: max(0, j.missing())}, Gaps: j.gaps(),
	}
	for _, r := range j.runs {
		listed := Run{ID: r.ID, Namespace: r.Namespace, Parameters: r.Parameters, Started: r.Started, Verdict: r.decision.Verdict}
		if !r.unfinished() {
			listed.Finished = endOf(r.stored)
		}
		if d.Runs = append(d.Runs, listed); listed.Finished.After(d.AsOf) {
			d.AsOf = listed.Finished
		}
	}
	for _, t := range j.trays {
		d.Tally.Lacking += min(1, len(t.gaps))
	}
	if len(d.Gaps)+d.Tally.Lacking > 0 {
		d.Commands = j.commands()
		return d
	}
	d.Kind, d.Certified = KindCertificate, true
	_, d.measures = j.counted()
	named := metricsOfRules{}
	d.Cluster = j.outcomeOf(j.cluster, named)
	for _, t := range j.trays {
		d.Trays = append(d.Trays, j.sheetOf(t, named))
	}
	d.Recipe = j.recipe()
	d.NotTested = j.notTested(d)
	return d
}

func (j *join) recipe() Recipe {
	recipe, terms := Recipe{Name: j.acceptance.Recipe, Platform: j.outline.Hardware.Platform, GPU: j.outline.Hardware.GPU}, maps.Clone(j.terms)
	// The acceptance run has none for a check that it did not reach.
	for _, t := range j.everyTray() {
		for _, o := range t.passes {
			if _, reached := j.terms[o.finding.Step]; !reached {
				terms[o.finding.Step] = cmp.Or(terms[o.finding.Step], o.attempt().Terms)
			}
		}
	}
	for _, check := range j.outline.Checks {
		depth := maps.Clone(check.Rigor.Depth)
		for _, inTerms := range []string{plan.DepthRepeat, plan.DepthDuration, plan.DepthWitness, plan.DepthKernelLog} {
			delete(depth, inTerms)
		}
		recipe.Checks = append(recipe.Checks, Check{check.Name, check.Scope, check.Skip, check.NodesPerJob, depth, terms[check.Name]})
	}
	return recipe
}

func (j *join) sheetOf(t *tray, named metricsOfRules) Tray {
	sheet := Tray{Node: t.Node, Rack: t.rack, Machine: t.Machine, Parts: t.Parts, Facts: t.Facts, Outcome: j.outcomeOf(t, named), Replaced: t.allSwaps()}
	seconds := 0
	for _, pass := range sheet.Checks {
		if check, _ := j.outline.Check(pass.Check); check.GPUsPerNode > 0 {
			seconds += pass.LoadSeconds
		}
	}
	sheet.LoadHours = math.Floor(float64(seconds)/36) / 100
	return sheet
}

func (t *tray) allSwaps() []record.Swap {
	if t == nil {
		return nil
	}
	return slices.Concat(t.before.allSwaps(), t.swaps)
}

func (j *join) outcomeOf(t *tray, named metricsOfRules) Outcome {
	outcome := Outcome{Failures: t.failures()}
	for _, o := range t.passes {
		f := o.finding
		pass := Pass{
			Check: f.Step, Run: o.run.Name, Started: o.at(), GangNodes: len(f.Members()), LoadSeconds: f.LoadSeconds,
			ImageID: f.Images.On(o.Name), Values: j.valuesOf(o, named), Notes: f.Notes, Unread: o.unread(), OtherFirmware: otherFirmware(o.Tray, t.Parts),
		}
		if f.Verdict == results.Skipped {
			pass.Skipped = cmp.Or(f.Reason, string(f.Verdict))
		}
		outcome.Checks = append(outcome.Checks, pass)
	}
	return outcome
}

// otherFirmware holds if anything that was read then has another version now.
func otherFirmware(then, now witness.Tray) bool {
	differs := func(a, b string) bool { return a != "" && b != "" && a != b }
	return differs(then.Driver, now.Driver) || slices.ContainsFunc(then.GPUs, func(old witness.GPU) bool {
		return slices.ContainsFunc(now.GPUs, func(gpu witness.GPU) bool { return gpu.UUID == old.UUID && differs(gpu.VBIOS, old.VBIOS) })
	}) || slices.ContainsFunc(then.NICs, func(old witness.NIC) bool {
		return slices.ContainsFunc(now.NICs, func(nic witness.NIC) bool { return nic.Name == old.Name && differs(nic.Firmware, old.Firmware) })
	})
}

func (o outcome) unread() []witness.Unread {
	for _, seen := range o.finding.Witnessed {
		if seen.Node == o.Name {
			return seen.Unread
		}
	}
	return nil
}

// metricsOfRules remembers the metrics that each rule names, since compiling one is slow.
type metricsOfRules map[string][]string

func (named metricsOfRules) names(rule, metric string) bool {
	if _, known := named[rule]; !known {
		named[rule] = nil
		if compiled, err := expect.Compile(rule, evidence.Format{Open: true}); err == nil {
			named[rule] = compiled.Metrics()
		}
	}
	return slices.Contains(named[rule], metric)
}

func (j *join) valuesOf(o outcome, named metricsOfRules) (values []Value) {
	worst := map[string]*measure{}
	for _, m := range o.measures() {
		if other := worst[m.Metric]; other == nil || m.Better().Worse(m.Value, other.Value) != other.Value {
			worst[m.Metric] = m
		}
	}
	check, _ := j.outline.Check(o.finding.Step)
	for _, metric := range slices.Sorted(maps.Keys(o.finding.Metrics)) {
		value := Value{Metric: metric, Value: o.finding.Metrics[metric], Own: check.OwnMetrics}
		if m := worst[metric]; m != nil {
			value.Value, value.Part, value.Better, value.Peers = m.Value, m.Part, m.Better(), j.peers[m]
		}
		for _, rule := range o.finding.Limits {
			if named.names(rule, metric) {
				value.Limits = append(value.Limits, rule)
			}
		}
		values = append(values, value)
	}
	return values
}

// failures has those of the trays that were in its place too, and those that a Retry answered. It leaves out another tray's fault that stopped its gang.
func (t *tray) failures() []Failure {
	if t == nil {
		return nil
	}
	failures := t.before.failures()
	for _, o := range t.outcomes {
		f := o.finding
		failure := Failure{Check: f.Step, Run: o.run.Name, Node: o.Name, Serials: (&record.Tray{Parts: o.Tray, Facts: f.Facts}).Serials()}
		if own := f.Answered.Where(func(c cause.Cause) bool { return c.Node == o.Name || len(f.Answered.Nodes()) == 0 }); own != nil {
			earlier := failure
			earlier.Serials, earlier.Reason, earlier.Causes, earlier.Shared = "", own.String(), own, len(f.Members()) > 1 && len(own.Nodes()) == 0
			failures = append(failures, earlier)
		}
		switch charge := o.charge(); {
		case charge != nil:
			failure.Suspect, failure.Reason, failure.Causes = charge.Suspect, charge.Reason, charge.Causes
		case !f.Explained:
			failure.Shared, failure.Reason, failure.Causes = o.Name != "", o.failure(), f.Causes
		}
		if failure.Reason != "" {
			failures = append(failures, failure)
		}
	}
	return failures
}

// notTested lists what a reader might take the certificate to cover, and it does not.
func (j *join) notTested(d *Document) (lines []string) {
	scopes := map[plan.Scope]bool{}
	for _, check := range d.Recipe.Checks {
		switch summary, _ := j.outline.Check(check.Name); {
		case check.Skip != "":
			lines = append(lines, check.Name+" was skipped: "+check.Skip)
			continue
		case check.Terms != nil && check.Witness == nil && summary.GPUsPerNode > 0:
			lines = append(lines, check.Name+" ran without the witness, so no Xid or error counter was read")
		}
		scopes[check.Scope] = true
	}
	if !scopes[plan.ScopeRack] && !scopes[plan.ScopeFleet] {
		lines = append(lines, "the links between trays: the recipe has no rack or fleet check")
	} else if !scopes[plan.ScopeFleet] || len(j.racks) == 1 {
		lines = append(lines, "the links between racks: no check crossed a rack")
	}
	for _, r := range j.runs {
		if r.stored.Survey != nil && !slices.ContainsFunc(r.stored.Attempts, func(a results.Attempt) bool { return a.Terms != nil }) && len(r.stored.Attempts) > 0 {
			lines = append(lines, "run "+r.Name+" is of an earlier release, which recorded no settings, limits or image digests")
		}
	}
	for _, pass := range d.Cluster.Checks {
		if pass.Skipped != "" {
			lines = append(lines, pass.Check+" did not apply: "+pass.Skipped)
		}
	}
	var traysOf text.Groups[string]
	for _, tray := range d.Trays {
		for _, line := range text.Distinct(tray.caveats()) {
			traysOf.Add(line, tray.Node)
		}
	}
	for line, trays := range traysOf.All() {
		if len(trays) < len(d.Trays) {
			lines = append(lines, fmt.Sprintf("on %s: %s", text.Some(trays, mostNodesInLine), line))
		} else {
			lines = append(lines, "on every tray: "+line)
		}
	}
	return append(lines, "only hosts, GPUs and NICs are identified, so a swap of a disk, cable, cartridge or switch after its test would not show")
}

func (t Tray) caveats() (lines []string) {
	if len(t.Parts.GPUs) == 0 && t.Facts[evidence.FactGPUSerials] == "" {
		lines = append(lines, "no GPU serial was read, so a swapped GPU would not show")
	}
	var checksOf text.Groups[string]
	for _, pass := range t.Checks {
		if pass.Skipped != "" {
			lines = append(lines, pass.Check+" did not apply: "+pass.Skipped)
		}
		if pass.OtherFirmware {
			checksOf.Add("the present driver and firmware are not those that passed ", pass.Check)
		}
		for _, unread := range pass.Unread {
			checksOf.Add(unread.Source+" went unread in ", pass.Check)
		}
		speeds := slices.DeleteFunc(slices.Clone(pass.Values), func(v Value) bool { return v.Better == "" })
		if len(speeds) > 0 && !slices.ContainsFunc(speeds, func(v Value) bool { return len(v.Limits) > 0 }) {
			checksOf.Add("no fixed floor was set for the speed of ", pass.Check)
		}
	}
	for words, checks := range checksOf.All() {
		lines = append(lines, words+text.Some(checks, len(checks)))
	}
	return lines
}

package record_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

// tray is a node, and what a check would find on it.
type tray struct {
	fleet.Identity
	parts  witness.Tray
	causes cause.List
	unread []witness.Unread
	speed  float64
}

func newTray(name, hardware string) *tray {
	t := &tray{Identity: fleet.Identity{Name: name, UID: "uid-" + name, Machine: "machine-" + hardware}, speed: 100}
	for i := range 4 {
		t.parts.GPUs = append(t.parts.GPUs, witness.GPU{Index: i, UUID: fmt.Sprint("GPU-", hardware, i), Serial: fmt.Sprint(hardware, i/2), Address: fmt.Sprintf("000%d:06:00.0", i)})
	}
	t.parts.NICs = []witness.NIC{{Name: "mlx5_0", Address: "0010:03:00.0", GUID: "guid-" + hardware}}
	return t
}

func (t *tray) breakGPU(i int) {
	t.causes = append(t.causes, cause.New(cause.GPUDamaged, "GPU %d is damaged", i).At(t.parts.GPUs[i].Part()))
}

// site is a rack of three trays, of which the tests break the first.
type site struct {
	t       *testing.T
	trays   []*tray
	records record.Records
	now     time.Time
	runs    int
}

func newSite(t *testing.T) (*site, *tray) {
	s := &site{t: t, now: time.Date(2027, 1, 1, 2, 0, 0, 0, time.UTC), trays: []*tray{newTray("n1", "a"), newTray("n2", "b"), newTray("n3", "c")}}
	return s, s.trays[0]
}

func check(name, test string, seconds int) plan.Summary {
	return plan.Summary{Name: name, Scope: plan.ScopeNode, GPUsPerNode: 4, Compare: map[string]plan.Better{"speed": plan.Higher}, Rigor: plan.Rigor{
		Test: test, Depth: map[string]int{"seconds": seconds, plan.DepthGPUs: 4, plan.DepthWitness: 1, plan.DepthKernelLog: 1}, LoadsGPUs: test == "burn",
	}}
}

var (
	burn      = check("burn", "burn", 900)
	shortBurn = check("burn", "burn", 120)
	disk      = check("disk", "disk", 900)
)

// run makes the next day's run of one check on some trays, or on all.
func (s *site) run(recipe string, check plan.Summary, on ...*tray) *results.Run {
	s.runs, s.now = s.runs+1, s.now.Add(24*time.Hour)
	header := results.Header{
		ID: results.ID{Name: fmt.Sprint(recipe, "-", s.runs), UID: fmt.Sprint(s.runs), Recipe: recipe}, Format: results.Version, Started: s.now,
		Outline: plan.Outline{Checks: []plan.Summary{check}},
	}
	for _, t := range on {
		header.Parameters.Nodes = append(header.Parameters.Nodes, t.Name)
	}
	if on == nil {
		on = s.trays
	}
	rack := fleet.Rack{Name: "r1"}
	attempt := results.Attempt{AttemptID: results.AttemptID{Step: check.Name, Number: 1}, Started: s.now.Add(time.Minute), Finished: s.now.Add(time.Hour)}
	for _, t := range on {
		parts := t.parts
		parts.GPUs, parts.NICs = slices.Clone(parts.GPUs), slices.Clone(parts.NICs)
		gang := results.Gang{Rack: "r1", Nodes: []string{t.Name}, Metrics: map[string]float64{"speed": t.speed}, Witnessed: []witness.Observed{{Node: t.Name, Tray: parts, Unread: t.unread}}}
		gang.Judge(t.causes.On(t.Name)...)
		rack.Nodes, attempt.Gangs = append(rack.Nodes, t.Identity), append(attempt.Gangs, gang)
	}
	return &results.Run{
		Header: header, Survey: &fleet.Survey{Targeted: len(on)}, Lanes: []fleet.Lane{{Racks: []fleet.Rack{rack}}}, Attempts: []results.Attempt{attempt},
		Capture: &results.Capture{}, Ending: &results.Ending{Finished: attempt.Finished, Attempts: 1},
	}
}

func (s *site) fold(runs ...*results.Run) {
	var nodes []fleet.Node
	for _, t := range s.trays {
		nodes = append(nodes, fleet.Node{Identity: t.Identity, Ready: true})
	}
	for _, run := range runs {
		s.records.Fold(run, verdict.Decide(run), nodes)
	}
	s.records.Locate("", nodes, s.now.Add(2*time.Hour))
	s.records.Forget(s.now)
}

func (s *site) test(recipe string, check plan.Summary, on ...*tray) {
	s.fold(s.run(recipe, check, on...))
}

func (s *site) of(node string) *record.Tray {
	s.t.Helper()
	require.Contains(s.t, s.records.ByNode(""), node)
	return s.records.ByNode("")[node]
}

func (s *site) is(node string, want record.Standing) {
	s.t.Helper()
	assert.Equal(s.t, want, s.of(node).Standing(), node)
}

// failed gives a site whose first tray has failed the acceptance's burn, and now shows nothing.
func failed(t *testing.T, breakIt func(*tray)) (*site, *tray) {
	s, bad := newSite(t)
	breakIt(bad)
	s.test("acceptance", burn)
	bad.causes, bad.speed = nil, 100
	s.is("n1", record.Bad)
	s.is("n2", record.Good)
	return s, bad
}

func gpu1(t *tray) { t.breakGPU(1) }

func TestWhatIsNoSwap(t *testing.T) {
	for name, change := range map[string]func(*site, *tray){
		"the Node registers again": func(_ *site, t *tray) { t.UID = "new" },
		"it is renamed":            func(_ *site, t *tray) { t.Name, t.UID = "n9", "new" },
		"two trays change places":  func(s *site, t *tray) { t.Name, s.trays[1].Name = "n2", "n1" },
		"a new cloud instance":     func(_ *site, t *tray) { t.Identity = fleet.Identity{Name: "n9", UID: "new", Machine: "new"} },
		"the GPU fell off the bus": func(_ *site, t *tray) { t.parts.GPUs = slices.Delete(t.parts.GPUs, 1, 2) },
		"the GPUs change addresses": func(_ *site, t *tray) {
			t.parts.GPUs[1].Address, t.parts.GPUs[2].Address = t.parts.GPUs[2].Address, t.parts.GPUs[1].Address
		},
		"the witness is off":       func(_ *site, t *tray) { t.parts = witness.Tray{} },
		"nothing identifies it":    func(_ *site, t *tray) { t.parts, t.Machine, t.UID = witness.Tray{}, "", "new" },
		"renamed, with no witness": func(_ *site, t *tray) { t.parts, t.Name = witness.Tray{}, "n9" },
	} {
		t.Run(name, func(t *testing.T) {
			s, bad := failed(t, gpu1)
			id := s.of("n1").ID
			change(s, bad)
			s.test("other", disk)
			s.is(bad.Name, record.Bad)
			s.is(s.trays[1].Name, record.Good)
			assert.Equal(t, id, s.of(bad.Name).ID)
			assert.Empty(t, s.of(bad.Name).Swaps)
			assert.Len(t, s.records.Trays, 3)
		})
	}
}

func TestASwappedTrayStartsCleanAndTheOldOneKeepsItsFault(t *testing.T) {
	s, old := failed(t, gpu1)
	s.trays[0] = newTray("n1", "spare")
	s.test("other", disk, s.trays[1])
	s.is("n1", record.Unproven)
	s.test("acceptance", burn)
	s.is("n1", record.Good)
	require.Len(t, s.of("n1").Swaps, 1)
	assert.Equal(t, [2]string{"a0,a1", "spare0,spare1"}, [2]string{s.of("n1").Swaps[0].Old.Serial, s.of("n1").Swaps[0].New.Serial})

	s.now = s.now.AddDate(0, 6, 0)
	old.Name, s.trays = "n7", append(s.trays, old)
	s.test("other", disk)
	s.is("n7", record.Bad)

	s.trays = s.trays[:3]
	s.test("other", disk)
	assert.Empty(t, s.records.KnownBad(func(*record.Tray) bool { return true }))
	s.now = s.now.AddDate(2, 0, 0)
	s.test("other", disk)
	assert.Len(t, s.records.Trays, 3)
}

func TestASwappedPartAnswersOnlyItsOwnFaults(t *testing.T) {
	s, bad := failed(t, func(t *tray) {
		t.breakGPU(1)
		t.causes = t.causes.With(cause.New(cause.PortDown, "the port is down").At(cause.Part{Kind: cause.NIC, ID: "mlx5_0/1"}), cause.New(cause.Crashed, "it crashed"))
	})
	bad.parts.GPUs[3].UUID = "GPU-other"
	s.test("other", disk)
	assert.Len(t, s.of("n1").Faults[0].Causes, 3)

	bad.parts.GPUs[1].UUID, bad.parts.GPUs[1].Serial = "GPU-new", "new"
	s.test("other", disk)
	assert.Equal(t, []cause.Code{cause.Crashed, cause.PortDown}, s.of("n1").Faults[0].Causes.Codes())
	assert.Equal(t, [2]string{"a0", "new"}, [2]string{s.of("n1").Swaps[1].Old.Serial, s.of("n1").Swaps[1].New.Serial})

	bad.parts.NICs[0].GUID = "new"
	narrowed := s.run("other", disk)
	narrowed.Header.Outline.Checks, narrowed.Header.Parameters.Checks = []plan.Summary{disk, burn}, []string{"disk"}
	s.fold(narrowed)
	s.is("n1", record.Unproven)
	assert.Equal(t, record.BySwap, s.of("n1").Closed[0].How)
}

func TestTraysWhoseFirmwareSharesAUUIDStayApart(t *testing.T) {
	s, bad := newSite(t)
	for _, t := range s.trays {
		t.Machine = "03000200-0400-0500-0006-000700080009"
	}
	bad.causes = cause.List{cause.New(cause.WrongValues, "wrong values")}
	s.trays[1].parts = witness.Tray{}
	s.test("repair", burn, bad)
	s.test("repair", burn, s.trays[1])
	s.is("n1", record.Bad)
	s.is("n2", record.Good)

	bad.parts, bad.causes = newTray("n1", "spare").parts, nil
	s.test("other", disk)
	assert.Empty(t, s.of("n1").Faults, "all its GPUs are new")
}

func TestWhichPassAnswersAFault(t *testing.T) {
	strict := burn
	strict.Rigor.Rules = []string{"rule"}
	for name, c := range map[string]struct {
		recipe  string
		check   plan.Summary
		unread  []witness.Unread
		answers bool
	}{
		"the same check":                 {"acceptance", burn, nil, true},
		"the same check, corrected":      {"acceptance", check("burn", "corrected", 900), nil, true},
		"the same check, made shallower": {"acceptance", shortBurn, nil, false},
		"a deeper one by another name":   {"repair", check("soak", "burn", 3600), nil, true},
		"a shallower namesake":           {"nightly", shortBurn, nil, false},
		"an unrelated namesake":          {"nightly", check("burn", "other", 900), nil, false},
		"another check of the recipe":    {"acceptance", disk, nil, false},
		"with the kernel log unread":     {"acceptance", burn, []witness.Unread{{Source: witness.KernelLog}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			s, bad := failed(t, gpu1)
			bad.unread = c.unread
			s.test(c.recipe, c.check, bad)
			require.Equal(t, c.answers, len(s.of("n1").Faults) == 0)
			if fault := s.of("n1").Faults; !c.answers && c.unread == nil {
				assert.Equal(t, c.recipe == "acceptance", fault[0].Remedy("ns", "n1", "r1") == fault[0].Dismissal("ns", "n1"), "no retest is left")
			}
		})
	}

	s, bad := newSite(t)
	bad.causes = cause.List{cause.New(cause.ExpectationUnmet, "xids is 1")}
	s.test("contract", strict)
	bad.causes = nil
	s.test("repair", burn)
	s.is("n1", record.Bad)
	s.test("repair", strict)
	s.is("n1", record.Good)
}

func TestAnOutlierMustReachItsPeersSpeedWhenItIsRetestedAlone(t *testing.T) {
	s, slow := failed(t, func(t *tray) { t.speed = 70 })
	slow.speed = 75
	s.test("acceptance", burn, slow)
	s.is("n1", record.Bad)
	slow.speed = 95
	s.test("repair", burn, slow)
	s.is("n1", record.Good)
}

func TestOutliersAreNoPeersForEachOther(t *testing.T) {
	s, _ := newSite(t)
	s.trays = append(s.trays, newTray("n4", "d"), newTray("n5", "e"))
	s.trays[0].speed, s.trays[1].speed = 70, 70
	s.test("acceptance", burn)
	s.test("acceptance", burn, s.trays[:2]...)
	s.is("n1", record.Bad)

	// A new driver has slowed them all.
	for _, t := range s.trays {
		t.speed = 70
	}
	s.test("acceptance", burn)
	s.is("n1", record.Good)
}

func TestAFaultOfTheNodeObjectIsAnsweredByAnyCheckOfItsGPUs(t *testing.T) {
	s, bad := newSite(t)
	run := s.run("nightly", burn, s.trays[1:]...)
	run.Survey.Failed = []fleet.Exclusion{fleet.Exclude("n1", "r1", cause.List{cause.New(cause.GPUMissing, "3 allocatable").On("n1")})}
	s.fold(run)
	s.is("n1", record.Bad)
	assert.Contains(t, s.of("n1").Faults[0].Retest("ns", "n1", "r1"), "workflowtemplate/nightly -p checks=burn -p nodes=n1")
	s.test("optics", plan.Summary{Name: "optics", Scope: plan.ScopeNode, Rigor: plan.Rigor{Test: "optics"}}, bad)
	s.is("n1", record.Bad)
	s.test("other", disk, bad)
	assert.Empty(t, s.of("n1").Faults)
	s.is("n1", record.Unproven) // nothing has loaded its GPUs
}

func TestOnlyBlameOpensAFault(t *testing.T) {
	s, bad := newSite(t)
	bad.causes = cause.List{cause.New(cause.GPUsNotAsAsked, "MIG is on")}
	s.test("a", burn)
	for _, t := range s.trays {
		t.causes = cause.List{cause.New(cause.ToolFailed, "a typo")}
	}
	s.test("a", burn)
	assert.Empty(t, s.records.KnownBad(func(*record.Tray) bool { return true }))

	run := s.run("a", burn)
	gang := results.Gang{Rack: "r1", Nodes: []string{"n1", "n2", "n3"}, Suspects: []string{"n1"}, Victims: []string{"n2"}}
	gang.Judge(cause.New(cause.Crashed, "it crashed").On("n1"))
	run.Attempts[0].Gangs = []results.Gang{gang}
	s.fold(run)
	s.is("n1", record.Suspect)
	s.is("n2", record.Unproven)

	// A later look at the same run has found the culprit.
	run.Attempts[0].Gangs[0].Suspects, run.Attempts[0].Gangs[0].Culprits = nil, []string{"n3"}
	s.fold(run)
	s.is("n1", record.Unproven)
	s.is("n3", record.Bad)
}

func TestRunsMayComeInAnyOrderAndTwice(t *testing.T) {
	s, first := newSite(t)
	gpu1(first)
	gpu1(s.trays[1])
	runs := []*results.Run{s.run("nightly", shortBurn)}
	first.causes = nil
	gpu1(s.trays[2])
	runs = append(runs, s.run("acceptance", burn))
	s.trays[1] = newTray("n2", "spare")
	s.trays[2].causes = nil
	runs = append(runs, s.run("nightly", shortBurn))

	for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		s.records = record.Records{}
		for _, i := range order {
			s.fold(runs[i])
		}
		s.is("n1", record.Good)
		s.is("n2", record.Good)
		s.is("n3", record.Bad)
		assert.Equal(t, "nightly-3", s.of("n1").Tested.Run)
		once, err := json.Marshal(s.records)
		require.NoError(t, err)
		s.fold(runs...)
		twice, err := json.Marshal(s.records)
		require.NoError(t, err)
		assert.JSONEq(t, string(once), string(twice), "order %v", order)
	}
}

func TestADismissedFaultStaysClosedUntilItIsFoundAgain(t *testing.T) {
	s, bad := newSite(t)
	gpu1(bad)
	run := s.run("acceptance", burn)
	s.fold(run)
	assert.Len(t, s.of("n1").Dismiss("", "the check was wrong", s.now.Add(3*time.Hour)), 1)
	s.fold(run)
	s.is("n1", record.Unproven)
	s.test("acceptance", burn)
	s.is("n1", record.Bad)
}

func TestRunsOfFormat1FeedTheRecords(t *testing.T) {
	s, bad := newSite(t)
	old := func(recipe string, fails bool, on ...*tray) *results.Run {
		run := s.run(recipe, plan.Summary{Name: "burn", Scope: plan.ScopeNode, GPUsPerNode: 4}, on...)
		run.Header.Format = 0
		for i := range run.Attempts[0].Gangs {
			gang := &run.Attempts[0].Gangs[i]
			gang.Witnessed, gang.Facts = nil, map[string]string{evidence.FactGPUSerials: "1,2"}
			if fails && i == 0 {
				gang.Verdict, gang.Reason = results.Failed, "exit code 1"
			}
		}
		run.Migrate()
		return run
	}
	s.fold(old("acceptance", true), old("nightly", false))
	s.is("n1", record.Bad)
	assert.Equal(t, "exit code 1", s.of("n1").Faults[0].Reason)
	assert.Equal(t, "1,2", s.of("n1").Serials())
	s.fold(old("repair", false, bad))
	assert.Empty(t, s.of("n1").Faults)
	s.is("n1", record.Unproven) // such a run does not say whether it loaded the GPUs
}

func TestOnlyLoadOnAllItsGPUsProvesATray(t *testing.T) {
	s, _ := newSite(t)
	s.test("space", disk)
	s.is("n1", record.Unproven)
	oneGPU := check("burn", "burn", 900)
	oneGPU.Rigor.Depth[plan.DepthGPUs] = 1
	s.test("one", oneGPU)
	s.is("n1", record.Unproven)
	s.test("nightly", shortBurn)
	s.is("n1", record.Good)
	s.test("space", disk)
	s.is("n1", record.Good)
	assert.Equal(t, "nightly", s.of("n1").Prover.Recipe)
}

func TestATrendKeepsAYearAndItsWorst(t *testing.T) {
	s, first := newSite(t)
	s.trays = s.trays[:1]
	start := s.now
	for night := range 365 {
		first.speed = 100
		if night == 40 {
			first.speed = 93
		}
		first.parts.GPUs[0].Lifetime.CorrectedECC = int64(night / 100)
		s.test("nightly", shortBurn)
	}
	trends := s.of("n1").Past.Trends
	require.Len(t, trends, 2)
	assert.LessOrEqual(t, len(trends[0].Times), 40)
	assert.Less(t, time.Unix(trends[0].Times[0], 0).Sub(start), 30*24*time.Hour)
	assert.Contains(t, trends[0].Values, 93.0)
	assert.Equal(t, record.LifetimeCorrectedECC, trends[1].Metric)
	assert.InDelta(t, 3, trends[1].Values[len(trends[1].Values)-1], 0)
}

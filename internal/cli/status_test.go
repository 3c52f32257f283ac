package cli

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
	nodesample "github.com/seatrial/seatrial/internal/fleet/sample"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
	"github.com/seatrial/seatrial/internal/test/sample"
)

var pages = flag.String("pages", "", "a folder in which to leave what status and history print of made-up fleets, to look at")

// badTray is the one of sample.BadLink, and badSerial that of its GPU 2 in a fleet of full racks.
const badTray, badSerial = "r003-tray02", "1650000150"

// site is a cluster of full racks, whose firmware UUIDs are their nodes' names.
type site struct {
	*fakeapi.Server
	t     *testing.T
	racks int
	store *store.Store
}

func newSite(t *testing.T, racks int) *site {
	s := &site{Server: fakeapi.New(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "head"}}), t: t, racks: racks}
	s.store = store.New(s.Cluster)
	for i := range 18 * racks {
		s.add(i)
	}
	return s
}

func (s *site) add(tray int) {
	node := nodesample.Tray(tray)
	node.Status.NodeInfo.SystemUUID = "machine-" + node.Name
	_, err := s.CoreV1().Nodes().Create(s.t.Context(), node, metav1.CreateOptions{})
	require.NoError(s.t, err)
}

func (s *site) edit(name string, change func(*corev1.Node)) {
	node, err := s.CoreV1().Nodes().Get(s.t.Context(), name, metav1.GetOptions{})
	require.NoError(s.t, err)
	change(node)
	_, err = s.CoreV1().Nodes().Update(s.t.Context(), node, metav1.UpdateOptions{})
	require.NoError(s.t, err)
}

func (s *site) remove(name string) {
	require.NoError(s.t, s.CoreV1().Nodes().Delete(s.t.Context(), name, metav1.DeleteOptions{}))
}

func (s *site) green(night int) *results.Run {
	run := sample.Green(s.racks, 18, night)
	sample.Witness(run)
	return run
}

func (s *site) badLink(night int) *results.Run { return sample.BadLink(s.racks, 18, night-1).Run }

// ran stores runs, as a release that kept no records did.
func (s *site) ran(runs ...*results.Run) {
	for _, run := range runs {
		for _, rack := range run.Racks() {
			for i, node := range rack.Nodes {
				rack.Nodes[i].Machine = "machine-" + node.Name
			}
		}
		require.NoError(s.t, sample.Store(s.t.Context(), s.store, run))
	}
}

// recorded stores runs, and takes them into the records as a verdict step does.
func (s *site) recorded(runs ...*results.Run) {
	s.ran(runs...)
	ctx := s.t.Context()
	nodes, err := live.List(ctx, s.Cluster, nil)
	require.NoError(s.t, err)
	unrecorded, err := s.store.UnrecordedRuns(ctx)
	require.NoError(s.t, err)
	_, err = s.store.UpdateTrays(ctx, func(records *record.Records) error {
		for _, run := range unrecorded {
			require.NoError(s.t, s.store.FoldRun(ctx, records, run.UID, nil))
			require.NoError(s.t, s.store.MarkRecorded(ctx, run))
		}
		records.Locate("", nodes, runs[len(runs)-1].Ending.Finished)
		return nil
	})
	require.NoError(s.t, err)
}

func (s *site) seatrial(wantCode int, args ...string) string {
	s.t.Helper()
	var out strings.Builder
	code := Main(slices.Concat([]string{"seatrial"}, args, []string{"--kubeconfig", s.Serve(s.t)}), nil, &out, &out)
	require.Equal(s.t, wantCode, code, "%v printed:\n%s", args, &out)
	return out.String()
}

func (s *site) status(wantCode int, args ...string) (status report.Status, byNode map[string]*report.TrayStatus) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.seatrial(wantCode, append([]string{"status", "--format", "json"}, args...)...)), &status))
	byNode = map[string]*report.TrayStatus{}
	for _, tray := range status.Trays {
		byNode[tray.Node] = tray
	}
	return status, byNode
}

func (s *site) history(sought string) (history report.TrayHistory) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.seatrial(exitOK, "history", "--node", sought, "--format", "json")), &history))
	return history
}

func (s *site) show(name string, wantCode int, args ...string) string {
	s.t.Helper()
	printed := s.seatrial(wantCode, append(args, "--format", strings.TrimPrefix(filepath.Ext(name), "."))...)
	assert.NotRegexp(s.t, "[\x00\x1b]|ZgotmplZ|NaN|%!|0001-01-01", printed)
	if *pages != "" {
		require.NoError(s.t, os.WriteFile(filepath.Join(*pages, name), []byte(printed), 0o644))
	}
	return printed
}

func cordon(node *corev1.Node) { node.Spec.Unschedulable = true }

func quarantine(node *corev1.Node) {
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: fleet.QuarantineTaint, Effect: corev1.TaintEffectNoSchedule})
}

func TestStatusFollowsABadTrayOutOfServiceAndBack(t *testing.T) {
	s := newSite(t, 3)
	s.recorded(s.green(1))
	assert.Contains(t, s.seatrial(exitOK, "status"), "GOOD  test: 54 of 54 trays good\n")

	s.recorded(s.badLink(2))
	printed := s.seatrial(exitFailed, "status")
	assert.Regexp(t, `^BAD  test: 1 bad tray, 17 unproven trays can take work; 36 of 54 trays good\n`, printed)
	assert.Regexp(t, `(?s)r003-tray02   rack r003, slot 2, .*bad since 2026-03-02, still in service\n`+
		`  GPU 2 \(module 4, serial 1650000150\), NVLink 11, .*kubectl cordon r003-tray02\n  Do: inspect the link.*`+
		`  Then: argo submit -n test --from workflowtemplate/nvl72-nightly -p checks=nccl-all-reduce -p racks=r003`, printed)
	s.seatrial(exitOK, "status", "--rack", "r001")
	s.seatrial(exitOK, "status", "-l", nodesample.RackLabel+"!=r003")

	for service, change := range map[fleet.Service]func(*corev1.Node){fleet.Cordoned: cordon, fleet.Quarantined: quarantine} {
		s.edit(badTray, change)
		status, trays := s.status(exitOK, "-l", corev1.LabelHostname+" in (r003-tray02, r001-tray01)")
		assert.Equal(t, []any{1, record.Good, 1}, []any{status.Format, status.Standing, status.Counts[record.Bad]})
		assert.Equal(t, []any{record.Bad, service, "2", "nvl72-nightly-2"}, []any{trays[badTray].Standing, trays[badTray].Service, trays[badTray].Slot, trays[badTray].LastTest.Run})
		assert.NotContains(t, s.seatrial(exitCouldNotTest, "status", "-l", corev1.LabelHostname+"="+badTray), "kubectl cordon", "no tray is good, so the fleet is not")
		s.edit(badTray, func(node *corev1.Node) { node.Spec = corev1.NodeSpec{} })
	}
	s.seatrial(exitFailed, "status")

	s.edit(badTray, cordon)
	s.recorded(s.green(3))
	assert.Contains(t, s.seatrial(exitOK, "status"), "Good, but out of service or not Ready\n  rack r003: r003-tray02 (cordoned)\n")
}

func TestStatusReadsRunsThatTheRecordsLack(t *testing.T) {
	for name, store := range map[string]func(*site){
		"from before there were records": func(s *site) { s.ran(s.green(1), s.badLink(2)) },
		"under way": func(s *site) {
			s.recorded(s.green(1))
			run := s.badLink(2)
			run.Ending = nil
			s.ran(run)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 3)
			store(s)
			status, trays := s.status(exitFailed)
			assert.Equal(t, record.Bad, trays[badTray].Standing)
			assert.Equal(t, record.Good, trays["r001-tray01"].Standing)
			assert.Contains(t, status.Notices[0], "nvl72-nightly-2")
			assert.Len(t, s.history("r001-tray01").Trends[0].Values, 2)
		})
	}
}

func TestStatusJoinsTheRecordsWithTheNodes(t *testing.T) {
	s := newSite(t, 3)
	s.recorded(s.green(1), s.badLink(2))
	s.edit(badTray, func(node *corev1.Node) { node.Status.NodeInfo.SystemUUID = "another" })
	s.remove("r001-tray01")
	s.edit("r001-tray02", func(node *corev1.Node) { node.Status.Conditions = nil })
	s.add(3 * 18)

	status, trays := s.status(exitCouldNotTest)
	assert.Equal(t, report.Untested, status.Standing)
	assert.NotContains(t, trays, "head")
	assert.True(t, trays["r001-tray02"].NotReady)
	assert.Equal(t, []any{report.Untested, "r003"}, []any{trays[badTray].Standing, trays[badTray].Rack}, "the new tray has none of the old one's past")
	assert.Equal(t, report.Untested, trays["r004-tray01"].Standing)
	assert.Regexp(t, `workflowtemplate/nvl72-nightly -p racks=r003 -p nodes=r004-tray01$`, status.Commands[0].Line)
	require.Len(t, status.Gone, 2)
	assert.Equal(t, []any{"r001-tray01", false, badTray, true}, []any{status.Gone[0].Node, status.Gone[0].Replaced, status.Gone[1].Node, status.Gone[1].Replaced})
	assert.Regexp(t, `Gone from the cluster\n  r001-tray01, rack r001, .*last seen 2026-03-02.*\n\n`, s.show("joined.text", exitCouldNotTest, "status"))

	now := s.history(badTray)
	assert.Equal(t, report.Untested, now.Standing)
	require.Len(t, now.Others, 1)
	for _, sought := range []string{badSerial, now.Others[0].ID} {
		old := s.history(sought)
		assert.Equal(t, []any{record.Bad, fleet.Service("gone")}, []any{old.Standing, old.Service}, sought)
		assert.NotEmpty(t, old.Trends, sought)
	}
	assert.NotContains(t, s.show("gone.text", exitOK, "history", "--node", badSerial), "argo submit", "that would test its successor")
}

func TestABadTrayKeepsItsPastUnderANewName(t *testing.T) {
	s := newSite(t, 3)
	s.recorded(s.green(1), s.badLink(2))
	s.remove(badTray)
	s.add(3 * 18)
	s.edit("r004-tray01", func(node *corev1.Node) { node.Status.NodeInfo.SystemUUID = "machine-" + badTray })
	assert.Contains(t, s.seatrial(exitFailed, "status"), "kubectl cordon r004-tray01")
	assert.NotEmpty(t, s.history("r004-tray01").Trends)
}

func TestStatusIsNotGreenWithoutTheNodes(t *testing.T) {
	s := newSite(t, 3)
	s.recorded(s.green(1))
	s.Typed.PrependReactor("list", "nodes", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewForbidden(corev1.Resource("nodes"), "", errors.New("no role allows it"))
	})
	assert.Regexp(t, `(?s)^UNPROVEN  test: 54 of 54 trays good.*you may not list nodes`, s.seatrial(exitCouldNotTest, "status"))
	assert.Contains(t, s.seatrial(exitCouldNotTest, "status", "-l", "a=b"), "needs the right to list nodes")
	s.ran(s.badLink(2))
	s.seatrial(exitFailed, "status")
}

func TestStatusAndHistoryExplainWhatTheyCannotFind(t *testing.T) {
	s := newSite(t, 3)
	assert.Contains(t, s.seatrial(exitCouldNotTest, "status"), "no tray has a record in namespace test")
	s.recorded(s.green(1))
	assert.Contains(t, s.seatrial(exitCouldNotTest, "history", "--node", badTray, "-n", "other"), "no tray has a record in namespace other")
	for want, args := range map[string][]string{
		"the nearest names are r003-tray02, ": {"history", "--node", "r003-tray02x"},
		"needs a node's name":                 {"history", "--node", ""},
		`leave out "nightly"`:                 {"history", "nightly", "--node", badTray},
		"--format html needs --node":          {"history", "nightly", "--format", "html"},
		"the nearest are r003, ":              {"status", "--rack", "r03"},
		"no tray matches --selector a=b":      {"status", "--rack", "r003", "-l", "a=b"},
		"--selector: ":                        {"status", "-l", "a in"},
		"takes no name":                       {"status", "nightly"},
	} {
		assert.Contains(t, s.seatrial(exitUsage, args...), want)
	}
}

func TestHistoryTellsOfATraysFaultsSwapsAndTrends(t *testing.T) {
	s := newSite(t, 3)
	var runs []*results.Run
	for night := 1; night <= 8; night++ {
		run := s.green(night)
		if night == 6 {
			run = s.badLink(night)
			sample.RackGang(run, 3).Causes[0].Detail = sample.Hostile
		}
		gpu := &sample.NodeGang(run, 3, 2).Witnessed[0].Tray.GPUs[2]
		if gpu.Lifetime.CorrectedECC = int64(night * night); night > 6 {
			gpu.Serial, gpu.UUID, gpu.Lifetime.CorrectedECC = "1659999999", "GPU-new", 0
		}
		runs = append(runs, run)
	}
	s.recorded(runs[:6]...)
	for _, args := range [][]string{{"status"}, {"history", "--node", badTray}} {
		code := map[string]int{"status": exitFailed}[args[0]]
		s.show(args[0]+"-bad.text", code, args...)
		page := s.show(args[0]+"-bad.html", code, args...)
		assert.Contains(t, page, "&lt;script&gt;")
		assert.NotRegexp(t, `<script|src=|https?:`, page)
	}

	s.recorded(runs[6:]...)
	for _, sought := range []string{badTray, badSerial, "1659999999", "gpu-NEW", "machine-" + badTray} {
		history := s.history(sought)
		assert.Equal(t, []any{1, badTray, record.Good, 1, 1}, []any{history.Format, history.Node, history.Standing, len(history.Swaps), len(history.Closed)}, sought)
	}
	assert.Regexp(t, `(?s)^GOOD  r003-tray02: in service\n.*nvl72-nightly-6 +fault +nccl-all-reduce: GPU 2 .*`+
		`nvl72-nightly-7 +swap +GPU 2 \(module 4\): was serial 1650000150, .*; is serial 1659999999, GPU-new\n.*closed +nccl-all-reduce: replaced\n.*`+
		`nvbandwidth +passed +2026-03-08.*lifetimeCorrectedEcc +2026-03-01 +36 +1 4 9 16 25 36 0 0\n`, s.show("history.text", exitOK, "history", "--node", badTray))
	page := s.show("history.html", exitOK, "history", "--node", badTray)
	assert.Regexp(t, `(?s)<figcaption>lifetimeCorrectedEcc</figcaption>.*<title>2026-03-06: 36</title>.*class="flagged h0".*class="flagged h1"`, page)
	assert.Contains(t, page, "<figcaption>nccl-all-reduce busBandwidthGBps</figcaption>")
}

func TestStatusOfALargeFleetIsShortAndPutsTheDangerFirst(t *testing.T) {
	const racks = 30
	s := newSite(t, racks)
	run := s.green(1)
	s.recorded(run)
	_, err := s.store.UpdateTrays(t.Context(), func(records *record.Records) error {
		for name, tray := range records.ByNode("") {
			switch when := (results.Occasion{Run: "earlier", At: run.Header.Started.Add(time.Hour)}); {
			case strings.HasSuffix(name, "tray03"):
				tray.Faults = []results.Fault{{Recipe: "nightly", Check: "burn", First: when, Latest: when, Reason: "a wrong bit", Suspect: name == "r029-tray03"}}
			case strings.HasSuffix(name, "tray04"):
				tray.Proven = false
			}
		}
		return nil
	})
	require.NoError(t, err)
	for rack := 1; rack <= racks-2; rack++ {
		s.edit(fmt.Sprintf("r%03d-tray03", rack), quarantine)
	}
	printed := s.show("large.text", exitFailed, "status")
	assert.Regexp(t, `(?s)^BAD  test: 1 bad tray, 1 suspect tray, 30 unproven trays can take work; 480 of 540 trays good\n.*?\n\nr030-tray03 .*?\n\nr029-tray03 `, printed)
	assert.Contains(t, printed, "bad, out of service: r009-tray03, ")
	assert.Regexp(t, `The worst 10 of 30 racks\n.*\n  r030 +1 bad, 1 unproven, 16 good .*\n  r029 `, printed)
	assert.Less(t, strings.Count(printed, "\n"), 100)
	assert.Regexp(t, `(?s)\n\nr028-tray03 .*\n  r030-tray18 +r030 +27 +good +in service +2026-03-01 +nvl72-nightly-1 `, s.seatrial(exitFailed, "status", "--all"))

	page := s.show("large.html", exitFailed, "status")
	assert.Regexp(t, `<div class="racks"><div class="rack" id="rack-r030"><b class="bad">`, page)
	for _, part := range []string{`class="overview"`, `class="bad out" href="#node-r001-tray03"`, `<tr id="node-r001-tray03">`, "bad, out of service: 28"} {
		assert.Contains(t, page, part)
	}
}

func TestTheCommandOfStatusNamesTheRecipesController(t *testing.T) {
	s := newSite(t, 1)
	run := s.green(1)
	run.Header.Outline.InstanceID = "team-a"
	s.recorded(run)
	s.add(18)
	status, _ := s.status(exitCouldNotTest)
	require.Len(t, status.Commands, 1)
	assert.Contains(t, status.Commands[0].Line, " --instanceid team-a ")
}

func TestStatusAdvisesOnlyARunThatCanProveTheTray(t *testing.T) {
	s := newSite(t, 1)
	idle := s.green(1)
	idle.Header.Outline.Checks[1].Rigor.LoadsGPUs = false
	s.recorded(idle)
	status, _ := s.status(exitCouldNotTest)
	assert.Equal(t, 18, status.Counts[record.Unproven])
	assert.Empty(t, status.Commands)
	assert.Contains(t, status.Notices[0], "puts the GPUs under load")

	narrow := s.green(2)
	narrow.Header.Outline.Target.NodeSelector = map[string]string{nodesample.RackLabel: "r001"}
	s.recorded(narrow)
	s.add(18)
	status, _ = s.status(exitCouldNotTest)
	assert.Empty(t, status.Commands)
	assert.Contains(t, status.Notices[0], "recipe nvl72-nightly does not select r002-tray01")
}

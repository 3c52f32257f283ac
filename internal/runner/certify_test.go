package runner

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report/certificate"
	"github.com/seatrial/seatrial/internal/report/export"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
)

const (
	burnCheck  = `{name: burn, scope: node, command: [burn, "900"], parser: metrics, compare: {speed: higher}, expect: [speed >= 50]}`
	accepted   = "\nchecks: [{name: look, scope: node, command: [look]}, " + burnCheck + ", {name: links, scope: rack, command: [links]}, {name: across, scope: fleet, command: [across]}]"
	allOfThose = "look, burn, links, across"
)

// site is a stage whose trays have parts, and whose runs are kept for a certificate.
type site struct {
	*stage
	runs []*results.Run
	// These are by node. gpu and nic are what stands after a part's name, and broken names the check that fails.
	gpu, nic, broken, driver map[string]string
	speed                    map[string]float64
	blind                    bool
}

func onSite(t *testing.T, spec string, test func(*site)) {
	t.Helper()
	staged(t, spec, func(s *stage) {
		at := &site{stage: s, gpu: map[string]string{}, nic: map[string]string{}, broken: map[string]string{}, driver: map[string]string{}, speed: map[string]float64{}}
		for _, name := range []string{"n1", "n2", "n3", "n4"} {
			s.changeNode(name, func(node *corev1.Node) { node.Status.NodeInfo.SystemUUID = "machine-" + name })
		}
		s.act = at.perform
		test(at)
	})
}

func (s *site) perform(j job, node string) *agent.Result {
	gpu := witness.GPU{UUID: "GPU-" + node + s.gpu[node], Serial: "serial-" + node + s.gpu[node], Address: "0008:06:00.0"}
	record := &witness.Record{}
	record.Tray = witness.Tray{
		Slot: strings.NewReplacer("n9", "3", "n", "").Replace(node), Driver: s.driver[node], GPUs: []witness.GPU{gpu},
		NICs: []witness.NIC{{Name: "mlx5_0", Address: "0000:03:00.0", GUID: "guid-" + node + s.nic[node]}},
	}
	if s.blind {
		record.Tray, record.Unread = witness.Tray{}, []witness.Unread{{Source: witness.GPUState, Why: "no nvidia-smi"}}
	}
	if s.broken[node] == j.step {
		record.Causes = cause.List{cause.New(cause.GPUMemoryErrors, "Xid 48").At(gpu.Part())}
	}
	facts := map[string]string{evidence.FactDriverVersion: cmp.Or(s.driver[node], "580"), evidence.FactGPUSerials: gpu.Serial}
	return &agent.Result{Seconds: 1800, Witness: record, Evidence: &evidence.Evidence{
		Seen: true, Complete: true, Metrics: map[string]float64{"speed": cmp.Or(s.speed[node], 100)}, Facts: facts,
	}}
}

func (s *site) run(parameters ...string) {
	s.t.Setenv(plan.EnvIncludeCordoned, "")
	s.submit(parameters...)
	s.runs = append(s.runs, s.stored())
}

// runOther runs another recipe, or the same one changed.
func (s *site) runOther(name, spec string, parameters ...string) {
	recipe := "apiVersion: seatrial.dev/v1\nkind: Recipe\nmetadata: {name: trial}\nspec:\n  defaults: {image: tools:1}" + strings.ReplaceAll(spec, "\n", "\n  ")
	compiled, err := generator.Compile(compile.Options{Platform: "onprem", GPU: "gb300"}, compile.Source{Name: "other.yaml", Data: []byte(recipe)})
	require.NoError(s.t, err)
	s.runPlan(name, compiled.Recipes[0].Plan, parameters...)
}

func (s *site) runPlan(name string, other plan.Plan, parameters ...string) {
	own := s.plan
	s.plan = other
	s.run(parameters...)
	s.plan, s.runs[len(s.runs)-1].Header.Recipe = own, name
}

func (s *site) replaceTray(name string) {
	s.gpu[name], s.nic[name], s.broken[name] = "-new", "-new", ""
	s.changeNode(name, func(node *corev1.Node) {
		node.UID, node.Status.NodeInfo.SystemUUID = types.UID("new-"+name), "new-machine-"+name
	})
}

func (s *site) judge() *certificate.Document {
	s.t.Helper()
	document, err := certificate.Of(s.runs, nil)
	require.NoError(s.t, err)
	return document
}

func (s *site) written(document *certificate.Document, format string) string {
	var out bytes.Buffer
	require.NoError(s.t, export.WriteCertificate(&out, format, document))
	return out.String()
}

func (s *site) says(document *certificate.Document, certified bool, phrases ...string) *certificate.Document {
	s.t.Helper()
	require.Equal(s.t, certified, document.Certified, document.Text())
	for _, phrase := range phrases {
		assert.Contains(s.t, document.Text(), phrase)
	}
	return document
}

func (s *site) certifies(phrases ...string) *certificate.Document {
	s.t.Helper()
	return s.says(s.judge(), true, phrases...)
}

func (s *site) refuses(phrases ...string) *certificate.Document {
	s.t.Helper()
	document := s.says(s.judge(), false, phrases...)
	assert.NotRegexp(s.t, `Signature|✓|[Cc]ertificate`, s.written(document, export.HTML)+s.written(document, export.JSON))
	return document
}

// obey runs a refusal's commands of the stage's own recipe, as they are printed.
func (s *site) obey(refusal *certificate.Document) {
	s.t.Helper()
	variables := map[string]string{"checks": plan.EnvChecks, "nodes": plan.EnvNodes, "racks": plan.EnvRacks, "include-cordoned": plan.EnvIncludeCordoned}
	require.NotEmpty(s.t, refusal.Commands)
	for _, command := range refusal.Commands {
		words := strings.Split(command.Line, " -p ")
		require.True(s.t, strings.HasSuffix(words[0], "workflowtemplate/"+s.runs[0].Header.Recipe), command.Line)
		var parameters []string
		for _, word := range words[1:] {
			name, value, _ := strings.Cut(word, "=")
			parameters = append(parameters, variables[name], value)
		}
		s.run(parameters...)
	}
}

func TestARefusalsCommandsLeadToACertificate(t *testing.T) {
	for name, c := range map[string]struct {
		repair func(*site)
		told   string
	}{
		"a reset": {func(s *site) { s.broken["n3"] = "" }, "failed burn in run trial-1: Xid 48"},
		"a GPU":   {func(s *site) { s.gpu["n3"], s.broken["n3"] = "-new", "" }, "GPU 0: serial-n3 replaced by serial-n3-new"},
		"a tray":  {func(s *site) { s.replaceTray("n3") }, "the whole tray: serial-n3 replaced by serial-n3-new"},
	} {
		t.Run(name, func(t *testing.T) {
			onSite(t, accepted, func(s *site) {
				s.broken["n3"] = "burn"
				s.run()
				refusal := s.refuses("NOT CERTIFIED  trial-1", "n3: burn\n  failed in run trial-1: Xid 48", "-p checks=look,burn -p nodes=n3", "-p checks=links -p racks=r2")
				s.run(plan.EnvNodes, "n3", plan.EnvChecks, "burn")
				s.refuses("failed in run trial-2")

				c.repair(s)
				s.changeNode("n3", func(node *corev1.Node) { node.Spec.Unschedulable = true })
				s.obey(refusal)
				document := s.certifies("4 trays in 2 racks", "n3, rack r2, slot 3", "failed burn in run trial-2", c.told)
				require.Len(s.t, document.Trays, 4)
				tray := document.Trays[2]
				assert.InDelta(s.t, 2.0, tray.LoadHours, 0)
				assert.Equal(s.t, "serial-n3", tray.Failures[0].Serials)
				assert.Equal(s.t, "tools@sha256:of-burn", tray.Checks[1].ImageID)
				assert.Equal(s.t, []certificate.Value{{
					Metric: "speed", Own: true, Value: 100, Better: plan.Higher, Limits: []string{"speed >= 50"}, Peers: &certificate.Peers{Median: 100, Limit: new(90.0)},
				}}, tray.Checks[1].Values)
				assert.Contains(s.t, s.written(document, export.HTML), c.told)

				signed := s.written(document, export.JSON)
				slices.Reverse(s.runs)
				s.runs = append(s.runs, s.runs[1])
				assert.Equal(s.t, signed, s.written(s.judge(), export.JSON), "neither order nor a repeat changes a byte")
			})
		})
	}
}

func TestNewHardwareMustPassEverythingAnew(t *testing.T) {
	for name, swap := range map[string]func(*site){
		"a GPU":  func(s *site) { s.gpu["n3"] = "-new" },
		"a NIC":  func(s *site) { s.nic["n3"] = "-new" },
		"a tray": func(s *site) { s.replaceTray("n3") },
		"a host around the same GPUs": func(s *site) {
			s.changeNode("n3", func(node *corev1.Node) { node.Status.NodeInfo.SystemUUID = "another" })
		},
	} {
		t.Run(name, func(t *testing.T) {
			onSite(t, accepted, func(s *site) {
				s.run()
				s.certifies()
				swap(s)
				s.run(plan.EnvNodes, "n3", plan.EnvChecks, "look")
				s.obey(s.refuses("n3: burn, links, across\n  run trial-2 found new hardware"))
				s.certifies("replaced by")
			})
		})
	}
}

func TestATrayMayBeReplacedUnderAnotherName(t *testing.T) {
	onSite(t, accepted, func(s *site) {
		s.run()
		require.NoError(s.t, s.api.Typed.Tracker().Delete(corev1.SchemeGroupVersion.WithResource("nodes"), "", "n3"))
		s.run(plan.EnvRacks, "r2", plan.EnvChecks, "look")
		refusal := s.refuses("n3: " + allOfThose + "\n  run trial-2 no longer found it")
		s.addNode("n9", "r2")
		s.obey(refusal)
		s.certifies("4 trays", "n9, rack r2, slot 3", "the whole tray: serial-n3 replaced by serial-n9")
	})
}

func TestASwapShowsWithoutTheWitness(t *testing.T) {
	const spec = "\nchecks: [{name: look, scope: node, witness: false, parser: metrics, command: [look]}, {name: load, scope: node, witness: false, command: [load]}]"
	onSite(t, spec, func(s *site) {
		s.act = func(j job, node string) *agent.Result {
			result := s.perform(j, node)
			result.Witness = nil
			return result
		}
		s.run()
		s.gpu["n3"] = "-new"
		s.run(plan.EnvNodes, "n3", plan.EnvChecks, "look")
		s.obey(s.refuses("n3: load\n", "serial-n3 replaced by serial-n3-new"))
		s.certifies("load ran without the witness")
	})
}

func TestPartsMustBeReadAfterAFailure(t *testing.T) {
	onSite(t, "\nchecks: [{name: look, scope: node, command: [look]}, {name: disk, scope: node, command: [disk]}]", func(s *site) {
		s.act = func(j job, node string) *agent.Result {
			s := *s
			s.blind = j.step == "disk"
			return s.perform(j, node)
		}
		s.broken["n3"] = "disk"
		s.run()
		s.broken["n3"] = ""
		s.run(plan.EnvNodes, "n3", plan.EnvChecks, "disk")
		s.obey(s.refuses("n3: look\n  the witness has not read its parts since it failed"))
		s.certifies("on every tray: the GPUs' state went unread in disk")
	})
}

func TestAWeakerCheckOfTheSameNameDoesNotCount(t *testing.T) {
	asked := strings.Replace(burnCheck, "}, expect", "}, repeat: 2, witness: required, expect", 1)
	onSite(t, "\nchecks: ["+asked+"]", func(s *site) {
		s.run()
		s.replaceTray("n3")
		for _, c := range [][3]string{
			{`"900"`, `"300"`, "other settings"},
			{"repeat: 2", "repeat: 1", "it had repeat 0, where the acceptance run has 2"},
			{"speed >= 50", "speed >= 5", "it lacked the limit speed >= 50"},
			{"witness: required", "witness: true", "it did not require the witness"},
			{"repeat: 2", "repeat: 2, image: tools:2", "it had the image tools:2"},
			{"repeat: 2", "repeat: 2, gpusPerNode: 1", "it had gpusPerNode 1"},
			{"repeat: 2", "repeat: 2, env: {QUICK: yes}", "other settings"},
		} {
			s.runOther("repair", "\nchecks: ["+strings.Replace(asked, c[0], c[1], 1)+"]", plan.EnvNodes, "n3")
			s.refuses("n3: burn\n  its pass in run "+s.stage.run.Name+" does not count", c[2])
		}
		s.runOther("trial", "\nchecks: ["+burnCheck+"]", plan.EnvNodes, "n3")
		s.refuses("start a new acceptance", "restore burn")
		s.runOther("repair", "\nchecks: ["+strings.Replace(asked, "repeat: 2", "repeat: 3, timeout: 5m", 1)+"]", plan.EnvNodes, "n3")
		s.certifies()
	})
}

func TestARackIsNotProvenWithoutOneOfItsTrays(t *testing.T) {
	const spec = "\nchecks: [{name: look, scope: node, command: [look]}, {name: links, scope: rack, needs: [look], command: [links]}]"
	onSite(t, spec, func(s *site) {
		s.addNode("n5", "r2")
		s.broken["n3"] = "look"
		s.run()
		s.refuses("n4, n5: links\n  its pass in run trial-1 does not count: it ran on 2 trays, and not on the whole rack")
		s.replaceTray("n3")
		s.runOther("repair", "\ntarget: {partners: 1}"+spec, plan.EnvNodes, "n3")
		refusal := s.refuses("3 of 5 trays", "n3, n4: links\n  its pass in run trial-2")
		require.Len(s.t, refusal.Commands, 1)
		s.obey(refusal)
		s.certifies()
	})
}

func TestALaterFailureOutweighsAnEarlierPass(t *testing.T) {
	onSite(t, accepted, func(s *site) {
		s.run()
		s.broken["n4"] = "links"
		s.runOther("repair", "\ntarget: {partners: 1}\nchecks: [{name: links, scope: rack, command: [links]}]", plan.EnvNodes, "n3")
		refusal := s.refuses("n4: links\n  failed in run trial-2", "n3: links\n  not at fault")
		s.broken["n4"] = ""
		s.obey(refusal)
		s.certifies("n4, rack r2, slot 4\n  failed links in run trial-2")
	})
}

func TestAFailureOfAnotherCheckStandsUntilThatPasses(t *testing.T) {
	const nightly = "\nchecks: [{name: odd, scope: node, command: [odd]}]"
	for name, fails := range map[string][]string{"on one tray": {"n2"}, "on all alike": {"n1", "n2", "n3", "n4"}} {
		t.Run(name, func(t *testing.T) {
			onSite(t, accepted, func(s *site) {
				s.run()
				s.act = func(_ job, node string) *agent.Result { return failIf(slices.Contains(fails, node), node) }
				s.runOther("nightly", nightly)
				s.act = s.perform
				s.run()
				s.refuses(": odd\n  failed in run trial-2", "workflowtemplate/nightly -p checks=odd -p nodes=n2")
				s.runOther("nightly", nightly)
				s.certifies("odd in run trial-2")
			})
		})
	}
}

func TestNodesThatAllBrokeAfterTheirChecksAreNotCertified(t *testing.T) {
	onSite(t, accepted, func(s *site) {
		s.run()
		for _, node := range []string{"n1", "n2", "n3", "n4"} {
			lost := cause.List{cause.New(cause.GPUsNotOffered, "it offers no GPU").On(node)}
			s.runs[0].Capture.Failed = append(s.runs[0].Capture.Failed, fleet.Exclude(node, "", lost))
		}
		s.obey(s.refuses("n1, n2, n3, n4\n  failed in run trial-1, with no tray to blame: it offers no GPU"))
		s.certifies()
	})
}

func TestATrayThatIsRetestedAloneStillHasPeers(t *testing.T) {
	onSite(t, "\nchecks: ["+burnCheck+"]", func(s *site) {
		s.speed["n3"] = 80
		s.run()
		refusal := s.refuses("n3: burn\n  failed in run trial-1", "20.0% below")
		s.replaceTray("n3")
		s.obey(refusal)
		s.refuses("speed was 80 in run trial-2, below the limit of 90")
		s.speed["n3"] = 93
		s.obey(refusal)
		assert.True(s.t, s.certifies().Trays[2].Checks[0].Values[0].Peers.Slow)
	})
}

func TestANewTrayMustAgreeWithItsRack(t *testing.T) {
	onSite(t, "\nchecks: [{name: look, scope: node, parser: nvidia-smi, rdma: false, sameInRack: [driverVersion], command: [look]}, {name: load, scope: node, command: [load]}]", func(s *site) {
		s.driver["n3"], s.driver["n4"] = "580", "580"
		s.run()
		s.replaceTray("n3")
		s.driver["n3"] = "590"
		s.run(plan.EnvNodes, "n3")
		refusal := s.refuses("driverVersion is 590, where its rack has 580", "-p racks=r2")
		s.driver["n4"] = "590"
		s.obey(refusal)
		s.certifies("on n4: the present driver and firmware are not those that passed load")
	})
}

func TestEveryTargetedNodeMustBeTested(t *testing.T) {
	onSite(t, "\ntarget: {minCoverage: 50%}"+accepted, func(s *site) {
		s.changeNode("n2", func(node *corev1.Node) { node.Spec.Unschedulable = true })
		s.run()
		s.obey(s.refuses("n2: " + allOfThose + "\n  left out of run trial-1"))
		s.certifies()
	})
	onSite(t, "\ntarget: {expectNodes: 5}"+accepted, func(s *site) {
		s.run()
		refusal := s.refuses("the recipe's target has 5 nodes, and no run has found 1 of them")
		s.addNode("n5", "r2")
		s.obey(refusal)
		s.certifies("5 trays")
	})
}

func TestRunsThatProveNothing(t *testing.T) {
	onSite(t, accepted, func(s *site) {
		s.run(plan.EnvRacks, "r1")
		_, err := certificate.Of(s.runs, nil)
		require.ErrorIs(s.t, err, certificate.ErrNoAcceptance)

		s.run()
		whole := s.runs[1]
		ending := whole.Ending
		whole.Ending = nil
		s.refuses("run trial-2 has not finished", "argo retry")
		s.runs = append(s.runs, s.stored())
		s.certifies() // the copy that was saved later

		s.runs, whole.Ending, whole.Capture = s.runs[:2], ending, nil
		s.refuses("capture step failed")
	})
}

func TestARunOfAnotherClusterIsRefused(t *testing.T) {
	onSite(t, "\nchecks: ["+burnCheck+"]", func(s *site) {
		s.broken["n3"] = "burn"
		s.run()
		for _, name := range []string{"n1", "n2", "n3", "n4"} {
			s.replaceTray(name)
		}
		s.run(plan.EnvNodes, "n3")
		_, err := certificate.Of(s.runs, nil)
		require.ErrorIs(s.t, err, certificate.ErrOtherCluster)
	})
}

func TestTheClusterKnowsOfRunsThatWereNotGiven(t *testing.T) {
	onSite(t, accepted, func(s *site) {
		judge := func() *certificate.Document {
			document, err := certificate.Of(s.runs[:1], func(string) (now certificate.Now, err error) {
				if now.Records, err = s.store.Trays(s.t.Context(), store.Brief); err == nil {
					now.Nodes, err = live.List(s.t.Context(), s.api.Cluster, nil)
				}
				return now, err
			})
			require.NoError(s.t, err)
			return document
		}
		s.run()
		assert.Equal(s.t, s.written(s.certifies(), export.JSON), s.written(judge(), export.JSON))
		s.broken["n1"], s.gpu["n2"] = "look", "-new"
		s.run(plan.EnvChecks, "look")
		s.run(plan.EnvNodes, "n3")
		s.runs = slices.Delete(s.runs, 1, 2)
		s.refuses("n1: look\n  its record has an open fault from run trial-2") // as the last run was told
		s.replaceTray("n4")
		s.says(judge(), false, "3 of 4 trays", "n1: look\n  its record has an open fault from run trial-2, which was not given",
			"n2: "+allOfThose+"\n  its record has new hardware", "n4: "+allOfThose+"\n  the cluster now has another node")
	})
}

func TestAnAcceptanceAndItsRepairsAreABaseline(t *testing.T) {
	onSite(t, "\nchecks: ["+burnCheck+"]", func(s *site) {
		s.broken["n3"] = "burn"
		s.run()
		assert.False(s.t, s.judge().Digest().CanBeBaseline())
		s.replaceTray("n3")
		s.run(plan.EnvNodes, "n3")
		require.NoError(s.t, s.store.PinJoined(s.t.Context(), s.certifies().Digest()))

		s.speed = map[string]float64{"n1": 80, "n2": 80, "n3": 80, "n4": 80}
		drifted := s.submit()
		s.is(drifted, results.RunFailed, "below baseline trial-1")
		assert.Len(s.t, drifted.Outliers, 4, "the new tray has its own past")
		own, err := s.store.Digest(s.t.Context(), "run-1")
		require.NoError(s.t, err)
		assert.Equal(s.t, results.RunFailed, own.Verdict)
	})
}

func TestTheShippedRecipesCloseAnAcceptance(t *testing.T) {
	shipped := func(name string) plan.Plan {
		data, err := os.ReadFile("../../workflows/" + name)
		require.NoError(t, err)
		compiled, err := generator.Compile(compile.Options{}, compile.Source{Name: name, Data: data})
		require.NoError(t, err)
		return compiled.Recipes[0].Plan
	}
	acceptance, repair := shipped("nvl72-acceptance.yaml"), shipped("nvl72-repair.yaml")
	onSite(t, accepted, func(s *site) {
		s.act = func(j job, node string) *agent.Result {
			result := s.perform(j, node)
			result.Evidence.Metrics = map[string]float64{}
			step := acceptance.Checks[slices.Index(plan.Names(acceptance.Checks), j.step)]
			for _, speed := range formats.Speeds(step.Parser) {
				result.Evidence.Metrics[speed] = 950
			}
			return result
		}
		s.plan, s.broken["n3"] = acceptance, "gpu-burn"
		s.run()
		s.refuses("n3: gpu-burn\n")
		s.replaceTray("n3")
		s.runPlan("repair", repair, plan.EnvNodes, "n3")
		refusal := s.refuses("n3: rdma-cross-rack, cross-rack\n")
		require.Len(s.t, refusal.Commands, 1, "its partner makes this small rack whole")
		s.obey(refusal)
		document := s.certifies("serial-n3 replaced by serial-n3-new")
		page := s.written(document, export.HTML)
		for _, limit := range []string{"&gt;= 692; &gt;= 855 (peers: 950)", "&gt;= 90; ", "level 3"} {
			assert.Contains(s.t, page, limit)
		}
	})
}

func TestAFailureThatRetryAnsweredIsOnTheCertificate(t *testing.T) {
	onSite(t, accepted, func(s *site) {
		s.broken["n3"] = "burn"
		s.run()
		s.broken["n3"] = ""
		s.retry()
		s.runs[0] = s.stored()
		s.certifies("n3, rack r2, slot 3\n  failed burn in run trial-1: Xid 48")
	})
}

// Trays break and are swapped between runs and Retries. What the pods saw is the oracle.
func TestNoRandomRepairsLeadToAFalseCertificate(t *testing.T) {
	nodes, checks := []string{"n1", "n2", "n3", "n4"}, strings.Split(allOfThose, ", ")
	for seed := range uint64(8) {
		onSite(t, accepted, func(s *site) {
			random := rand.New(rand.NewPCG(seed, 0))
			pick := func(from []string) string { return from[random.IntN(len(from))] }
			var noting sync.Mutex
			hardware, proven := map[string]string{}, map[checkOnNode]bool{}
			s.act = func(j job, node string) *agent.Result {
				noting.Lock()
				defer noting.Unlock()
				if now := s.gpu[node] + " " + s.nic[node]; hardware[node] != now {
					hardware[node] = now
					for _, check := range checks {
						delete(proven, checkOnNode{check, node})
					}
				}
				failed := slices.ContainsFunc(j.nodes, func(member string) bool { return s.broken[member] == j.step })
				if whole := len(j.nodes) >= map[string]int{"links": 2, "across": 4}[j.step]; failed || whole {
					proven[checkOnNode{j.step, node}] = !failed
				}
				return s.perform(j, node)
			}
			swap := func(node string, round int) {
				switch s.broken[node] = ""; random.IntN(4) {
				case 0:
					s.gpu[node] = fmt.Sprint("-", round)
				case 1:
					s.nic[node] = fmt.Sprint("-", round)
				case 2:
					s.gpu[node], s.nic[node] = fmt.Sprint("-", round), fmt.Sprint("-", round)
					s.changeNode(node, func(n *corev1.Node) {
						n.UID, n.Status.NodeInfo.SystemUUID = types.UID(fmt.Sprint(node, round)), fmt.Sprint(node, round)
					})
				}
			}
			s.broken[pick(nodes)] = pick(append(checks, ""))
			s.run()
			for round := range 4 {
				if swap(pick(nodes), round); random.IntN(4) == 0 {
					s.broken[pick(nodes)] = pick(checks)
				}
				if choices := [][]string{{plan.EnvNodes, pick(nodes)}, {plan.EnvRacks, "r2"}, {plan.EnvChecks, pick(checks)}, {}, nil}; random.IntN(len(choices)) == 0 {
					s.retry()
					s.runs[len(s.runs)-1] = s.stored()
				} else {
					s.run(choices[random.IntN(len(choices))]...)
				}
				for key := range proven {
					assert.True(s.t, proven[key] || !s.judge().Certified, "seed %d: certified, though %v failed", seed, key)
				}
				assert.True(s.t, len(proven) == len(nodes)*len(checks) || !s.judge().Certified, "seed %d: certified with only %v", seed, proven)
			}
			clear(s.broken)
			s.run(plan.EnvChecks, "look")
			if refusal := s.judge(); !refusal.Certified {
				s.obey(refusal)
			}
			assert.True(s.t, s.judge().Certified, "seed %d: %s", seed, s.judge().Text())
		})
	}
}

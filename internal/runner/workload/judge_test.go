package workload

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/formats"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// cleanObservation is an MPI gang on nodes a and b that passed.
func cleanObservation() *observation {
	shown := &evidence.Evidence{Seen: true, Complete: true, Metrics: map[string]float64{"busBandwidthGBps": 900, "algBandwidthGBps": 500}}
	return &observation{
		step: &plan.Step{
			Parser: "nccl",
			Clock:  plan.Clock{Startup: 600, Timeout: 900}, Workload: plan.Workload{Launcher: plan.LauncherMPI},
		},
		expect: []string{"busBandwidthGBps >= 800", "algBandwidthGBps >= 400"},
		nodes:  []string{"a", "b"}, down: map[string]bool{},
		pods: []podState{
			{node: "a", started: true, ended: true, result: &agent.Result{Evidence: shown}},
			{node: "b", index: 1, started: true, ended: true, result: &agent.Result{}},
		},
	}
}

func TestCausesSayWhomToBlame(t *testing.T) {
	crash := func(s *observation, code int, line string) {
		s.step.Parser = ""
		s.pods[0].result = &agent.Result{First: &agent.Fault{Cause: agent.Crashed, Node: "a", Detail: "sh ended", ExitCode: code}, LastLine: line}
	}
	logSays := func(s *observation, causes ...cause.Cause) {
		crash(s, 1, "")
		s.step.Parser, s.pods[1].host = "nccl", "st-job-1"
		s.pods[0].result.Evidence = &evidence.Evidence{Seen: true, Causes: append(causes, cause.New(cause.EvidenceMissing, "no footer"))}
	}
	withStatus := func(s *observation, status corev1.PodStatus) {
		s.pods[1] = stateOf(&corev1.Pod{Spec: corev1.PodSpec{NodeName: "b"}, Status: status})
	}
	evicted := func(reason string) corev1.PodStatus {
		return corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: reason}}}
	}
	for want, change := range map[string]func(*observation){
		"error not-started: a typo":             func(s *observation) { crash(s, 127, "sh: 1: nvidai-smi: not found") },
		"error not-started: a syntax error":     func(s *observation) { crash(s, 2, `sh: 1: Syntax error: end of file unexpected (expecting "fi")`) },
		"failed crashed@a: any other exit code": func(s *observation) { crash(s, 2, "checksum differs") },
		"failed crashed: all died alike": func(s *observation) {
			crash(s, 1, "usage")
			s.pods[0].result.Own = s.pods[0].result.First
			s.pods[1].result = s.pods[0].result
		},
		"error memory-limit: a LimitRange": func(s *observation) { s.pods[1].oomKilled, s.pods[1].memoryLimit = true, "512Mi" },
		"failed out-of-memory@b: the recipe's own limit": func(s *observation) {
			s.pods[1].oomKilled, s.pods[1].memoryLimit = true, "512Mi"
			s.step.Workload.Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("512Mi")}
		},
		"error node-busy@b: preempted": func(s *observation) { withStatus(s, evicted(corev1.PodReasonPreemptionByScheduler)) },
		"error pod-lost@b: evicted":    func(s *observation) { withStatus(s, evicted(corev1.PodReasonTerminationByKubelet)) },
		"error image-not-pulled: no image": func(s *observation) {
			waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "not found"}}
			withStatus(s, corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: Container, State: waiting}}})
			s.lateStart = true
		},
		"failed nic-fault@b: the log names a pod":  func(s *observation) { logSays(s, cause.New(cause.NICFault, "port error").On("st-job-1")) },
		"failed nic-fault@b: the log names a node": func(s *observation) { logSays(s, cause.New(cause.NICFault, "port error").On("b.example.com")) },
		"failed crashed@a gpu-fault: a short name that two nodes share": func(s *observation) {
			logSays(s, cause.New(cause.GPUFault, "ECC").On("b"))
			s.pods = append(s.pods, podState{node: "b.two", started: true, ended: true, result: &agent.Result{}})
			s.nodes, s.pods[1].node = []string{"a", "b.one", "b.two"}, "b.one"
		},
		"failed pod-lost@b gpu-fault@b: a fault, and then the node is lost": func(s *observation) {
			logSays(s, cause.New(cause.GPUFault, "ECC").On("b"))
			s.pods[1].ended, s.down["b"] = false, true
		},
		"error pod-lost@b: what the peers of a lost node see": func(s *observation) {
			logSays(s, cause.New(cause.NVLinkFault, "NVLink error").On("a"))
			s.pods[1].ended, s.down["b"] = false, true
		},
		"failed crashed@a: a victim's daemon is lost": func(s *observation) { logSays(s, cause.New(cause.DaemonLost, "lost").On("st-job-1")) },
		"error imex-missing: set-up explains a crash": func(s *observation) { logSays(s, cause.New(cause.IMEXMissing, "no channel")) },
	} {
		s := cleanObservation()
		change(s)
		outcome := s.judge()
		got := string(outcome.Verdict)
		for _, c := range outcome.Causes {
			got += " " + strings.TrimSuffix(string(c.Code)+"@"+c.Node, "@")
		}
		assert.True(t, strings.HasPrefix(want, got+":"), "%s: got %s", want, got)
	}
}

func TestAWorkloadWhoseRunnerIsGoneIsJudgedByItsJob(t *testing.T) {
	s := cleanObservation()
	var read terms
	require.NoError(t, json.Unmarshal([]byte((&gang{Attempt: &Attempt{Step: s.step}, nodes: s.nodes, expect: s.expect}).terms()), &read))
	assert.Equal(t, results.Passed, read.unattended(s.pods).judge().Verdict)

	s.pods[0].result.Evidence.Metrics["busBandwidthGBps"] = 90
	s.pods[1].ended, s.pods[1].result = false, nil
	assert.Equal(t, []cause.Code{cause.TooSlow}, read.unattended(s.pods).judge().Causes.Codes())
	s.pods[0].ended, s.pods[0].result = false, nil
	assert.Equal(t, results.Error, read.unattended(s.pods).judge().Verdict)
}

func TestAToolOfOneNodeMustReportOnEveryNode(t *testing.T) {
	// The inventory script exits 0 on a node whose container has no nvidia-smi.
	const missing = "sh: nvidia-smi: not found\nSEATRIAL_FAILED nvidia-smi --query-gpu=index exited with 127\nSEATRIAL_DONE\n"
	for _, test := range []struct {
		parser, logOfB string
		verdict        results.Verdict
		reason         string
	}{
		{"nvidia-smi", missing, results.Error, "on b: nvidia-smi was not found in the container"},
		{"dcgm", "", results.Error, "on b: the log has no DCGM report; dcgmi diag prints one with -j"},
		{"megatron", "", results.Passed, ""},
		{"metrics", "", results.Passed, ""},
	} {
		t.Run(test.parser, func(t *testing.T) {
			parser, err := formats.New(test.parser, evidence.Want{})
			require.NoError(t, err)
			shown, err := evidence.Read(parser, strings.NewReader(test.logOfB))
			require.NoError(t, err)
			s := cleanObservation()
			s.step.Parser, s.step.Workload.Launcher, s.expect = test.parser, plan.LauncherExec, nil
			s.pods[1].result.Evidence = &shown

			outcome := s.judge()
			assert.Equal(t, test.verdict, outcome.Verdict)
			assert.Equal(t, test.reason, outcome.Reason)
			if test.verdict != results.Passed {
				assert.Equal(t, []string{"b"}, outcome.Suspects)
			}
		})
	}
}

func TestMergedOutputDoesNotProveEachNode(t *testing.T) {
	s := cleanObservation()
	s.step.Parser, s.expect = "dcgm", nil
	outcome := s.judge()
	assert.Equal(t, results.Error, outcome.Verdict)
	assert.Contains(t, outcome.Reason, "use launcher exec")

	s.nodes, s.pods = s.nodes[:1], s.pods[:1]
	assert.Equal(t, results.Passed, s.judge().Verdict)
}

func TestASidecarKeepsAnEndedPodBusy(t *testing.T) {
	pod := &corev1.Pod{Status: corev1.PodStatus{
		InitContainerStatuses: []corev1.ContainerStatus{{Name: "sidecar", Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}},
		ContainerStatuses:     []corev1.ContainerStatus{{Name: Container, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}}},
	}}
	assert.True(t, stateOf(pod).ended)
	assert.True(t, stateOf(pod).busy)
	pod.Status.InitContainerStatuses[0].State = pod.Status.ContainerStatuses[0].State
	assert.False(t, stateOf(pod).busy)
}

func TestVerdicts(t *testing.T) {
	crashOnA := &agent.Fault{Cause: agent.Crashed, Node: "a", Detail: "rank 1 ended with exit code 1"}
	shown := func(s *observation) *evidence.Evidence { return s.pods[0].result.Evidence }
	wrong := cause.List{cause.New(cause.WrongValues, "wrong values")}
	silence := func(s *observation) { s.pods[1].ended, s.pods[1].result = false, nil }
	for name, test := range map[string]struct {
		change  func(*observation)
		verdict results.Verdict
		reason  string
		suspect string
	}{
		"clean": {func(*observation) {}, results.Passed, "", ""},
		"every violation is given": {func(s *observation) {
			shown(s).Metrics = map[string]float64{"busBandwidthGBps": 612, "algBandwidthGBps": 300}
		},
			results.Failed, "612.*800.*300.*400", ""},
		"no evidence at all": {func(s *observation) { s.pods[0].result.Evidence = nil }, results.Failed, "no pod reported", ""},
		"a crash names its node": {func(s *observation) { s.pods[0].result.First, shown(s).Complete = crashOnA, false },
			results.Failed, "on a: rank 1", "a"},
		"wrong data blames no rank for exiting": {func(s *observation) { s.pods[0].result.First, shown(s).Causes = crashOnA, wrong },
			results.Failed, "^wrong values$", ""},
		"a tool that never started": {func(s *observation) {
			s.pods[0].result.First, shown(s).Causes = crashOnA, cause.List{cause.New(cause.MPIFailed, "no slots")}
		}, results.Error, "no slots", ""},
		"a crash that follows a deleted peer": {func(s *observation) { s.pods[0].result.First, s.pods[1].disruption = crashOnA, podDeleted },
			results.Error, "on b: its pod was deleted", "b"},
		"a crash that follows a dead node": {func(s *observation) { silence(s); s.pods[0].result.First, s.down["b"] = crashOnA, true },
			results.Error, "node b stopped being Ready", "b"},
		"out of memory though the exit was clean": {func(s *observation) { s.pods[1].oomKilled = true }, results.Failed, "on b: .*OOMKilled", "b"},
		"a pod that never reports":                {silence, results.Error, "no word from b", "b"},
		"a hang that not even SIGKILL ends": {func(s *observation) { silence(s); s.timedOut = []string{"b"} },
			results.Failed, "timeout of 15m", "b"},
		"cut short is no failure": {func(s *observation) {
			silence(s)
			shown(s).Causes, shown(s).Complete = cause.List{cause.New(cause.EvidenceMissing, "no footer")}, false
			s.interruption = cause.List{cause.New(cause.OutOfTime, "cut short")}
		},
			results.Error, "^cut short$", ""},
		"a crash that leaves a process stuck": {func(s *observation) {
			silence(s)
			s.pods[0].result.First = &agent.Fault{Cause: agent.Crashed, Node: "b", Detail: "died"}
		},
			results.Failed, "on b: died", "b"},
		"a crash beside a node that fell silent": {func(s *observation) { silence(s); s.pods[0].result.First = crashOnA }, results.Error, "no word from b", "b"},
		"wrong data, then a lost peer": {func(s *observation) {
			s.pods[0].result.First, shown(s).Causes = &agent.Fault{Cause: agent.Lost, Node: "b"}, wrong
		},
			results.Failed, "^wrong values$", ""},
		"half placed": {func(s *observation) {
			s.lateStart, s.pods[1] = true, podState{waiting: obstacle{words: "Unschedulable: Insufficient nvidia.com/gpu"}}
		},
			results.Error, "startupTimeout of 10m on b: Unschedulable: Insufficient", "b"},
		"pods that are refused": {func(s *observation) { s.pods, s.refusal = nil, "violates PodSecurity" },
			results.Error, "refused its pods: violates PodSecurity", ""},
		"a pod short":          {func(s *observation) { s.pods = s.pods[:1] }, results.Error, "never all created", ""},
		"two pods on one node": {func(s *observation) { s.pods[1].node = "a" }, results.Error, "one on each node", ""},
		"a pass with no log":   {func(s *observation) { s.unread = []string{"a"} }, results.Error, "log could not be read", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := cleanObservation()
			test.change(s)
			outcome := s.judge()
			assert.Equal(t, test.verdict, outcome.Verdict)
			assert.Regexp(t, test.reason, outcome.Reason)
			if test.suspect == "" {
				assert.Empty(t, outcome.Suspects)
			} else {
				assert.Equal(t, []string{test.suspect}, outcome.Suspects)
			}
		})
	}
}

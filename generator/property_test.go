package generator_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/generator"
	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/plan"
)

var awkwardTexts = []string{
	"{{workflow.name}}", "{{=1+1}}", "{{", "}}", "{{{x}}}", "$(HOME)", "$$", "${maxBytes}", "${gpusPerNode}", `"'\`, `\u007b`,
	"two\nlines\n", " edges ", "", "yes", "\x1b[31m", "é 漢 🚀", "\u2028",
}

type randomStep struct {
	Name           string                       `json:"name"`
	Use            string                       `json:"use,omitempty"`
	Scope          string                       `json:"scope,omitempty"`
	Needs          []string                     `json:"needs,omitempty"`
	Image          string                       `json:"image"`
	Command        []string                     `json:"command"`
	Env            map[string]string            `json:"env"`
	Timeout        string                       `json:"timeout"`
	StartupTimeout string                       `json:"startupTimeout"`
	Backoff        string                       `json:"backoff"`
	Retries        int                          `json:"retries"`
	Repeat         int                          `json:"repeat,omitempty"`
	Resources      map[string]map[string]string `json:"resources"`
}

type randomSpec struct {
	GPU      string        `json:"gpu"`
	Setup    []*randomStep `json:"setup"`
	Checks   []*randomStep `json:"checks"`
	Teardown []*randomStep `json:"teardown"`
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func newRandomStep(random *rand.Rand, name string) *randomStep {
	duration := func(longest time.Duration) string { return time.Duration(1 + random.Int64N(int64(longest))).String() }
	return &randomStep{
		Name: name, Image: "busybox", Command: []string{"run", pick(random, awkwardTexts...)},
		Env:     map[string]string{"TEXT": pick(random, awkwardTexts...)},
		Timeout: duration(3 * time.Hour), StartupTimeout: duration(time.Hour), Backoff: duration(5 * time.Minute), Retries: random.IntN(4),
		Resources: map[string]map[string]string{pick(random, "requests", "limits"): {
			"cpu": pick(random, "50m", "0.1", "2"), "memory": pick(random, "64Mi", "0.25Gi", "1024Mi", "1G"), "rdma/ib": pick(random, "1", "4"),
		}},
	}
}

func newRandomSpec(random *rand.Rand) randomSpec {
	spec := randomSpec{GPU: pick(random, "gb200", "gb300", "h100")}
	for i := range random.IntN(3) {
		spec.Setup = append(spec.Setup, newRandomStep(random, fmt.Sprintf("up-%d", i)))
	}
	for i := range random.IntN(3) {
		spec.Teardown = append(spec.Teardown, newRandomStep(random, fmt.Sprintf("down-%d", i)))
	}
	stage := map[string]int{"once": 0, "node": 1, "rack": 1, "fleet": 2}
	for i := range 1 + random.IntN(8) {
		check := newRandomStep(random, fmt.Sprintf("%d-check", i))
		check.Scope, check.Repeat = pick(random, "once", "once", "node", "rack", "fleet"), random.IntN(3)
		if check.Scope != "once" {
			check.Use = pick(random, "", "nccl-all-reduce", "nccl-loopback")
		}
		for _, earlier := range spec.Checks {
			if stage[earlier.Scope] <= stage[check.Scope] && random.IntN(3) == 0 {
				check.Needs = append(check.Needs, earlier.Name)
			}
		}
		spec.Checks = append(spec.Checks, check)
	}
	random.Shuffle(len(spec.Checks), func(i, j int) { spec.Checks[i], spec.Checks[j] = spec.Checks[j], spec.Checks[i] })
	return spec
}

func (s randomSpec) generate(t *testing.T) *wfv1.WorkflowTemplate {
	t.Helper()
	body, err := json.Marshal(s)
	require.NoError(t, err)
	recipe := generator.File{Name: "random.yaml", Data: fmt.Appendf(nil, "apiVersion: seatrial.dev/v1\nkind: Recipe\nmetadata: {name: random}\nspec: %s", body)}
	result, err := generator.Generate(generator.Options{}, recipe)
	require.NoError(t, err)
	again, err := generator.Generate(generator.Options{}, recipe)
	require.NoError(t, err)
	require.Equal(t, result, again, "same input, same bytes")
	return acceptedByArgo(t, result.Files[0].Data)
}

func TestRandomRecipes(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			spec := newRandomSpec(random)
			template := spec.generate(t)
			for role, steps := range map[plan.Role][]*randomStep{plan.RoleSetup: spec.Setup, plan.RoleCheck: spec.Checks, plan.RoleTeardown: spec.Teardown} {
				for _, written := range steps {
					requireSoundPod(t, written, template.GetTemplateByName(role.Template(written.Name)))
				}
			}
			deadline := *template.Spec.ActiveDeadlineSeconds
			require.Equal(t, longestRun(t, template, template.Spec.Entrypoint), deadline)

			spec.Checks[random.IntN(len(spec.Checks))].Retries++
			require.GreaterOrEqual(t, *spec.generate(t).Spec.ActiveDeadlineSeconds, deadline, "a retry shrank the deadline")
		})
	}
}

func TestLargestRecipe(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	spec := randomSpec{GPU: "gb300"}
	for i := range compile.MaxSteps {
		check := newRandomStep(random, fmt.Sprintf("check-%d", i))
		check.Use = "nccl-all-reduce"
		spec.Checks = append(spec.Checks, check)
	}
	stored, err := json.Marshal(spec.generate(t))
	require.NoError(t, err)
	require.Less(t, 2*len(stored), 1<<20, "a Workflow holds its templates twice")
}

func requireSoundPod(t *testing.T, written *randomStep, pod *wfv1.Template) {
	t.Helper()
	require.Equal(t, plan.EnvTask, pod.Container.Env[0].Name)
	literal := pod.Container.Env[0].Value
	require.NotRegexp(t, `\{\{|\}\}|\$`, literal, "Argo or the kubelet would change this")
	var task plan.Task
	require.NoError(t, json.Unmarshal([]byte(literal), &task))
	workload, clock := task.Step.Workload, task.Step.Clock
	require.Equal(t, written.Command, workload.Command[:len(written.Command)])
	require.Equal(t, written.Env["TEXT"], workload.Env["TEXT"])

	asked, err := time.ParseDuration(written.Timeout)
	require.NoError(t, err)
	require.GreaterOrEqual(t, clock.Timeout.Duration(), asked)
	require.Less(t, clock.Timeout.Duration(), asked+time.Second)
	require.Less(t, clock.Startup+clock.Timeout+clock.KillAfter(), clock.Wait(), "the check ends before the runner stops waiting")
	require.Less(t, plan.Seconds(clock.Repeat)*clock.Wait(), task.Deadline-task.Margin, "the runner reports before Kubernetes steps in")
	require.EqualValues(t, task.Deadline, pod.ActiveDeadlineSeconds.IntValue())

	for name, limit := range workload.Resources.Limits {
		request := workload.Resources.Requests[name]
		require.LessOrEqual(t, request.Cmp(limit), 0, name)
		if strings.Contains(string(name), "/") {
			require.Zero(t, request.Cmp(limit), name)
		}
	}
}

var dependency = regexp.MustCompile(`([\w-]+)\.Succeeded`)

// longestRun works out the worst case from the generated templates alone, as Argo would run them.
func longestRun(t *testing.T, workflow *wfv1.WorkflowTemplate, name string) int64 {
	t.Helper()
	template := workflow.GetTemplateByName(name)
	if template.Steps != nil {
		require.Len(t, template.Steps, 1, "the racks run at once")
		return longestRun(t, workflow, template.Steps[0].Steps[0].Template)
	}
	if template.DAG == nil {
		backoff, err := time.ParseDuration(template.RetryStrategy.Backoff.Duration)
		require.NoError(t, err)
		attempt := int64(template.ActiveDeadlineSeconds.IntValue()) + int64(plan.ControllerDelay) + int64(backoff.Seconds())
		return int64(template.RetryStrategy.Limit.IntValue()+1) * attempt
	}
	ends, mutexFree, longest := map[string]int64{}, int64(0), int64(0)
	for _, task := range template.DAG.Tasks {
		require.True(t, slices.Contains(strings.Fields(template.DAG.Target), task.Name), "%s does not count towards the phase", task.Name)
		var begin int64
		for _, match := range dependency.FindAllStringSubmatch(task.Depends, -1) {
			require.Contains(t, ends, match[1])
			require.Nil(t, workflow.GetTemplateByName(match[1]).Synchronization, "a task with a mutex may have no dependant")
			begin = max(begin, ends[match[1]])
		}
		ends[task.Name] = begin + longestRun(t, workflow, task.Template)
		if workflow.GetTemplateByName(task.Template).Synchronization != nil {
			ends[task.Name] += max(mutexFree-begin, 0)
			mutexFree = ends[task.Name]
		}
		longest = max(longest, ends[task.Name])
	}
	return longest
}

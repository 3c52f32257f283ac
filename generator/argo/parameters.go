package argo

import (
	"fmt"
	"strconv"
	"strings"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/plan"
)

// The parameters of a run.
const (
	checksParameter          = "checks"
	nodesParameter           = "nodes"
	racksParameter           = "racks"
	includeCordonedParameter = "include-cordoned"
	keepEnvironmentParameter = "keep-environment"
)

func (b *builder) runParameters() []wfv1.Parameter {
	return []wfv1.Parameter{
		listParameter(checksParameter, "Run only these checks, separated by commas. Empty runs all: "+strings.Join(plan.Names(b.Checks), ", ")+"."),
		listParameter(nodesParameter, "Test only these nodes, separated by commas. Empty tests all."),
		listParameter(racksParameter, "Test only these racks, separated by commas. Empty tests all."),
		switchParameter(includeCordonedParameter, "Test cordoned nodes too, as after a repair.", b.Outline.Target.IncludeCordoned),
		switchParameter(keepEnvironmentParameter, "Skip teardown, to debug what setup made.", false),
	}
}

func listParameter(name, description string) wfv1.Parameter {
	return wfv1.Parameter{Name: name, Value: wfv1.AnyStringPtr(""), Description: wfv1.AnyStringPtr(description)}
}

func switchParameter(name, description string, on bool) wfv1.Parameter {
	parameter := listParameter(name, description)
	parameter.Value, parameter.Enum = wfv1.AnyStringPtr(strconv.FormatBool(on)), []wfv1.AnyString{"false", "true"}
	return parameter
}

func parameterEnv(variable, parameter string) corev1.EnvVar {
	return corev1.EnvVar{Name: variable, Value: "{{workflow.parameters." + parameter + "}}"}
}

func keepEnvironmentEnv() corev1.EnvVar {
	return parameterEnv(plan.EnvKeepEnvironment, keepEnvironmentParameter)
}

func runParametersEnv() []corev1.EnvVar {
	return []corev1.EnvVar{
		parameterEnv(plan.EnvChecks, checksParameter),
		parameterEnv(plan.EnvNodes, nodesParameter),
		parameterEnv(plan.EnvRacks, racksParameter),
		parameterEnv(plan.EnvIncludeCordoned, includeCordonedParameter),
		keepEnvironmentEnv(),
	}
}

// whenSelected has Argo show a check that does not run as skipped, and not as passed. The first step refuses a parameter
// that holds anything but the names of checks, and `argo retry -p` drops the parameters that it is not given.
func whenSelected(check plan.Step) string {
	if check.Skip != "" {
		return "false"
	}
	noneOrThis := `^[^a-z0-9]*$|(^|[^a-z0-9-])` + check.Name + `($|[^a-z0-9-])`
	return fmt.Sprintf("{{=(workflow.parameters.%s ?? '') matches '%s'}}", checksParameter, noneOrThis)
}

func inputTag(name string) string { return "{{inputs.parameters." + name + "}}" }

// takeInput declares an input of a pod's template and hands it to the runner in a variable.
// With its default, a pod that someone picks as the entrypoint gets to say why that cannot work.
func takeInput(template *wfv1.Template, name, variable string) {
	template.Inputs.Parameters = append(template.Inputs.Parameters, wfv1.Parameter{Name: name, Default: wfv1.AnyStringPtr("")})
	addEnv(template, corev1.EnvVar{Name: variable, Value: inputTag(name)})
}

func pass(arguments *wfv1.Arguments, name, value string) {
	arguments.Parameters = append(arguments.Parameters, wfv1.Parameter{Name: name, Value: wfv1.AnyStringPtr(value)})
}

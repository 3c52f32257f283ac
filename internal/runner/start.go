package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/runner/quarantine"
	"github.com/seatrial/seatrial/internal/text"
)

// start checks the parameters before setup spends anything on the run.
func (r *runner) start(ctx context.Context) ending {
	header, err := r.open(ctx)
	switch {
	case err != nil:
		return couldNotTest(err)
	case header.Refused:
		return final(header.Halted)
	}
	return passed("the run's parameters are valid")
}

// open stores the run's header with the parameters of this pod.
func (r *runner) open(ctx context.Context) (*results.Header, error) {
	header, err := r.headerOrNew(ctx)
	if err != nil {
		return nil, err
	}
	header.Halted, header.Misnamed, header.Refused = "", false, false
	var refusal error
	switch header.Parameters, refusal = readParameters(os.Getenv, header.Outline); {
	case refusal != nil:
	case header.Parameters.TeardownOnly:
		others, running, err := r.recipeRuns(ctx)
		if r.warn(err); err == nil {
			header.TearsDown = latestLeak(others, running)
		}
	default:
		workflow, err := r.workflow(ctx)
		if err != nil {
			return nil, err
		}
		if refusal = workflow.wrongEntrypoint(); workflow.retriesEverything() {
			refusal = errRetriesEverything
		}
		release, tooOld, err := r.home.Version(ctx)
		if r.warn(err); tooOld && header.Outline.Target.KubeconfigSecret == "" {
			refusal = fmt.Errorf("this cluster runs Kubernetes %s, and a check's Job needs %s or later; upgrade it", release, kube.Oldest)
		}
		// Another cluster may not exist before setup.
		if refusal == nil && header.Outline.Results.Quarantine && header.Outline.Target.KubeconfigSecret == "" {
			if refusal, err = quarantine.Refusal(ctx, r.home); err != nil {
				return nil, err
			}
		}
	}
	if refusal != nil {
		header.Parameters, header.Halted, header.Refused = results.Parameters{}, refusal.Error(), true
	}
	return header, r.store.PutHeader(ctx, header)
}

// headerOrNew makes up a header for a run that has none yet. The caller stores it.
func (r *runner) headerOrNew(ctx context.Context) (*results.Header, error) {
	header, err := r.header(ctx)
	if !neverOpened(err) {
		return header, err
	}
	header = &results.Header{ID: r.run, Format: results.Version, Namespace: r.home.Namespace, Started: time.Now().UTC(), Outline: *r.task.Outline}
	if errors.Is(err, errEntrypoint) {
		header.Halted, header.Refused = err.Error(), true
	}
	if finishBy := header.Outline.FinishBy; finishBy.Clock != "" {
		header.FinishBy, err = finishBy.After(header.Started)
		return header, err
	}
	return header, nil
}

// readParameters checks what Argo does not: `-p` evades a parameter's enum.
func readParameters(getenv func(string) string, outline plan.Outline) (results.Parameters, error) {
	var problems []error
	list := func(parameter, variable string, invalid func(string) string) []string {
		names := strings.FieldsFunc(getenv(variable), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
		for _, name := range names {
			if why := invalid(name); why != "" {
				problems = append(problems, fmt.Errorf("parameter %s: %q %s", parameter, text.Line(name, 80), why))
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(names)))
	}
	flag := func(parameter, variable string) bool {
		value, err := parseFlag(getenv(variable))
		if err != nil {
			problems = append(problems, fmt.Errorf("parameter %s: %w", parameter, err))
		}
		return value
	}
	unlessValid := func(validate func(string) []string, what string) func(string) string {
		return func(name string) string {
			if len(validate(name)) > 0 {
				return "cannot be the name of a " + what + "; give names separated by commas"
			}
			return ""
		}
	}
	var parameters results.Parameters
	parameters.Checks = list("checks", plan.EnvChecks, func(name string) string {
		var known []string
		for _, check := range outline.Checks {
			known = append(known, check.Name)
		}
		if slices.Contains(known, name) {
			return ""
		}
		return "is not a check of this recipe, which has " + text.Some(text.NearestFirst(name, known), 20)
	})
	parameters.Nodes = list("nodes", plan.EnvNodes, unlessValid(validation.IsDNS1123Subdomain, "node"))
	parameters.Racks = list("racks", plan.EnvRacks, unlessValid(validation.IsValidLabelValue, "rack"))
	parameters.IncludeCordoned = flag("include-cordoned", plan.EnvIncludeCordoned)
	parameters.TeardownOnly = getenv(plan.EnvTeardownOnly) == "true"
	flag("keep-environment", plan.EnvKeepEnvironment)
	if parameters.TeardownOnly && len(outline.Teardown) == 0 {
		problems = append(problems, errors.New("this recipe has no teardown"))
	}
	return parameters, errors.Join(problems...)
}

func parseFlag(content string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(content)) {
	case "true":
		return true, nil
	case "false", "":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text.Line(content, 80))
}

// keepsEnvironment takes a value that start refused for false, so that nothing leaks.
func keepsEnvironment() bool {
	keep, _ := parseFlag(os.Getenv(plan.EnvKeepEnvironment))
	return keep
}

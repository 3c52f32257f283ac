// Package probe runs the cluster checks, which judge a cluster through its API alone.
package probe

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"k8s.io/client-go/rest"

	"github.com/seatrial/seatrial/internal/evidence/probe"
)

// Command is the argument of seatrial-runner that selects a probe.
const Command = "probe"

const envTimeout = "SEATRIAL_CHECK_TIMEOUT"

type check func(ctx context.Context, c *cluster, s settings, progress io.Writer) []result

var checks = map[string]check{
	"constraints":        checkConstraints,
	"expected-resources": checkResources,
	"gpu-readiness":      checkReadiness,
	"rack-inventory":     checkRacks,
}

// Main runs the check that args name in the cluster that the pod is in, and returns the exit code.
func Main(args []string, out io.Writer) int {
	results, err := run(args, out)
	if err != nil {
		results = []result{{probe.ItemError, "probe", err.Error()}}
	}
	return printResults(out, results)
}

func run(args []string, out io.Writer) ([]result, error) {
	chosen, s, err := readArgs(args)
	if err != nil {
		return nil, err
	}
	budget, err := budgetOf(os.Getenv(envTimeout))
	if err != nil {
		return nil, err
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, fmt.Errorf("the pod has no API token; the check needs a serviceAccountName: %w", err)
	}
	c, err := connect(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := withBudget(context.Background(), budget)
	defer cancel()
	return chosen(ctx, c, s, out), nil
}

// withBudget cancels rather than sets a deadline, so that the budget's end is told from a call that timed out.
func withBudget(ctx context.Context, budget time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	time.AfterFunc(budget, cancel)
	return ctx, cancel
}

// budgetOf leaves time to report, since the agent takes a command that reaches its timeout for a hang.
func budgetOf(text string) (time.Duration, error) {
	seconds, err := strconv.ParseInt(text, 10, 32)
	if err != nil || seconds <= 0 {
		return 0, fmt.Errorf("%s must be a number of seconds, and is %.20q", envTimeout, text)
	}
	timeout := time.Duration(seconds) * time.Second
	return timeout - min(max(timeout/10, 3*time.Second), 10*time.Second, timeout/2), nil
}

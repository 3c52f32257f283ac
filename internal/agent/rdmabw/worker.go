package rdmabw

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/perftest"
)

const (
	tool  = "ib_write_bw"
	retry = 200 * time.Millisecond
	// lingering is how long a server may outlast its client, and a killed process its signal.
	lingering = time.Second
)

// worker runs the tool on one pod's NICs.
type worker struct {
	Pod
	seconds int
	// flags holds the tool's arguments for each NIC of the survey.
	flags       [][]string
	stopServers func() map[int]outcome
	logging     sync.Mutex
}

func (w *worker) limit() time.Duration { return time.Duration(w.seconds)*time.Second + w.Patience }

func (w *worker) obey(ctx context.Context, o order) answer {
	switch {
	case o.Survey:
		return answer{Survey: w.survey(ctx)}
	case o.Serve != nil:
		serving, kill := context.WithCancel(ctx)
		wait := each(o.Serve, func(j job) outcome { return w.serve(serving, j) })
		w.stopServers = func() map[int]outcome {
			defer kill()
			defer time.AfterFunc(lingering, kill).Stop()
			return wait()
		}
	case o.Send != nil:
		return answer{Outcomes: each(o.Send, func(j job) outcome { return w.send(ctx, j) })()}
	case o.Stop:
		return answer{Outcomes: w.stopServers()}
	case o.Report != nil:
		o.Report.Print(w.Log)
	}
	return answer{}
}

// each starts all the jobs at once.
func each(jobs []job, run func(job) outcome) (wait func() map[int]outcome) {
	var running sync.WaitGroup
	outcomes := make([]outcome, len(jobs))
	for i, j := range jobs {
		running.Go(func() { outcomes[i] = run(j) })
	}
	return func() map[int]outcome {
		running.Wait()
		byNIC := map[int]outcome{}
		for i, j := range jobs {
			byNIC[j.NIC] = outcomes[i]
		}
		return byNIC
	}
}

// serve has an error only if the server failed by itself. The client has the measurement.
func (w *worker) serve(ctx context.Context, j job) outcome {
	args := slices.Concat(w.flags[j.NIC], []string{"-p", strconv.Itoa(j.Port)})
	output, err := w.run(ctx, tool, args...)
	w.quote("receiving from "+j.Partner, args, output)
	if err == nil || ctx.Err() != nil {
		return outcome{}
	}
	return outcomeOf(output, err)
}

// send tries again while the server is not yet listening. Asking first would use up the server's one client.
func (w *worker) send(ctx context.Context, j job) outcome {
	ctx, cancel := context.WithTimeout(ctx, w.limit())
	defer cancel()
	args := slices.Concat(w.flags[j.NIC], []string{"-p", strconv.Itoa(j.Port), j.Address})
	for giveUp := time.Now().Add(w.Patience / 3); ; time.Sleep(retry) {
		output, err := w.run(ctx, tool, args...)
		result := outcomeOf(output, err)
		if result.Unanswered && time.Now().Before(giveUp) {
			continue
		}
		w.quote("sending to "+j.Partner, args, output)
		if err != nil && ctx.Err() != nil {
			return outcome{Error: cause.New(cause.Hung, "%s gave no result within %s", tool, w.limit())}
		}
		return result
	}
}

func outcomeOf(output []byte, exit error) outcome {
	shown, _ := evidence.Read(perftest.Format.New(evidence.Want{}), bytes.NewReader(output)) // memory cannot fail
	switch {
	case exit == nil && shown.Causes == nil:
		return outcome{Gbps: shown.Metrics[perftest.MetricGbps]}
	case exit != nil && (shown.Causes == nil || shown.Causes[0].Code == cause.EvidenceMissing):
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		return outcome{Error: cause.New(cause.ToolFailed, "%s: %v: %s", tool, exit, evidence.Clip(lines[len(lines)-1], 100))}
	}
	return outcome{Error: shown.Causes[0], Unanswered: bytes.Contains(output, []byte(perftest.Unanswered))}
}

// quote keeps the output of processes that ran at once apart.
func (w *worker) quote(what string, args []string, output []byte) {
	w.logging.Lock()
	defer w.logging.Unlock()
	fmt.Fprintf(w.Log, "%s: %s %s\n%s\n", what, tool, strings.Join(args, " "), bytes.TrimRight(output, "\n"))
}

// run does not wait for a killed process, which may be stuck in a driver for good.
func (w *worker) run(ctx context.Context, program string, args ...string) ([]byte, error) {
	path := ""
	for _, dir := range filepath.SplitList(w.getenv("PATH")) {
		found, _ := exec.LookPath(filepath.Join(dir, program))
		path = cmp.Or(path, found)
	}
	if path == "" {
		return nil, exec.ErrNotFound
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = w.Env
	var output []byte
	var err error
	ended := make(chan struct{})
	go func() {
		output, err = cmd.CombinedOutput()
		close(ended)
	}()
	select {
	case <-ended:
	case <-ctx.Done():
		select {
		case <-ended:
		case <-time.After(lingering):
			return nil, ctx.Err()
		}
	}
	return output, err
}

func (w *worker) getenv(name string) (value string) {
	for _, variable := range w.Env {
		if rest, found := strings.CutPrefix(variable, name+"="); found {
			value = rest
		}
	}
	return value
}

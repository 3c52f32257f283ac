// Package rdmabw is the command of the check rdma-bandwidth. It runs in every pod of a gang.
// The first pod chooses the pairs, keeps the rounds apart and judges. Each pod runs ib_write_bw on its own NICs, and logs their results.
package rdmabw

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"io"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/perftest"
)

// Gang is what the agent tells the command. The first member leads.
type Gang struct {
	Members []Member `json:"members"`
	// Own is the pod's place in Members.
	Own int `json:"own"`
	// GPU is the recipe's type, and Rails how many the pod requested by name.
	GPU     string        `json:"gpu,omitempty"`
	Rails   int           `json:"rails,omitempty"`
	Timeout time.Duration `json:"timeout"`
}

// Member is one pod.
type Member struct {
	Node    string `json:"node"`
	Address string `json:"address"`
	Rack    string `json:"rack,omitempty"`
}

// Pod is where the command runs.
type Pod struct {
	Gang
	// TLS admits only the gang's pods. A lone pod needs none.
	TLS *tls.Config
	// Port is where a pod awaits the first one. Its servers take the ports from ServerPort up, one for each NIC.
	Port, ServerPort int
	// Sys is where sysfs is.
	Sys string
	Env []string
	Log io.Writer
	// Patience is what one measurement may take beyond its seconds, for CUDA to start and the ends to connect.
	Patience time.Duration
}

// Run ends the pod's log with its report. An error means that nothing could be judged.
func Run(ctx context.Context, pod Pod, args []string) error {
	flags := flag.NewFlagSet(perftest.Driver, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	floor, seconds := flags.Float64("min-percent", 0, ""), flags.Int("seconds", 0, "")
	if err := flags.Parse(args); err != nil || *floor <= 0 || *seconds <= 0 || flags.NArg() > 0 {
		return errors.New("expected --min-percent N --seconds N; leave args alone, and set minPercent and seconds under `with`")
	}
	fmt.Fprintln(pod.Log, perftest.OpeningLine)
	own := &worker{Pod: pod, seconds: *seconds}
	if pod.Own > 0 {
		return own.follow(ctx)
	}
	// The worst round: a measurement, and the wait for its server to end.
	round := own.limit() + 3*lingering
	pods, err := dialAll(ctx, own, round+time.Minute)
	if err != nil {
		return err
	}
	return lead(ctx, pod.Members, pods, *floor, time.Now().Add(pod.Timeout-2*round))
}

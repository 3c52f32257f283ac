package plan

import (
	"fmt"
	"strings"
	"time"
)

// Seconds is a duration in the whole seconds that Kubernetes and Argo count in.
type Seconds int64

// SecondsOf rounds a duration up.
func SecondsOf(d time.Duration) Seconds {
	whole := Seconds(d / time.Second)
	if d%time.Second > 0 {
		whole++
	}
	return whole
}

// Duration converts to the standard type.
func (s Seconds) Duration() time.Duration { return time.Duration(s) * time.Second }

// String writes 1h30m rather than 1h30m0s.
func (s Seconds) String() string {
	text := s.Duration().String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText keeps the generated YAML readable.
func (s Seconds) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (s *Seconds) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("reading a duration: %w", err)
	}
	*s = SecondsOf(d)
	return nil
}

// Headroom is what a pod's deadline adds to a step's own time, so that Kubernetes never ends a step first.
type Headroom struct {
	RunnerStart Seconds `json:"runnerStart"` // for the runner's own pod to start
	Grace       Seconds `json:"grace"`       // for a workload to end once told to
	Margin      Seconds `json:"margin"`      // for the runner to store its result and clean up
}

// DefaultHeadroom is 3m30s in all.
var DefaultHeadroom = Headroom{RunnerStart: 120, Grace: 30, Margin: 60}

// Total is the sum of the three parts.
func (h Headroom) Total() Seconds { return h.RunnerStart + h.Grace + h.Margin }

// ControllerDelay is allowed after each pod's deadline for the kubelet to kill it and for Argo to notice.
const ControllerDelay Seconds = 60

// Clock holds a step's time settings. Every limit of a step is derived here and nowhere else.
type Clock struct {
	Startup Seconds `json:"startupTimeout"`
	Timeout Seconds `json:"timeout"`
	Repeat  int     `json:"repeat"` // at least 1
	// Duration repeats a gang's rounds until they have taken this long.
	Duration Seconds `json:"duration,omitempty"`
	Isolate  bool    `json:"isolate,omitempty"`
	// GoesOn allows a round for a gang to go on without the nodes that held it up.
	GoesOn   bool     `json:"goesOn,omitempty"`
	Retries  int      `json:"retries"`
	Backoff  Seconds  `json:"backoff"`
	Headroom Headroom `json:"headroom"`
	// Queue is how long a gang may wait for its turn under maxConcurrent.
	Queue Seconds `json:"queueTimeout,omitempty"`
	// Pull is how long an attempt may wait for images, before its gangs and after them together.
	Pull Seconds `json:"pullTimeout,omitempty"`
}

// Attempts counts the first try too.
func (c Clock) Attempts() int { return c.Retries + 1 }

// KillAfter is how long a check has between SIGTERM and SIGKILL. It leaves the rest of the grace for its report to arrive.
func (c Clock) KillAfter() Seconds { return max(1, c.Headroom.Grace/2) }

// SMIPatience is how long nvidia-smi may take before the witness calls it hung. A healthy one takes seconds.
const SMIPatience Seconds = 60

// WindDown is the end of the timeout that an AICR validator is not told of, so that it can clean up and say why it gave up.
const WindDown Seconds = 60

// ValidatorTimeout is the time that an AICR validator is told it has.
func (c Clock) ValidatorTimeout() Seconds { return c.Timeout - min(WindDown, c.Timeout/2) }

// Wait is how long the runner waits for one round of a workload.
func (c Clock) Wait() Seconds { return c.Startup + c.Timeout + c.Headroom.Grace }

// furtherRound is what one more workload costs inside the same pod: removing the last one, then the wait.
func (c Clock) furtherRound() Seconds { return c.Headroom.Margin + c.Wait() }

// Deadline is the activeDeadlineSeconds of one attempt's runner pod.
func (c Clock) Deadline() Seconds {
	deadline := c.Pull + c.Queue + c.Startup + c.Timeout + c.Headroom.Total() + Seconds(c.Rounds()-1)*c.furtherRound()
	if c.Duration > 0 {
		// The last round may begin just short of the duration.
		deadline += c.Duration + c.furtherRound() - c.Timeout
	}
	return deadline
}

// IsolationRounds is how many rounds it takes to find the culprits of a failed gang.
const IsolationRounds = 2

// Rounds is the most workloads that an attempt runs one after another, beside those that fill its Duration.
func (c Clock) Rounds() int {
	rounds := c.Repeat
	if c.Duration > 0 {
		rounds += c.Retries // the rounds that are interrupted
	}
	if c.Isolate {
		rounds += IsolationRounds
	}
	if c.GoesOn {
		rounds++
	}
	return rounds
}

// MostGoingOn is how often a gang goes on without some of its nodes. The deadline is sure to have room only for the first time.
const MostGoingOn = 3

// HasRoomToGoOn reports whether a runner that has worked so long can still run a round, and the part of the Duration that is not done.
func (c Clock) HasRoomToGoOn(worked, done Seconds) bool {
	return worked+c.Wait()+max(0, c.Duration-done) <= c.Deadline()-c.Headroom.RunnerStart-c.Headroom.Margin
}

// Worst is the longest that a check or setup step can take under Argo, which waits out the backoff
// after the last attempt too. The attempts share the Duration, since each goes on where the last stopped.
func (c Clock) Worst() Seconds {
	return c.Duration + Seconds(c.Attempts())*(c.Deadline()-c.Duration+ControllerDelay+c.Backoff)
}

// DeadlineWithRetries is the activeDeadlineSeconds of a pod that retries by itself,
// as a teardown step must: Argo retries nothing after a deadline or a stop.
func (c Clock) DeadlineWithRetries() Seconds {
	return c.Deadline() + Seconds(c.Retries)*(c.Backoff+c.furtherRound())
}

// JobDeadline is the activeDeadlineSeconds of a workload's Job. Kubernetes deletes the pods then,
// so it lies beyond the runner's whole wait and the time to read their logs.
func (c Clock) JobDeadline() Seconds {
	return c.Startup + c.Timeout + c.Headroom.Total() + ControllerDelay
}

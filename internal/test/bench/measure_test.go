package bench

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// minRounds keeps a short -benchtime from judging a target by a handful of samples.
const minRounds = 20

// A contender is one side of a ratio.
type contender struct {
	name string
	run  func()
}

// requireRatio runs both in turns, so that load on the machine falls on each alike, and compares their median wall times.
func requireRatio(b *testing.B, target float64, subject, reference contender) {
	b.Helper()
	var subjectTimes, referenceTimes []time.Duration
	round := func() {
		subjectTimes, referenceTimes = append(subjectTimes, subject.time()), append(referenceTimes, reference.time())
	}
	for b.Loop() {
		round()
	}
	for len(subjectTimes) < minRounds {
		round()
	}
	subjectMS, referenceMS := medianMS(subjectTimes), medianMS(referenceTimes)
	ratio := subjectMS / referenceMS
	b.ReportMetric(0, "ns/op") // hides the time of a round, which means nothing
	b.ReportMetric(subjectMS, subject.name+"-ms")
	b.ReportMetric(referenceMS, reference.name+"-ms")
	b.ReportMetric(ratio, "ratio")
	require.LessOrEqual(b, ratio, target, "%s took %.1f ms, and %s %.1f ms", subject.name, subjectMS, reference.name, referenceMS)
}

func (c contender) time() time.Duration {
	start := time.Now()
	c.run()
	return time.Since(start)
}

func medianMS(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// buildCLI builds the command as a release does, without cgo.
func buildCLI(b *testing.B) string {
	b.Helper()
	binary := filepath.Join(b.TempDir(), "seatrial")
	build := exec.CommandContext(b.Context(), "go", "build", "-ldflags=-s -w", "-o", binary, "../../../cmd/seatrial")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	out, err := build.CombinedOutput()
	require.NoError(b, err, "%s", out)
	return binary
}

// output runs a program to its end.
func output(b *testing.B, program string, args ...string) string {
	b.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(b.Context(), program, args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	require.NoError(b, command.Run(), "%s: %s", program, &stderr)
	return stdout.String()
}

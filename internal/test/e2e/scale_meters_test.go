//go:build e2e && scale

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seatrial/seatrial/internal/plan"
)

// countCalls reads the API server's audit log. The function gives the calls that the namespace's service account has made since, by verb and resource.
func (s *scenario) countCalls() func() map[string]int {
	s.t.Helper()
	audit, err := os.Open(filepath.Join(os.Getenv("LAB_RUN"), "audit.log"))
	require.NoError(s.t, err)
	_, err = audit.Seek(0, io.SeekEnd)
	require.NoError(s.t, err)
	return func() map[string]int {
		defer audit.Close()
		calls := map[string]int{}
		for events := json.NewDecoder(audit); events.More(); {
			var event struct {
				Verb      string
				User      struct{ Username string }
				ObjectRef struct{ Resource, Subresource string }
			}
			require.NoError(s.t, events.Decode(&event))
			if event.User.Username == "system:serviceaccount:"+s.namespace+":seatrial" {
				calls[event.Verb+" "+filepath.Join(event.ObjectRef.Resource, event.ObjectRef.Subresource)]++
			}
		}
		return calls
	}
}

// watchMemory follows the runners' processes, which are this machine's. The function gives the highest resident set of each role, in MiB.
func watchMemory(ctx context.Context) func() map[plan.Role]int {
	ctx, stop := context.WithCancel(ctx)
	peaks, done := map[plan.Role]int{}, make(chan struct{})
	go func() {
		defer close(done)
		// A process that has been another program for this many looks is no runner that has yet to exec.
		const enoughLooks = 3
		looks, roles := map[string]int{}, map[string]plan.Role{}
		wait.UntilWithContext(ctx, func(context.Context) {
			processes, _ := os.ReadDir("/proc")
			looked := map[string]int{}
			for _, process := range processes {
				pid := process.Name()
				if looked[pid] = looks[pid] + 1; looked[pid] <= enoughLooks {
					line, _ := os.ReadFile("/proc/" + pid + "/cmdline") // it may have ended
					rest, isRunner := strings.CutPrefix(string(line), plan.RunnerBinary+"\x00")
					if role, _, _ := strings.Cut(rest, "\x00"); isRunner {
						roles[pid] = plan.Role(role)
					} else {
						delete(roles, pid)
					}
				}
				if role := roles[pid]; role != "" {
					peaks[role] = max(peaks[role], peakKiB(pid)>>10)
				}
			}
			looks = looked
		}, 50*time.Millisecond)
	}()
	return func() map[plan.Role]int {
		stop()
		<-done
		return peaks
	}
}

// peakKiB is 0 for a process that has ended.
func peakKiB(pid string) (peak int) {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, value, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(value, &peak)
	return peak
}

// storedBytes is the size of the run's results and logs.
func (r *run) storedBytes() (total int) {
	for _, object := range r.configMaps(plan.LabelRunUID + "=" + r.stored.Header.UID) {
		total += object.Size()
	}
	return total
}

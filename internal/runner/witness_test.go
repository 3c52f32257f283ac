package runner

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results"
)

// witnessing passes, with a record that has a fault if faulty.
func witnessing(node string, faulty bool) *agent.Result {
	gpu := witness.GPU{UUID: "GPU-" + node, Address: "0008:06:00.0"}
	record := &witness.Record{Observed: witness.Observed{Tray: witness.Tray{Slot: strings.TrimPrefix(node, "n"), GPUs: []witness.GPU{gpu}}}}
	if faulty {
		record.Causes = cause.List{cause.New(cause.GPUMemoryErrors, "Xid 48").At(gpu.Part())}
	}
	return &agent.Result{Witness: record}
}

func TestDirectEvidenceNeedsNoIsolation(t *testing.T) {
	staged(t, "\nchecks: [{name: load, scope: fleet, isolate: true, command: [load]}]", func(s *stage) {
		var jobs int
		s.meanwhile = func(job) { jobs++ }
		s.act = func(_ job, node string) *agent.Result { return witnessing(node, node == "n3") }
		r := s.submit()

		s.is(r, results.RunFailed, "Xid 48")
		require.Len(t, r.BadNodes, 1)
		assert.Equal(t, "n3", r.BadNodes[0].Node)
		assert.False(t, r.BadNodes[0].Suspect)
		assert.Equal(t, 2, jobs, "the gang, and the gang without n3")
		assert.Empty(t, r.Findings[0].Isolation)
	})
}

func TestATrayIsStoredOnceAndItsReadingsOnlyIfItFails(t *testing.T) {
	staged(t, "\nchecks: [{name: one, scope: node, command: [load]}, {name: two, scope: node, command: [load]}]", func(s *stage) {
		s.act = func(j job, node string) *agent.Result { return witnessing(node, j.step == "two" && node == "n2") }
		s.submit()

		history := s.stored().TrayHistory()
		assert.Len(t, history, 4)
		for node, states := range history {
			assert.Len(t, states, 1)
			assert.Equal(t, node[1:], states[0].Slot)
		}
		assert.Equal(t, 1, strings.Count(s.output(), "before: "))
		assert.Contains(t, s.output(), "before: n2")
	})
}

func TestTheWitnessOutlivesAKilledRunner(t *testing.T) {
	staged(t, "\ntarget: {nodes: [n1, n2]}\nchecks: [{name: load, scope: rack, command: [load]}]", func(s *stage) {
		s.act = func(j job, node string) *agent.Result {
			if j.attempt == 1 && node == "n1" {
				return nil
			}
			return witnessing(node, j.attempt == 1)
		}
		s.meanwhile = func(j job) {
			if j.attempt == 1 {
				s.kill()
			}
		}
		s.is(s.submit(), results.RunFailed, "Xid 48")
		assert.Equal(t, "n1n2 failed", s.tried("load"))
	})
}

func TestTheLastReadingOfAnInterruptedCheckCounts(t *testing.T) {
	evict := func(s *stage) { s.interrupt(cause.New(cause.RunnerLost, "the runner's pod was deleted")) }
	remake := func(s *stage) { s.remade.Store(true); s.kill() }
	for name, interrupt := range map[string]func(*stage){"killed": (*stage).kill, "stopped": (*stage).stop, "evicted": evict, "made again": remake} {
		for _, faulty := range []bool{true, false} {
			t.Run(fmt.Sprint(name, " ", faulty), func(t *testing.T) {
				staged(t, "\ntarget: {nodes: [n1, n2]}\nchecks: [{name: load, scope: rack, command: [load]}]", func(s *stage) {
					s.act = func(j job, node string) *agent.Result {
						if j.attempt == 1 {
							return nil
						}
						return witnessing(node, false)
					}
					s.meanwhile = func(j job) {
						if j.attempt == 1 {
							interrupt(s)
						}
					}
					s.halted = func(node string) *agent.Result {
						result := witnessing(node, faulty && node == "n2")
						if node == "n1" {
							// What ending its peer leaves on a healthy tray.
							result.Witness.Effects = cause.List{cause.New(cause.GPUFault, "it needs a reset")}
						}
						return result
					}
					r := s.submit()
					if !faulty {
						assert.Empty(s.t, r.BadNodes)
						assert.Regexp(s.t, "^n1n2 error", s.tried("load"))
						return
					}
					s.is(r, results.RunFailed, "Xid 48")
					require.Len(s.t, r.BadNodes, 1)
					assert.Equal(s.t, "n2", r.BadNodes[0].Node)
				})
			})
		}
	}
}

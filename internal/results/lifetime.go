package results

import (
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/text"
)

// memoryFaults holds, by node, the stored causes that can account for uncorrected errors.
type memoryFaults map[string][]memoryFault

type memoryFault struct {
	attempt *Attempt
	// uuid is empty if the cause does not say which GPU it was.
	uuid string
}

// note takes gpu-fault too, which is how a tool or a contained error reports one.
func (m memoryFaults) note(node string, attempt *Attempt, c cause.Cause) {
	if c.Code == cause.GPUMemoryErrors || c.Code == cause.GPUDamaged || c.Code == cause.GPUFault {
		m[node] = append(m[node], memoryFault{attempt, c.Part.UUID})
	}
}

// addUnseen fails a node in the attempt that finds a GPU's lifetime count higher than any cause explains. A reboot clears
// every other trace of such errors. The failure is the attempt's own, so the step is red and Retry tests the node again.
func (m memoryFaults) addUnseen(history map[string][]TrayState) {
	type count struct {
		errors int64
		at     *Attempt
		// rose is false if the count may still lack the errors of that attempt.
		rose bool
	}
	for _, node := range slices.Sorted(maps.Keys(history)) {
		counts := map[string]count{}
		for _, state := range history[node] {
			for _, gpu := range state.GPUs {
				last, known := counts[gpu.UUID]
				now := gpu.Lifetime.UncorrectedECC
				// A count that falls was not read.
				if gpu.UUID == "" || now < last.errors {
					continue
				}
				accounts := func(f memoryFault) bool {
					since := last.at.Before(f.attempt) || f.attempt == state.Attempt || f.attempt == last.at && !last.rose
					return (f.uuid == "" || f.uuid == gpu.UUID) && since && !state.Attempt.Before(f.attempt)
				}
				if known && now > last.errors && !slices.ContainsFunc(m[node], accounts) {
					state.Attempt.fail(node, cause.New(cause.GPUMemoryErrors, "GPU %d had %s that no check saw: its lifetime count rose from %d to %d since %s",
						gpu.Index, text.Count(int(now-last.errors), "uncorrected memory error"), last.errors, now, last.at.Step).On(node).At(gpu.Part()))
				}
				counts[gpu.UUID] = count{now, state.Attempt, now > last.errors}
			}
		}
	}
}

// fail leaves the rest of a gang that passed as it is, since the fault did not show in this test.
func (a *Attempt) fail(node string, fault cause.Cause) {
	for i := range slices.Backward(a.Gangs) {
		switch gang := &a.Gangs[i]; {
		case !slices.Contains(gang.Nodes, node):
			continue
		case gang.Verdict == Failed || len(gang.Nodes) == 1:
			gang.Settle(Failed, gang.Causes.With(fault)...)
		default:
			own := Gang{Rack: gang.Rack, Nodes: []string{node}}
			own.Witnessed = slices.DeleteFunc(slices.Clone(gang.Witnessed), func(seen witness.Observed) bool { return seen.Node != node })
			own.Judge(fault)
			a.Gangs = append(a.Gangs, own)
		}
		return
	}
}

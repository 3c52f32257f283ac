package soak

import (
	"fmt"
	"strings"

	"github.com/seatrial/seatrial/internal/plan"
)

// Files in the folder that pods see at /faults.
const (
	WrapperFile = "wrapper"
	JournalFile = "journal"
)

// Wrapper runs in front of the tool. It provokes what the witness is to see, and writes the same line
// to the pod's log and to the journal, which so tells what ran without asking Seatrial.
const Wrapper = `. /usr/local/bin/standin.sh
has_fault xid-48 && provoke "$SEATRIAL_NODE" ecc
has_fault xid-149 && provoke "$SEATRIAL_NODE" link-down
has_fault link-counters && provoke "$SEATRIAL_NODE" recoveries
echo "began $SEATRIAL_CHECK $SEATRIAL_ATTEMPT $SEATRIAL_NODE $(hostname)" | tee -a /faults/journal
if [ "$HOLD_AT" != 0 ] && [ "$(grep -c "^began $SEATRIAL_CHECK " /faults/journal)" -ge "$HOLD_AT" ]; then
  until [ -e /faults/open ]; do sleep 0.2; done
fi
exec all_reduce_perf_mpi "$@"
`

// Entry is a line of the journal: the tool began in a pod.
type Entry struct {
	Check   string
	Attempt int
	Tray    string
	// Host begins the pod's name.
	Host string
}

const entryFormat = "began %s %d %s %s\n"

func (e Entry) line() string { return fmt.Sprintf(entryFormat, e.Check, e.Attempt, e.Tray, e.Host) }

// Journal lists the pods in the order in which their tool began.
type Journal []Entry

// ParseJournal skips a line that is still being written.
func ParseJournal(text string) (journal Journal) {
	for line := range strings.Lines(text) {
		var e Entry
		if _, err := fmt.Sscanf(line, entryFormat, &e.Check, &e.Attempt, &e.Tray, &e.Host); err == nil && strings.HasSuffix(line, "\n") {
			journal = append(journal, e)
		}
	}
	return journal
}

// Of keeps one check's entries.
func (j Journal) Of(check string) Journal {
	return where(j, func(e Entry) bool { return e.Check == check })
}

func (j Journal) on(tray string) Journal {
	return where(j, func(e Entry) bool { return e.Tray == tray })
}

// Spec is the recipe, for a scenario whose defaults are the stand-in image and /faults.
func (p Plan) Spec() string {
	return fmt.Sprintf(`
target: {nodes: [%s]}
checks:
  - {use: nccl-all-reduce, gpusPerNode: 1, isolate: true, %s}
  - {use: nccl-loopback-nvswitch, gpusPerNode: 2, computeDomain: false, needs: [%s], %s}`,
		strings.Join(p.Trays, ", "), p.settings(RackCheck), RackCheck, p.settings(NodeCheck))
}

// Headroom is the default, except that a hang is killed sooner.
func (p Plan) Headroom() plan.Headroom {
	headroom := plan.DefaultHeadroom
	if p.hangs(RackCheck) || p.hangs(NodeCheck) {
		headroom.Grace = 6
	}
	return headroom
}

// settings keeps a clock short only where the run has to wait it out.
func (p Plan) settings(check string) string {
	var words []string
	for _, fault := range p.faultsIn(check) {
		word := fmt.Sprintf("%s@%s", fault.Kind, fault.Tray)
		if fault.Fleeting {
			word += ":1"
		}
		words = append(words, word)
	}
	command, timeout, holdAt, more := "sh, /faults/"+WrapperFile, "3m", 0, ""
	if p.hangs(check) {
		timeout = "15s"
	}
	if p.Blow.Held && p.Blow.Check == check {
		holdAt = p.Blow.Pod
	}
	switch {
	case p.Setup.Check != check:
	case p.Setup.Kind == WrongImage:
		more = ", image: lab.test/absent:1, imagePullPolicy: Never"
	case p.Setup.Kind == MissingSecret:
		more = ", envFrom: [{secretRef: {name: absent}}]"
	case p.Setup.Kind == MissingProgram:
		command = "/usr/local/bin/absent"
	}
	return fmt.Sprintf(`name: %s, command: [%s], timeout: %s, startupTimeout: 2m, expect: [busBandwidthGBps >= 750], `+
		`env: {STANDIN_FAULTS: %q, HOLD_AT: "%d", WITNESS_KERNEL_LOG: /var/log/kern.log}%s`, check, command, timeout, strings.Join(words, " "), holdAt, more)
}

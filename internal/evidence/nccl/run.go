package nccl

import (
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// maxRanks bounds memory, far above any real gang.
const maxRanks = 1 << 16

var (
	ncclSweep = regexp.MustCompile(`minBytes (\d{1,18}) maxBytes (\d{1,18}) step: (\d{1,18})\((factor|bytes)\)`)
	ncclRank  = regexp.MustCompile(`^Rank +(\d{1,6}) .*?\bon +(\S{1,255}) +device `)
	ncclPID   = regexp.MustCompile(`\bPid +(\d{1,10})`)
	// ncclLogTime matches what may come between a piece of a row and NCCL's host name.
	ncclLogTime = regexp.MustCompile(`(?:\[[^\]]*\](?:<std(?:out|err)>:)? ?)+$`)
)

// footerStage counts the three closing lines, which must come in order.
type footerStage int

const (
	footerMissing footerStage = iota
	footerBounds
	footerAverage
	footerClosed
)

type ncclProcess struct{ host, pid string }

// ncclRun is one execution of an nccl-tests program, from its header to its footer.
type ncclRun struct {
	*evidence.Findings
	lastSize    int64
	ranks       map[int]bool
	highestRank int
	hosts       map[string]bool
	// leaders are the processes listed as rank 0, up to two.
	leaders    []ncclProcess
	table      *ncclTable
	rows       int
	largest    ncclRow
	firstWrong ncclRow
	wrongRows  int
	unchecked  bool
	footer     footerStage
}

func newNCCLRun(f *evidence.Findings, header string) *ncclRun {
	run := &ncclRun{Findings: f, ranks: map[int]bool{}, hosts: map[string]bool{}, highestRank: -1}
	if m := ncclSweep.FindStringSubmatch(header); m != nil {
		run.lastSize = lastSize(int64(evidence.Integer(m[1])), int64(evidence.Integer(m[2])), int64(evidence.Integer(m[3])), m[4] == "factor")
	} else {
		f.Gap("the log lacks the header that gives the sizes to be tested")
	}
	return run
}

// lastSize is where a sweep ends, which is below limit unless a step lands on it.
func lastSize(first, limit, step int64, multiply bool) int64 {
	switch {
	case multiply && step > 1 && first > 0:
		for first <= limit/step {
			first *= step
		}
		return first
	case !multiply && step > 0 && first <= limit:
		return limit - (limit-first)%step
	}
	return limit
}

func (r *ncclRun) readComment(comment string) {
	switch {
	case comment == "" && r.footer == footerAverage:
		r.footer = footerClosed
	case strings.HasPrefix(comment, "Rank "):
		if m := ncclRank.FindStringSubmatch(comment); m != nil {
			r.addRank(evidence.Integer(m[1]), ncclProcess{host: strings.Clone(m[2]), pid: evidence.Captured(ncclPID.FindStringSubmatch(comment))})
		}
	case strings.HasPrefix(comment, "size ") && r.table == nil:
		r.table = newNCCLTable(strings.Fields(comment))
	case strings.HasPrefix(comment, "Out of bounds values"):
		r.footer = footerBounds
		if _, result, _ := strings.Cut(comment, ":"); strings.Contains(result, "FAILED") {
			r.Fail(cause.WrongValues, "out of bounds values: %s, expected 0 OK", result)
		} else if strings.TrimSpace(result) != "0 OK" {
			r.Gap("out of bounds values: %s, expected 0 OK", result)
		}
	case strings.HasPrefix(comment, "Avg bus bandwidth") && r.footer == footerBounds:
		r.footer = footerAverage
		if _, result, _ := strings.Cut(comment, ":"); strings.Contains(result, "FAILED") {
			r.Fail(cause.TooSlow, "average bus bandwidth is below NCCL_TESTS_MIN_BW: %s", result)
		}
	}
}

func (r *ncclRun) addRank(rank int, process ncclProcess) {
	if rank == 0 && len(r.leaders) < 2 && !slices.Contains(r.leaders, process) {
		r.leaders = append(r.leaders, process)
	}
	if len(r.ranks) < maxRanks && !r.ranks[rank] {
		r.ranks[rank], r.hosts[process.host] = true, true
		r.highestRank = max(r.highestRank, rank)
	}
}

// trimLogPrefix removes the start of an NCCL log line from the piece of a row that it is glued to.
// Only the list of hosts can tell where a number ends and a host name begins.
func (r *ncclRun) trimLogPrefix(text string) string {
	for i := strings.LastIndexByte(text, ' ') + 1; i < len(text); i++ {
		if r.hosts[text[i:]] {
			return ncclLogTime.ReplaceAllString(text[:i], "")
		}
	}
	return ""
}

func (r *ncclRun) readRow(text string) (ncclRow, bool) {
	if r.table == nil {
		return ncclRow{}, false
	}
	row, ok := r.table.read(text, r.worldSize())
	if !ok {
		return row, false
	}
	if r.footer != footerMissing {
		r.Gap("a row for %d bytes follows the footer", row.bytes)
	}
	if r.rows == 0 || row.bytes > r.largest.bytes || row.bytes == r.largest.bytes && row.busGBps < r.largest.busGBps {
		r.largest = row
	}
	r.rows++
	r.unchecked = r.unchecked || !row.checked
	if row.wrong != "" {
		if r.wrongRows == 0 {
			r.firstWrong = row
		}
		r.wrongRows++
	}
	return row, true
}

func (r *ncclRun) worldSize() int { return r.highestRank + 1 }

func (r *ncclRun) judge(want evidence.Want) {
	if r.wrongRows > 0 {
		r.Fail(cause.WrongValues, "wrong values in %d of %d rows, first at %d bytes (%s)", r.wrongRows, r.rows, r.firstWrong.bytes, r.firstWrong.wrong)
	}
	r.judgeRanks(want)
	r.judgeTable()
	if r.footer != footerClosed {
		r.Gap("the footer is missing or cut short, so the run did not finish")
	}
	if r.unchecked {
		r.Note("data was not checked for wrong values")
	}
}

func (r *ncclRun) judgeRanks(want evidence.Want) {
	listed, expected := len(r.ranks), want.Nodes*want.GPUsPerNode
	switch {
	case listed == 0:
		r.Gap("no ranks are listed")
	case expected > 0 && listed != expected:
		r.Fail(cause.WrongGPUCount, "%d ranks took part, expected %d", listed, expected)
	case expected > 0 && r.worldSize() != expected:
		r.Fail(cause.WrongGPUCount, "the highest rank is %d, expected %d", r.highestRank, expected-1)
	case r.worldSize() == 1:
		r.Fail(cause.WrongGPUCount, "only 1 rank took part, so no link was tested")
	case len(r.hosts) < want.Nodes:
		r.Fail(cause.WrongGPUCount, "the ranks ran on %d hosts, expected %d", len(r.hosts), want.Nodes)
	case listed != r.worldSize():
		r.Note("the log lists %d of its %d ranks", listed, r.worldSize())
	}
}

func (r *ncclRun) judgeTable() {
	// Collectives that split the buffer round each rank's share down to 16 bytes.
	rounding := 16 * int64(r.worldSize())
	if r.table != nil {
		r.table.dropPiece()
		if r.table.unreadable != "" {
			r.Gap("a row is incomplete or unreadable: %s", r.table.unreadable)
		}
	}
	switch {
	case r.rows == 0:
		r.Gap("nccl-tests printed no table")
	case r.largest.bytes < r.lastSize-rounding:
		r.Gap("the table stops at %d bytes, expected %d", r.largest.bytes, r.lastSize)
	case r.largest.busGBps == 0 && r.worldSize() != 1:
		r.Fail(cause.TooSlow, "bus bandwidth is 0 at the largest size, %d bytes", r.largest.bytes)
	}
}

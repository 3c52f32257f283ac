package evidence

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/cause"
)

var (
	// hostOfLine knows the lines of NCCL, nccl-tests, nvbandwidth and Megatron.
	hostOfLine = regexp.MustCompile(`([\w.-]+):\d+:\d+ \[-?\d+\] |([\w.-]+): Test |on ([\w.-]+), rank = |, node:? ([\w.-]*\w)`)
	gpuOfLine  = regexp.MustCompile(`:\d+:\d+ \[(\d{1,3})\] |\b[Dd]evice:? (\d{1,3}),`)
	nicOfLine  = regexp.MustCompile(`NET/IB ?: ([\w-]+):\d|\b(?:hca|on dev) ([\w-]+)`)
	// ncclPreamble is what NCCL puts before a warning.
	ncclPreamble = regexp.MustCompile(`^.*NCCL WARN `)
	lostDaemon   = regexp.MustCompile(`^Remote daemon *:.* on node ([\w.-]+)`)
)

// maxNameBytes is the longest host name.
const maxNameBytes = 253

// Captured returns the text of whichever group matched.
func Captured(groups []string) string {
	if groups == nil {
		return ""
	}
	text := cmp.Or(groups[1:]...)
	return strings.Clone(text[:min(len(text), maxNameBytes)])
}

// Watch collects the signs in a log, and weighs them once it is known how far the tool got.
type Watch struct {
	byWeight [fault + 1]cause.List
	// Measured is set by a parser whose tool got far enough to show that the set-up is sound.
	Measured bool
}

// Read notes the sign in a line, if it has one.
func (w *Watch) Read(text string) {
	// NCCL reports at this level the plugins and features that it does without.
	if strings.Contains(text, "NCCL INFO") {
		w.Running()
		return
	}
	if host := Captured(lostDaemon.FindStringSubmatch(text)); host != "" {
		w.add(symptom, cause.New(cause.DaemonLost, "mpirun lost its daemon on %s", host).On(host))
		return
	}
	s := signOf(text)
	if s == nil {
		return
	}
	host := HostOf(text)
	where, c := "", cause.New(s.code, "")
	if s.local {
		c = c.On(host).At(partOfLine(s.code, text))
		if host != "" {
			where = " on " + host
		}
	}
	message := ncclPreamble.ReplaceAllString(text, "")
	// The line is too long to keep whole, and its end says which NIC it was.
	if nic := NICOf(text); !s.local && host != "" && nic != "" {
		where = ", seen by " + nic + " of " + host
	}
	c.Detail = Clip(s.meaning+where+": "+message, MaxSentenceBytes)
	w.add(s.weight, c)
}

func partOfLine(code cause.Code, text string) cause.Part {
	part := cause.Part{Kind: cause.GPU, ID: Captured(gpuOfLine.FindStringSubmatch(text))}
	if code == cause.NICFault || code == cause.NetworkError {
		part = cause.Part{Kind: cause.NIC, ID: NICOf(text)}
	}
	if part.ID == "" || code == cause.GPUUnusable {
		return cause.Part{}
	}
	return part
}

// add keeps the first cause of a kind in each place, since every rank repeats it.
func (w *Watch) add(weight weight, c cause.Cause) {
	list := &w.byWeight[weight]
	repeats := func(old cause.Cause) bool {
		return old.Code == c.Code && old.Node == c.Node && (old.Part == c.Part || c.Part == cause.Part{} || c.Code == cause.NotFinite)
	}
	if len(*list) < MaxCauses && !slices.ContainsFunc(*list, repeats) {
		*list = append(*list, c)
	}
}

// Running says that the program is alive, so whatever a shell or loader complained of before did not stop it.
func (w *Watch) Running() { w.byWeight[launchError] = nil }

// Explain adds the signs that count to what the parser found, which must be complete.
func (w *Watch) Explain(f *Findings) {
	signs := w.byWeight[fault]
	if len(signs) == 0 && len(f.Causes) == 0 {
		return
	}
	signs = signs.With(w.byWeight[crash]...)
	switch started := w.Measured || len(signs) > 0; {
	case !started && len(w.byWeight[startError]) > 0:
		signs = w.byWeight[startError]
	case started || f.Seen || len(w.byWeight[symptom]) > 0:
		signs = signs.With(w.byWeight[symptom]...)
	default:
		signs = w.byWeight[launchError]
	}
	// What many nodes report may have begun on any of them.
	for _, code := range []cause.Code{cause.NotFinite, cause.NetworkError} {
		if named := signs.Where(func(c cause.Cause) bool { return c.Code == code && c.Node != "" }); len(named) > 1 {
			signs = signs.Where(func(c cause.Cause) bool { return c.Code != code }).
				With(cause.New(code, "several nodes report it; first, %s", named[0].Detail))
		}
	}
	f.ExplainWith(signs)
	// A fault must be heard even from a pod that is not the one to print the results.
	f.Seen = f.Seen || len(w.byWeight[fault])+len(w.byWeight[crash]) > 0
}

// StartError adds a reason, in a tool's own words, why it could not start.
func (w *Watch) StartError(c cause.Cause) { w.add(startError, c) }

// HasStartError reports whether anything has shown that the set-up is wrong.
func (w *Watch) HasStartError() bool { return len(w.byWeight[startError]) > 0 }

// HostOf returns the host that printed a line, if the line tells.
func HostOf(text string) string { return Captured(hostOfLine.FindStringSubmatch(text)) }

// NICOf returns the RDMA device that a line names, if any.
func NICOf(text string) string { return Captured(nicOfLine.FindStringSubmatch(text)) }

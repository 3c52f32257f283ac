package parse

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

// captured returns the text of whichever group matched.
func captured(groups []string) string {
	if groups == nil {
		return ""
	}
	text := cmp.Or(groups[1:]...)
	return strings.Clone(text[:min(len(text), maxNameBytes)])
}

// watch collects the signs in a log, and weighs them once it is known how far the tool got.
type watch struct {
	byWeight [fault + 1]cause.List
	// measured is set by a parser whose tool got far enough to show that the set-up is sound.
	measured bool
}

func (w *watch) read(text string) {
	// NCCL reports at this level the plugins and features that it does without.
	if strings.Contains(text, "NCCL INFO") {
		w.running()
		return
	}
	if strings.HasPrefix(text, "Remote daemon") {
		if host := captured(lostDaemon.FindStringSubmatch(text)); host != "" {
			w.add(symptom, cause.New(cause.DaemonLost, "mpirun lost its daemon on %s", host).On(host))
			return
		}
	}
	s := signOf(text)
	if s == nil {
		return
	}
	host := captured(hostOfLine.FindStringSubmatch(text))
	where, c := "", cause.New(s.code, "")
	if s.local {
		c = c.On(host).At(partOfLine(s.code, text))
		if host != "" {
			where = " on " + host
		}
	}
	message := ncclPreamble.ReplaceAllString(text, "")
	// The line is too long to keep whole, and its end says which NIC it was.
	if nic := captured(nicOfLine.FindStringSubmatch(text)); !s.local && host != "" && nic != "" {
		where = ", seen by " + nic + " of " + host
	}
	c.Detail = clip(s.meaning+where+": "+message, maxSentenceBytes)
	w.add(s.weight, c)
}

func partOfLine(code cause.Code, text string) cause.Part {
	part := cause.Part{Kind: cause.GPU, ID: captured(gpuOfLine.FindStringSubmatch(text))}
	if code == cause.NICFault || code == cause.NetworkError {
		part = cause.Part{Kind: cause.NIC, ID: captured(nicOfLine.FindStringSubmatch(text))}
	}
	if part.ID == "" || code == cause.GPUUnusable {
		return cause.Part{}
	}
	return part
}

// add keeps the first cause of a kind in each place, since every rank repeats it.
func (w *watch) add(weight weight, c cause.Cause) {
	list := &w.byWeight[weight]
	repeats := func(old cause.Cause) bool {
		return old.Code == c.Code && old.Node == c.Node && (old.Part == c.Part || c.Part == cause.Part{} || c.Code == cause.NotFinite)
	}
	if len(*list) < maxProblems && !slices.ContainsFunc(*list, repeats) {
		*list = append(*list, c)
	}
}

// running says that the program is alive, so whatever a shell or loader complained of before did not stop it.
func (w *watch) running() { w.byWeight[launchError] = nil }

// explain adds the signs that count to what the parser found, which must be complete.
func (w *watch) explain(f *findings) {
	signs := w.byWeight[fault]
	if len(signs) == 0 && len(f.Causes) == 0 {
		return
	}
	signs = signs.With(w.byWeight[crash]...)
	switch started := w.measured || len(signs) > 0; {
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
	f.explainWith(signs)
	// A fault must be heard even from a pod that is not the one to print the results.
	f.Seen = f.Seen || len(w.byWeight[fault])+len(w.byWeight[crash]) > 0
}

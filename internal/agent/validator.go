package agent

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"strings"

	"github.com/seatrial/seatrial/internal/text"
)

// The exit codes of an AICR validator that are verdicts, beside 0.
const (
	validatorFailed  = 1
	validatorSkipped = 2
)

// isGoCrash spots what Go's runtime prints before it exits with 2, the very code of a skip.
func isGoCrash(line []byte) bool {
	return bytes.Contains(line, []byte("panic: ")) || bytes.Contains(line, []byte("fatal error: ")) ||
		bytes.HasPrefix(line, []byte("goroutine ")) && bytes.HasSuffix(line, []byte("]:"))
}

// judgeValidator reads an exit other than 0 by AICR's contract.
func (a *agent) judgeValidator(exit *exitError) {
	a.out.excuse() // waits for the last lines
	a.out.mu.Lock()
	crash, last := a.out.crash, text.Line(string(a.out.last), lastLineBytes)
	a.out.mu.Unlock()
	message := a.validatorMessage()
	switch code := exit.code(); {
	case code == validatorFailed:
		a.fail(Crashed, cmp.Or(message, "the validator failed and left no message"))
	case code == validatorSkipped && crash != "":
		a.fail(Unstarted, "the validator crashed: "+crash)
	case code == validatorSkipped:
		a.mu.Lock()
		defer a.mu.Unlock()
		a.result.Skipped = cmp.Or(message, last, "the validator gave no reason")
	default:
		a.fail(Unstarted, strings.TrimSuffix("the validator reached no verdict: it "+exit.Error()+": "+message, ": "))
	}
}

// validatorMessage also logs the termination message, since the agent's result is about to replace it.
func (a *agent) validatorMessage() string {
	file, err := os.Open(a.pod.messagePath)
	if err != nil {
		return ""
	}
	defer file.Close()
	written, _ := io.ReadAll(io.LimitReader(file, 4<<10)) // the exit code is the verdict, and this only its reason
	message := strings.TrimSpace(a.out.mask(string(written)))
	for line := range strings.Lines(message) {
		a.out.note(MarkerPrefix + "termination message: " + line)
	}
	return text.Line(message, 600)
}

package agent

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/text"
)

// Result is an agent's last word. It travels in the container's termination message, so a verdict
// depends neither on log rotation nor on a log stream that broke.
type Result struct {
	// Own is this pod's fault. First is the first that the gang heard of, which the others may only follow from.
	// Both are nil after a clean run.
	Own   *Fault `json:"own,omitempty"`
	First *Fault `json:"first,omitempty"`
	// Evidence is nil without a parser, and on a pod that only served MPI ranks.
	Evidence *evidence.Evidence `json:"evidence,omitempty"`
	// Witness is nil if it is off.
	Witness  *witness.Record `json:"witness,omitempty"`
	LastLine string          `json:"lastLine,omitempty"`
	// Skipped is why the command says that it does not apply here. Only a contract lets it.
	Skipped string `json:"skipped,omitempty"`
	// Seconds is how long the command ran.
	Seconds int `json:"seconds,omitempty"`
	// Lines is how many lines the agent wrote, by which the runner knows what it missed.
	Lines int64 `json:"lines"`
}

const resultPrefix = "seatrial-report-1:"

// Summary is the result for people.
func (r *Result) Summary() string {
	switch {
	case r.Own != nil:
		return r.Own.Detail
	case r.First != nil:
		return "stopped because of " + r.First.Node + ": " + r.First.Detail
	case r.Skipped != "":
		return "skipped: " + r.Skipped
	}
	return "exit code 0"
}

// Encode fits the result into limit bytes. Evidence that cannot fit becomes a reason not to judge.
func (r Result) Encode(limit int) string {
	message := r.encode()
	if len(message) > limit && r.Witness != nil {
		// The log has the whole record.
		lean := *r.Witness
		lean.Tray, lean.Series, r.Witness = witness.Tray{}, nil, &lean
		message = r.encode()
	}
	if len(message) > limit && r.Evidence != nil {
		lean := *r.Evidence
		lean.Curve, lean.Notes, r.Evidence = nil, nil, &lean
		message = r.encode()
	}
	if len(message) > limit {
		tooLarge := cause.New(cause.EvidenceTooLarge, "the evidence takes %d bytes and a termination message holds %d", len(message), limit)
		r.Evidence = &evidence.Evidence{Seen: true, Causes: cause.List{tooLarge}}
		message = r.encode()
	}
	return message
}

func (r Result) encode() string { return text.Line(r.Summary(), 120) + "\n" + resultPrefix + pack(r) }

// DecodeResult returns nil unless the message holds a whole result.
func DecodeResult(message string) *Result {
	_, packed, _ := strings.Cut(message, "\n"+resultPrefix)
	return unpack[Result](packed)
}

// EncodeRecord gives what follows MarkerRecord.
func EncodeRecord(record witness.Record) string { return pack(record) }

// DecodeRecord returns nil unless what follows MarkerRecord on a line of the log is a whole record.
func DecodeRecord(packed string) *witness.Record { return unpack[witness.Record](packed) }

func pack[T any](value T) string {
	var packed bytes.Buffer
	deflater, _ := flate.NewWriter(&packed, flate.BestCompression) // the level is valid
	if err := json.NewEncoder(deflater).Encode(value); err != nil {
		return "the agent could not encode its report: " + err.Error()
	}
	_ = deflater.Close() // a bytes.Buffer cannot fail
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

func unpack[T any](packed string) *T {
	value := new(T)
	if json.NewDecoder(flate.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))).Decode(value) != nil {
		return nil
	}
	return value
}

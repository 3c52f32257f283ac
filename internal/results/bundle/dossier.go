package bundle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/results/tarfile"
)

const (
	// dossierFormat is the version of tray.json. Within it fields may be added, never changed.
	dossierFormat = 1
	dossierName   = "tray.json"
)

// ErrOneNode is returned for a Dossier's archive, from which no run can be judged.
var ErrOneNode = errors.New("it holds one node's evidence, not a run; read it with `tar -xzOf FILE summary.txt`, or save the whole run with --bundle and no --node")

// Dossier is one node's evidence, for its vendor.
type Dossier struct {
	Run     string              `json:"run"`
	Started time.Time           `json:"started"`
	Node    string              `json:"node"`
	Rack    string              `json:"rack,omitempty"`
	Verdict results.NodeVerdict `json:"verdict"`
	Causes  cause.List          `json:"causes,omitempty"`
	Tray    witness.Tray        `json:"tray,omitzero"`
	Facts   map[string]string   `json:"facts,omitempty"`
	Trials  []Trial             `json:"attempts,omitempty"`

	Summary string      `json:"-"`
	Logs    []store.Log `json:"-"`
}

// Trial is the node's share of one attempt.
type Trial struct {
	Check    string    `json:"check"`
	Attempt  int       `json:"attempt"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished,omitzero"`
	// Nodes counts the gang, and Verdict is the gang's. Blamed says that its failure points at this node.
	Nodes   int                `json:"gangNodes"`
	Verdict results.Verdict    `json:"verdict"`
	Blamed  bool               `json:"blamed,omitempty"`
	Victim  bool               `json:"victim,omitempty"`
	Causes  cause.List         `json:"causes,omitempty"`
	Metrics map[string]float64 `json:"metrics,omitempty"`
	Series  witness.Series     `json:"series,omitempty"`
	Unread  []witness.Unread   `json:"unread,omitempty"`
}

// LinesOf picks one kind of line from a witness's log, and keeps any note that the log was cut.
func LinesOf(log store.Log, kind string) []byte {
	if !strings.HasSuffix(log.Source, witness.LogSuffix) {
		return nil
	}
	var picked []byte
	for line := range strings.Lines(string(log.Text)) {
		if rest, found := strings.CutPrefix(line, kind); found || strings.HasPrefix(line, "[seatrial] ") {
			picked = append(picked, strings.TrimSuffix(rest, "\n")+"\n"...)
		}
	}
	return picked
}

// Write writes a gzipped tar archive.
func (d *Dossier) Write(out io.Writer) error {
	encoded, err := json.MarshalIndent(struct {
		Format int `json:"format"`
		*Dossier
	}{dossierFormat, d}, "", "  ")
	if err != nil {
		return err
	}
	var entries []tarfile.Entry
	add := func(name string, content []byte) {
		entries = append(entries, tarfile.Entry{Name: name, Mode: 0o644, Content: content})
	}
	add(dossierName, append(encoded, '\n'))
	add("summary.txt", []byte(d.Summary))
	for _, file := range []struct{ name, kind string }{{"kernel.log", witness.KernelLine}, {"before.txt", witness.BeforeLine}, {"after.txt", witness.AfterLine}} {
		var content bytes.Buffer
		for _, log := range d.Logs {
			if lines := LinesOf(log, file.kind); lines != nil {
				fmt.Fprintf(&content, "==> %s, attempt %d <==\n%s", log.Step, log.Number, lines)
			}
		}
		if content.Len() > 0 {
			add(file.name, content.Bytes())
		}
	}
	for i, log := range d.Logs {
		add(logName(i, log), log.Text)
	}
	return tarfile.WriteGzip(out, d.Started, entries)
}

// Package report puts a run's verdict into words, and says what to do about it.
package report

import (
	"time"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/verdict"
)

// Format is the version of a report's JSON. Within it fields may be added, never changed.
const Format = 1

// Report is the judgement of one run.
type Report struct {
	Format    int       `json:"format"`
	Run       string    `json:"run"`
	UID       string    `json:"uid"`
	Recipe    string    `json:"recipe"`
	Namespace string    `json:"namespace"`
	Started   time.Time `json:"started"`
	Finished  time.Time `json:"finished,omitzero"`
	*verdict.Decision
	Quarantine *results.Quarantine `json:"quarantine,omitempty"`
	Commands   []Command           `json:"commands,omitempty"`
	// Undelivered says why the webhook did not get the run's summary.
	Undelivered string `json:"undelivered,omitempty"`

	run *results.Run
}

// Command is something to run next.
type Command struct {
	Purpose string `json:"purpose"`
	Line    string `json:"line"`
}

// Of reports on a run as it stands.
func Of(run *results.Run) *Report {
	header := run.Header
	r := &Report{
		Format: Format, Run: header.Name, UID: header.UID, Recipe: header.Recipe, Namespace: header.Namespace, Started: header.Started,
		Decision: verdict.Decide(run), run: run,
	}
	if r.Verdict != results.RunUnfinished {
		r.Finished, r.Quarantine = run.Ending.Finished, run.Ending.Quarantine
		r.advisor().advise()
		r.NoteDelivery()
	}
	return r
}

// NoteDelivery takes up what the run's ending says of the webhook, which is known only once there is a report to send.
func (r *Report) NoteDelivery() {
	if r.Undelivered = r.run.Ending.Undelivered; r.Undelivered != "" {
		r.Notices = append([]string{"the summary was not delivered: " + r.Undelivered}, r.Notices...)
	}
}

package observer

import (
	"errors"
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
)

// record joins the sources' accounts, within the caps of evidence that travels in a termination message.
func (o *Observer) record() witness.Record {
	record := witness.Record{Observed: witness.Observed{Tray: o.tray}, Account: witness.Account{Metrics: map[string]float64{}}}
	var causes, effects []cause.List
	for _, s := range o.sources {
		causes, effects = append(causes, s.reading.Causes), append(effects, s.reading.Effects)
		record.Notes = append(record.Notes, s.reading.Notes...)
		switch {
		case s.unread == nil:
			maps.Copy(record.Metrics, s.reading.Metrics)
		case s.answered || !errors.Is(s.unread, witness.ErrAbsent):
			record.Unread = append(record.Unread, witness.Unread{Source: s.Name, Why: evidence.Clip(s.unread.Error(), evidence.MaxSentenceBytes)})
		}
	}
	record.Causes, record.Effects = o.inTurn(causes), o.inTurn(effects)
	record.Notes = record.Notes[:min(len(record.Notes), evidence.MaxNotes)]
	if o.elapsed() >= witness.ShortestSeries {
		record.Series = o.series
	}
	return record
}

// inTurn takes a cause from each source in turn, so that a storm in one does not crowd out the others.
func (o *Observer) inTurn(lists []cause.List) cause.List {
	var kept cause.List
	for turn := range evidence.MaxCauses {
		for _, list := range lists {
			if turn < len(list) {
				c := list[turn].At(o.tray.Locate(list[turn].Part))
				c.Detail = evidence.Clip(c.Detail, evidence.MaxSentenceBytes)
				kept = kept.With(c)
			}
		}
	}
	return slices.Clip(kept[:min(len(kept), evidence.MaxCauses)])
}

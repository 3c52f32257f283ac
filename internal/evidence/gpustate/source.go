// Package gpustate judges what nvidia-smi -q -x says of a node's GPUs, during a check or in a saved file.
package gpustate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
)

type source struct {
	smi  witness.SMI
	now  func() time.Time
	gpus []*history
	// complaints prove a fault, and spread are those that began during the check and that a peer's fault can bring about.
	complaints, spread cause.List
	begun              bool
	margin             *int
}

// NewSource watches the GPUs. A fault stays in its account once it has been seen.
func NewSource(smi witness.SMI, now func() time.Time) witness.Source {
	return &source{smi: smi, now: now}
}

// Read gives what it could read beside an error.
func (s *source) Read(ctx context.Context) (witness.Reading, error) {
	out, failed := s.smi.Ask(ctx, "-q", "-x")
	if failed != nil && out == "" {
		return witness.Reading{}, failed
	}
	var d document
	for line := range strings.Lines(out) {
		d.add(strings.TrimSpace(line))
		d.endLine()
	}
	for _, c := range d.provenFaults() {
		if s.begun && (c.Code == cause.GPUNeedsReset || c.Code == cause.NVLinkFault) && !slices.Contains(s.complaints, c) {
			s.spread = s.spread.With(c)
		} else {
			s.complaints = s.complaints.With(c)
		}
	}
	s.begun = true
	r, broken := d.decode()
	unread := cmp.Or(failed, broken)
	if unread == nil && len(r.GPUs) == 0 {
		unread = errors.New("nvidia-smi lists no GPU")
	}
	if broken == nil || strings.Contains(out, noDevices) {
		unread = cmp.Or(unread, s.follow(r))
	}

	reading := witness.Reading{Tray: r.tray(), Gauges: r.gauges()}
	for _, h := range s.gpus {
		h.tell(&reading.Account)
	}
	reading.Causes = reading.Causes.With(s.complaints.Where(func(c cause.Cause) bool {
		return !slices.ContainsFunc(reading.Causes, func(told cause.Cause) bool {
			return told.Code == c.Code && witness.SameDevice(told.Part.Address, c.Part.Address)
		})
	})...)
	reading.Effects = reading.Effects.With(s.spread...)
	if broken != nil {
		return reading, unread
	}
	reading.Notes = append(reading.Notes, r.notes()...)
	if needed, others := r.lacking(); len(needed)+len(others) > 0 {
		reading.Notes = append(reading.Notes, notJudged(append(needed, others...)))
	}
	for _, g := range r.GPUs {
		reading.Values = append(reading.Values, g.values()...)
	}
	if now := reading.Gauges.Margin; now != nil && (s.margin == nil || *now < *s.margin) {
		s.margin = now
	}
	reading.Metrics = s.metrics()
	return reading, unread
}

// follow adds each GPU's reading to its history, and gives it the index that it had before any other was lost.
func (s *source) follow(r report) (unread error) {
	at, gone := s.now(), slices.Clone(s.gpus)
	for i := range r.GPUs {
		g := &r.GPUs[i]
		var h *history
		// A lost GPU may have no UUID to give.
		if j := slices.IndexFunc(gone, func(h *history) bool {
			return h.identity.Address == g.Address.text && (h.identity.UUID == g.UUID.text || h.identity.UUID == "" || g.UUID.text == "")
		}); j >= 0 {
			h = gone[j]
			gone = slices.Delete(gone, j, j+1)
		} else {
			h = newHistory(*g, at)
			s.gpus = append(s.gpus, h)
		}
		g.index = h.identity.Index
		h.take(*g, at)
		if answer := g.answer(); answer != "" && unread == nil {
			unread = fmt.Errorf("GPU %d answers %s", g.index, answer)
		}
	}
	for _, h := range gone {
		if !slices.ContainsFunc(s.spread, func(c cause.Cause) bool { return witness.SameDevice(c.Part.Address, h.identity.Address) }) {
			h.keep(fault(cause.GPUMissing, "was there before the check, and nvidia-smi no longer lists it"))
		}
	}
	return unread
}

func (s *source) metrics() map[string]float64 {
	metrics := map[string]float64{}
	if s.margin != nil {
		metrics[witness.MetricTempMargin] = float64(*s.margin)
	}
	for _, h := range s.gpus {
		if h.last.Volatile.corrected().known() {
			metrics[witness.MetricCorrectedECC] += float64(max(h.corrected.Rise, h.lifetimeCorrected.Rise))
		}
		if h.last.SWThermal.text != "" {
			metrics[witness.MetricThrottledSeconds] += h.throttled.Seconds()
		}
	}
	return metrics
}

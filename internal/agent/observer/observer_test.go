package observer

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
)

// scripted is a source whose readings depend on the time since its first.
type scripted struct {
	began time.Time
	at    func(time.Duration) (witness.Reading, error)
}

func (s scripted) Read(context.Context) (witness.Reading, error) { return s.at(time.Since(s.began)) }

func every30s(name string, at func(time.Duration) (witness.Reading, error)) Watched {
	return Watched{Name: name, Every: 30 * time.Second, Source: scripted{time.Now(), at}}
}

func counting(metric string, count float64) witness.Reading {
	return witness.Reading{Account: witness.Account{Metrics: map[string]float64{metric: count}}}
}

type heard struct {
	lines   []string
	records []witness.Record
	faults  []time.Time
}

func (h *heard) listener() Listener {
	return Listener{
		Line:   func(line string) { h.lines = append(h.lines, line) },
		Record: func(record witness.Record) { h.records = append(h.records, record) },
		Fault:  func(cause.Cause) { h.faults = append(h.faults, time.Now()) },
	}
}

func TestATwoDaySoakKeepsItsWorstMomentInBoundedSpace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var h heard
		o := Start(t.Context(), h.listener(), every30s("gpus", func(since time.Duration) (witness.Reading, error) {
			reading := counting(witness.MetricCorrectedECC, since.Hours())
			reading.Gauges, reading.Values = witness.Gauges{Margin: new(30), MHz: new(2000)}, []string{"values"}
			switch since {
			case 0, 48*time.Hour + time.Second:
				reading.Gauges.MHz = new(120)
			case 30 * time.Hour:
				reading.Gauges.Margin = new(3)
			}
			return reading, nil
		}))
		time.Sleep(48*time.Hour + time.Second)
		series := o.Finish(t.Context()).Series

		assert.LessOrEqual(t, len(series), witness.MostPoints)
		assert.Greater(t, len(series), witness.MostPoints/2)
		hot := slices.DeleteFunc(slices.Clone(series), func(p witness.Point) bool { return *p.Margin == 30 && *p.MHz == 2000 })
		require.Len(t, hot, 1, "idle clocks are left out")
		assert.Equal(t, 3, *hot[0].Margin)
		assert.InDelta(t, 30*3600, hot[0].Seconds, 4096)
		assert.Equal(t, 48, series[len(series)-1].Errors)
		assert.Equal(t, []string{"before: values", "after: values"}, h.lines)
		assert.NotEmpty(t, h.records[len(h.records)/2].Series, "a tray that dies has left its series in the log")
		assert.Empty(t, h.faults)
	})
}

func TestAFaultIsToldAtOnceAndOutlivesItsSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var h heard
		began := time.Now()
		gpu := witness.GPU{Index: 2, UUID: "GPU-2", Serial: "165", Address: "00000018:06:00.0"}
		o := Start(t.Context(), h.listener(),
			every30s("gpus", func(since time.Duration) (witness.Reading, error) {
				if since > 0 {
					panic("no driver")
				}
				return witness.Reading{Tray: witness.Tray{Slot: "25", GPUs: []witness.GPU{gpu}}}, nil
			}),
			every30s("log", func(since time.Duration) (witness.Reading, error) {
				reading := counting(witness.MetricXids, 0)
				if since > time.Minute {
					return witness.Reading{}, errors.New("gone")
				} else if since == time.Minute {
					reading.Causes = cause.List{cause.New(cause.NVLinkErrors, "Xid 149").At(cause.Part{Kind: cause.NVLink, ID: "11", Address: "0018:06:00"})}
				}
				return reading, nil
			}))
		time.Sleep(100 * time.Second)
		record := o.Finish(t.Context())

		assert.Equal(t, time.Minute, h.faults[0].Sub(began))
		require.Len(t, record.Causes, 1)
		assert.Equal(t, cause.Part{Kind: cause.NVLink, ID: "2/11", UUID: "GPU-2", Serial: "165", Address: gpu.Address}, record.Causes[0].Part)
		assert.Equal(t, record.Causes, h.records[1].Causes)
		assert.Equal(t, "25", record.Tray.Slot)
		assert.Equal(t, []witness.Unread{{Source: "gpus", Why: "a bug in Seatrial: no driver"}, {Source: "log", Why: "gone"}}, record.Unread)
		assert.Empty(t, record.Metrics)
	})
}

func TestWhatCountsAsUnread(t *testing.T) {
	for name, test := range map[string]struct {
		failsAt      time.Duration
		err          error
		lossy, reads bool
	}{
		"a counter that missed an interval":    {failsAt: 30 * time.Second, reads: true},
		"a log that missed an interval":        {failsAt: 30 * time.Second, lossy: true},
		"a counter without a first reading":    {failsAt: 0},
		"a counter without a last reading":     {failsAt: 70 * time.Second},
		"a device that vanished is not absent": {failsAt: 70 * time.Second, err: witness.ErrAbsent},
		"a source that never failed is read":   {failsAt: time.Hour, reads: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				source := every30s("it", func(since time.Duration) (witness.Reading, error) {
					if since == test.failsAt {
						return witness.Reading{}, errors.Join(errors.New("no"), test.err)
					}
					return counting(witness.MetricXids, 0), nil
				})
				source.IsLog = test.lossy
				absent := every30s("ports", func(time.Duration) (witness.Reading, error) { return witness.Reading{}, witness.ErrAbsent })
				o := Start(t.Context(), new(heard).listener(), source, absent)
				time.Sleep(70 * time.Second)
				record := o.Finish(t.Context())
				assert.Equal(t, test.reads, len(record.Unread) == 0, record.Unread)
				assert.Equal(t, test.reads, len(record.Metrics) == 1)
				assert.Empty(t, record.Series)
			})
		})
	}
}

func TestASourceThatNeverReturnsHoldsUpNoStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		o := Start(ctx, new(heard).listener(), every30s("stuck", func(time.Duration) (witness.Reading, error) {
			time.Sleep(time.Hour)
			return witness.Reading{}, nil
		}))
		assert.Equal(t, []witness.Unread{{Source: "stuck", Why: "the pod was stopped before the last reading"}}, o.Finish(ctx).Unread)
		time.Sleep(3 * time.Hour)
	})
}

func TestAnNvidiaSMIThatHangsIsCalledNoMore(t *testing.T) {
	calls := filepath.Join(t.TempDir(), "calls")
	smi := SMI("/bin/sh", os.Environ(), 1)
	for range 2 {
		_, err := smi(t.Context(), "-c", "echo call >>"+calls+"; sleep 600")
		assert.Equal(t, cause.GPUHung, cause.Of(err, "").Code)
	}
	made, _ := os.ReadFile(calls)
	assert.LessOrEqual(t, len(made), len("call\n"))

	out, err := SMI("/bin/sh", nil, 60)(t.Context(), "-c", "echo GPU is lost >&2; exit 15")
	require.EqualError(t, err, "exit status 15")
	assert.Equal(t, "GPU is lost\n", string(out))
}

func TestASourceThatNeverReturnsHoldsUpNoCheck(t *testing.T) {
	for _, sticksAt := range []time.Duration{0, 40 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			o := Start(t.Context(), new(heard).listener(), every30s("ports", func(since time.Duration) (witness.Reading, error) {
				if since >= sticksAt {
					time.Sleep(time.Hour)
				}
				return counting(witness.MetricNICErrors, 0), nil
			}))
			time.Sleep(40 * time.Second)
			record := o.Finish(t.Context())
			assert.Equal(t, []witness.Unread{{Source: "ports", Why: "a reading did not end within 1m15s"}}, record.Unread)
			assert.Empty(t, record.Metrics)
			assert.Equal(t, 115*time.Second, time.Since(began))
			time.Sleep(time.Hour)
		})
	}
}

func TestAnXidThatTheLastReadingProvokesIsSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gpus := every30s("gpus", func(since time.Duration) (witness.Reading, error) {
			if since > 0 {
				time.Sleep(6 * time.Second)
			}
			return witness.Reading{}, nil
		})
		log := every30s("log", func(since time.Duration) (reading witness.Reading, _ error) {
			if since >= 7*time.Second {
				reading.Causes = cause.List{cause.New(cause.GPUFault, "Xid 119")}
			}
			return reading, nil
		})
		log.IsLog = true
		o := Start(t.Context(), new(heard).listener(), log, gpus)
		time.Sleep(time.Second)
		assert.Equal(t, "Xid 119", o.Finish(t.Context()).Causes.String())
	})
}

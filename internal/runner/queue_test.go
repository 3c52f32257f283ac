package runner

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

func TestGangsTakeTurnsUntilTheQueueCloses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := newQueue(&plan.Step{Summary: plan.Summary{MaxConcurrent: 2}, Clock: plan.Clock{Queue: 90}})
		startBy, gangs := time.Now().Add(10*time.Second), make([]results.Gang, 5)
		var running sync.WaitGroup
		for i := range gangs {
			place := turns.join()
			running.Go(func() {
				place.run(t.Context(), &gangs[i], startBy, func(startBy time.Time) {
					assert.Equal(t, 10*time.Second, time.Until(startBy))
					time.Sleep(time.Minute)
					gangs[i].Verdict = results.Passed
				})
			})
		}
		running.Wait()
		passed := results.Gang{Verdict: results.Passed}
		var late results.Gang
		late.Judge(cause.New(cause.OutOfTime, "its turn under maxConcurrent did not come within its queueTimeout of 1m30s"))
		assert.Equal(t, []results.Gang{passed, passed, passed, passed, late}, gangs)
	})
}

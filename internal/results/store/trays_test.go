package store_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/record"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
	"github.com/seatrial/seatrial/internal/test/sample"
	"github.com/seatrial/seatrial/internal/text"
)

func folding(run *results.Run) func(*record.Records) error {
	return func(records *record.Records) error {
		records.Fold(run, verdict.Decide(run), nil)
		return nil
	}
}

func TestTwoRunsThatEndAtOnceBothReachTheRecords(t *testing.T) {
	first, second := sample.Green(4, 18, 1), sample.Green(7, 18, 2)
	second.Header.Recipe = "other"
	second.Header.Outline.Checks[0].Rigor.Test = "other"
	sample.NodeGang(first, 1, 1).Judge(cause.New(cause.WrongValues, "wrong"))
	sample.NodeGang(second, 4, 18).Judge(cause.New(cause.WrongValues, "wrong"))
	for _, exists := range []bool{false, true} {
		from, calls := store.New(fakeapi.New().Cluster), 0
		if exists {
			_, err := from.UpdateTrays(t.Context(), folding(sample.Green(3, 18, 0)))
			require.NoError(t, err)
		}
		_, err := from.UpdateTrays(t.Context(), func(records *record.Records) error {
			if calls++; calls == 1 {
				_, err := from.UpdateTrays(t.Context(), folding(second))
				require.NoError(t, err)
			}
			return folding(first)(records)
		})
		require.NoError(t, err)

		records, err := from.Trays(t.Context(), store.Brief)
		require.NoError(t, err)
		assert.Equal(t, 2, calls)
		assert.Len(t, records.Trays, 7*18)
		assert.Len(t, records.KnownBad(func(*record.Tray) bool { return true }), 2)
		assert.Empty(t, records.Trays[0].Past)
	}
}

func TestAWriterOutlastsThirtyOthersWithOneCopyOfTheRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, lost := fakeapi.New(), 0
		var last weak.Pointer[record.Records]
		api.Typed.PrependReactor("list", "configmaps", func(clienttesting.Action) (bool, k8sruntime.Object, error) {
			if lost == 1 {
				runtime.GC()
				assert.Nil(t, last.Value(), "the records of the try before")
			}
			return false, nil, nil
		})
		_, err := store.New(api.Cluster).UpdateTrays(t.Context(), func(records *record.Records) error {
			if last, lost = weak.Make(records), lost+1; lost > 30 {
				return nil
			}
			return apierrors.NewConflict(corev1.Resource("configmaps"), "seatrial-trays-1", errors.New("it has changed"))
		})
		require.NoError(t, err)
	})
}

func TestARunThatIsPrunedWhileItIsReadTakesBackNoFault(t *testing.T) {
	api, run, records := fakeapi.New(), sample.Green(1, 18, 1), &record.Records{}
	from := store.New(api.Cluster)
	sample.NodeGang(run, 1, 1).Judge(cause.New(cause.WrongValues, "wrong"))
	require.NoError(t, sample.Store(t.Context(), from, run))
	require.NoError(t, from.FoldRun(t.Context(), records, run.Header.UID, nil))
	doomed, err := api.CoreV1().ConfigMaps(fakeapi.Namespace).List(t.Context(), metav1.ListOptions{LabelSelector: "seatrial.dev/record in (header,attempt)"})
	require.NoError(t, err)
	api.Typed.PrependReactor("list", "configmaps", func(action clienttesting.Action) (bool, k8sruntime.Object, error) {
		for _, object := range doomed.Items {
			require.NoError(t, api.Typed.Tracker().Delete(action.GetResource(), fakeapi.Namespace, object.Name))
		}
		doomed.Items = nil
		return false, nil, nil
	})
	require.NoError(t, from.FoldRun(t.Context(), records, run.Header.UID, nil))
	assert.Len(t, records.KnownBad(func(*record.Tray) bool { return true }), 1)
}

func TestPagesOfForgottenTraysGo(t *testing.T) {
	api := fakeapi.New()
	from := store.New(api.Cluster)
	_, err := from.UpdateTrays(t.Context(), folding(sample.Green(6, 18, 1)))
	require.NoError(t, err)
	_, err = from.UpdateTrays(t.Context(), func(records *record.Records) error {
		records.Trays = records.Trays[60:]
		return nil
	})
	require.NoError(t, err)
	records, err := from.Trays(t.Context(), store.Whole)
	require.NoError(t, err)
	assert.Len(t, records.Trays, 48)
	assert.Len(t, records.Trays[0].Past.Results, 2)
	pages, _ := storedSize(t, api)
	assert.Equal(t, 2, pages)
}

func storedSize(t testing.TB, api *fakeapi.Server) (pages, bytes int) {
	list, err := api.CoreV1().ConfigMaps(fakeapi.Namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	for _, object := range list.Items {
		bytes += object.Size()
	}
	return len(list.Items), bytes
}

// nightOf is a run of a rack with so many checks, each with two speeds and the witness's counts. One check in 500 fails.
func nightOf(recipe string, checks, night int, random *rand.Rand) *results.Run {
	run := sample.Green(1, 18, night)
	if night == 0 {
		sample.Witness(run)
	}
	model := run.Attempts[0]
	run.Header.Recipe, run.Header.Name, run.Header.UID = recipe, fmt.Sprintf("%s-%05x", recipe, random.Uint32()>>12), fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64())
	run.Header.Outline.Checks, run.Attempts, run.Ending.Attempts = nil, nil, checks
	for i := range checks {
		attempt, name := results.CloneAttempts([]results.Attempt{model})[0], fmt.Sprint("check-", i)
		attempt.Step, attempt.Started = name, attempt.Started.Add(time.Duration(random.Int64N(int64(time.Minute))))
		for k := range attempt.Gangs {
			gang := &attempt.Gangs[k]
			gang.Metrics = map[string]float64{
				"read": 760 + 15*random.Float64(), "write": 200 + 4*random.Float64(), witness.MetricXids: 0,
				witness.MetricTempMargin: float64(10 + random.IntN(9)), witness.MetricCorrectedECC: float64(random.IntN(3)),
			}
			if random.IntN(500) == 0 {
				gang.Judge(cause.New(cause.GPUMemoryErrors, "Xid 48: an uncorrectable error at address %x", random.Uint64()))
			}
		}
		run.Attempts = append(run.Attempts, attempt)
		run.Header.Outline.Checks = append(run.Header.Outline.Checks, plan.Summary{
			Name: name, Scope: plan.ScopeNode, Compare: map[string]plan.Better{"read": plan.Higher, "write": plan.Higher},
			Rigor: plan.Rigor{Test: text.Hash(name), Depth: map[string]int{plan.DepthGPUs: 4, plan.DepthWitness: 1, plan.DepthKernelLog: 1, "seconds": checks}},
		})
	}
	return run
}

// afterAYear is a rack's records after an acceptance, a repair and 365 nights, each with as many checks as the shipped recipe.
func afterAYear() *record.Records {
	records, random := &record.Records{}, rand.New(rand.NewPCG(1, 2))
	_ = folding(nightOf("nvl72-acceptance", 15, 0, random))(records)
	_ = folding(nightOf("nvl72-repair", 13, 1, random))(records)
	for night := range 365 {
		_ = folding(nightOf("nvl72-nightly", 6, night+2, random))(records)
	}
	return records
}

// copiedTo stores so many trays like those of a rack.
func copiedTo(t testing.TB, rack *record.Records, trays int) *fakeapi.Server {
	api := fakeapi.New()
	_, err := store.New(api.Cluster).UpdateTrays(t.Context(), func(records *record.Records) error {
		for i := range trays {
			tray := *rack.Trays[i%len(rack.Trays)]
			tray.Node = fmt.Sprintf("r%03d-tray%02d", i/18+1, i%18+1)
			records.Trays = append(records.Trays, &tray)
		}
		return nil
	})
	require.NoError(t, err)
	return api
}

// The manual states this size.
func TestARecordStaysWithin8KiBAfterAYearOfNights(t *testing.T) {
	rack := afterAYear()
	require.Len(t, rack.Trays[0].Past.Results, 15+13+6)
	_, bytes := storedSize(t, copiedTo(t, rack, len(rack.Trays)))
	plain, err := json.Marshal(rack)
	require.NoError(t, err)
	t.Logf("a tray takes %d bytes as stored, and %d as JSON", bytes/len(rack.Trays), len(plain)/len(rack.Trays))
	assert.Less(t, bytes/len(rack.Trays), 8<<10)
}

func BenchmarkRecordsOf10000Trays(b *testing.B) {
	api := copiedTo(b, afterAYear(), 10_000)
	from := store.New(api.Cluster)
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			records, err := from.Trays(b.Context(), store.Brief)
			require.NoError(b, err)
			require.Len(b, records.Trays, 10_000)
		}
		_, bytes := storedSize(b, api)
		b.ReportMetric(float64(bytes)/(1<<20), "MiB-stored")
	})
	b.Run("take in a run", func(b *testing.B) {
		night := 400
		for b.Loop() {
			night++
			_, err := from.UpdateTrays(b.Context(), folding(sample.Green(555, 18, night)))
			require.NoError(b, err)
		}
	})
}

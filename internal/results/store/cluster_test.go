package store

import (
	"errors"
	"fmt"
	"io"
	"math/rand"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/logs"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

// shelf is a store on a fake cluster.
type shelf struct {
	*Store
	t      *testing.T
	server *fakeapi.Server
}

// onShelf runs a test on a clock of its own.
func onShelf(t *testing.T, test func(*testing.T, shelf)) {
	synctest.Test(t, func(t *testing.T) {
		server := fakeapi.New()
		test(t, shelf{New(server.Cluster), t, server})
	})
}

// begin stores the header of a run that starts a minute after the last.
func (s shelf) begin(recipe, name string) *results.Header {
	time.Sleep(time.Minute)
	started := time.Now().UTC()
	header := &results.Header{
		ID: results.ID{Recipe: recipe, Name: name, UID: fmt.Sprint(name, "-", started.Unix())}, Format: results.Version, Started: started, LogBytes: 4 << 10,
	}
	require.NoError(s.t, s.PutHeader(s.t.Context(), header))
	return header
}

func (s shelf) objects(selector string) []corev1.ConfigMap {
	list, err := s.configMaps().List(s.t.Context(), metav1.ListOptions{LabelSelector: selector})
	require.NoError(s.t, err)
	return list.Items
}

// fail answers so many calls of a verb with an error.
func (s shelf) fail(verb string, times int, err error) {
	s.server.Typed.PrependReactor(verb, "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) {
		times--
		return times >= 0, nil, err
	})
}

var errForbidden = apierrors.NewForbidden(corev1.Resource("configmaps"), "", errors.New("no role"))

func attemptOn(lane string, number int, nodes ...string) results.Attempt {
	return results.Attempt{AttemptID: results.AttemptID{Step: "burn", Lane: lane, Number: number}, Gangs: []results.Gang{{Nodes: nodes}}}
}

// noisy is a log that compresses to more than a run's share.
func noisy(passed bool) []Output {
	collector := logs.NewCollector(io.Discard, 1)
	collector.Text("node1", "the first line")
	for range 2000 {
		collector.Text("node1", fmt.Sprint(rand.Int()))
	}
	collector.Text("node1", "the last line")
	return []Output{{Source: "node1", Clip: collector.Clips()["node1"], Passed: passed}}
}

func TestARunIsLoadedAsItWasStored(t *testing.T) {
	onShelf(t, func(t *testing.T, s shelf) {
		ctx := t.Context()
		namesake, header := s.begin("nightly", "run"), s.begin("nightly", "run")
		want := &results.Run{
			Header: *header, Survey: &fleet.Survey{Targeted: 2}, Lanes: []fleet.Lane{{Name: "rack a"}, {Name: "rack b"}},
			Attempts: []results.Attempt{attemptOn("", 1), attemptOn("rack a", 2, "n1"), attemptOn("rack a", 10, "n1"), attemptOn("rack b", 1, "n2")},
			Capture:  &results.Capture{Memoized: true}, Ending: &results.Ending{Attempts: 4},
		}
		require.NoError(t, s.PutAttempt(ctx, namesake, attemptOn("rack a", 1, "old")))
		require.NoError(t, s.PutSurvey(ctx, header.ID, &fleet.Survey{}, []fleet.Lane{{Name: "of an interrupted discovery"}}))
		require.NoError(t, s.PutSurvey(ctx, header.ID, want.Survey, want.Lanes))
		require.NoError(t, s.PutAttempt(ctx, header, attemptOn("rack b", 1, "replaced below")))
		for _, attempt := range want.Attempts {
			require.NoError(t, s.PutAttempt(ctx, header, attempt))
		}
		require.NoError(t, s.PutLogs(ctx, header, want.Attempts[0].AttemptID, "runner", noisy(true)))
		require.NoError(t, s.PutCapture(ctx, header.ID, want.Capture))
		require.NoError(t, s.PutEnding(ctx, header.ID, want.Ending))

		run, err := s.Load(ctx, "run")
		require.NoError(t, err)
		assert.Equal(t, want, run)

		lane, err := s.LoadLane(ctx, header, "rack a")
		require.NoError(t, err)
		assert.Equal(t, &results.Run{Header: *header, Survey: want.Survey, Lanes: want.Lanes[:1], Attempts: want.Attempts[1:3]}, lane)
		lane, err = s.LoadLane(ctx, header, "")
		require.NoError(t, err)
		assert.Equal(t, &results.Run{Header: *header, Attempts: want.Attempts[:1]}, lane)

		for _, object := range s.objects("") {
			assert.Empty(t, object.OwnerReferences, "results outlive their Workflow")
		}
	})
}

func TestAMissingRunDiffersFromAnUnreadableOne(t *testing.T) {
	onShelf(t, func(t *testing.T, s shelf) {
		_, err := s.Load(t.Context(), "run")
		require.ErrorIs(t, err, ErrNoRun)

		header := s.begin("nightly", "run")
		s.fail("list", 1, errForbidden)
		_, err = s.Load(t.Context(), "run")
		require.ErrorIs(t, err, errForbidden)

		require.NoError(t, s.put(t.Context(), newObject(header.ID, kindAttempt, "cut", recordKey, encode(attemptOn("", 1))[:20])))
		_, err = s.Load(t.Context(), "run")
		require.ErrorContains(t, err, "ConfigMap cut is damaged")
	})
}

func TestTheStoreOutlastsAnOutage(t *testing.T) {
	onShelf(t, func(t *testing.T, s shelf) {
		s.fail("create", 2, errForbidden) // from a server that has yet to load its RBAC rules
		s.fail("create", 20, syscall.ECONNREFUSED)
		s.fail("list", 20, apierrors.NewServiceUnavailable("starting"))
		header := s.begin("nightly", "run")
		run, err := s.Load(t.Context(), "run")
		require.NoError(t, err)
		assert.Equal(t, *header, run.Header)
	})
}

func TestAnAttemptOfTenThousandNodesIsStoredInParts(t *testing.T) {
	onShelf(t, func(t *testing.T, s shelf) {
		header, attempt := s.begin("nightly", "run"), results.Attempt{AttemptID: results.AttemptID{Step: "inventory", Number: 1}}
		random := rand.New(rand.NewSource(1))
		for i := range 10_000 {
			uuids := make([]byte, 160)
			_, _ = random.Read(uuids)
			attempt.Gangs = append(attempt.Gangs, results.Gang{Nodes: []string{fmt.Sprint(i)}, Facts: map[string]string{"uuids": fmt.Sprintf("%x", uuids)}})
		}
		require.Greater(t, len(encode(attempt)), corev1.MaxSecretSize)
		require.NoError(t, s.PutAttempt(t.Context(), header, attempt))
		attempt.Gangs[7777].Verdict = results.Failed
		require.NoError(t, s.PutGang(t.Context(), header, attempt, 7777))

		for _, object := range s.objects("") {
			assert.Less(t, len(object.BinaryData[recordKey]), corev1.MaxSecretSize/4)
		}
		run, err := s.LoadRun(t.Context(), header)
		require.NoError(t, err)
		assert.Equal(t, []results.Attempt{attempt}, run.Attempts)
	})
}

func TestOnlyTheFirstFailuresKeepMoreThanTheirShareOfLogs(t *testing.T) {
	onShelf(t, func(t *testing.T, s shelf) {
		header := s.begin("nightly", "run")
		for number := range 1 + slots + 1 {
			require.NoError(t, s.PutLogs(t.Context(), header, results.AttemptID{Step: "burn", Number: number}, "runner", noisy(number == 0)))
		}
		kept, err := s.Logs(t.Context(), header.UID)
		require.NoError(t, err)
		require.Len(t, kept, 1+slots+1)
		for number, log := range kept {
			assert.Equal(t, number, log.Number)
			assert.Regexp(t, "(?s)^the first line.*the last line\n$", string(log.Text))
			assert.Equal(t, number == 0 || number > slots, strings.Contains(string(log.Text), "were cut here"), number)
		}
	})
}

func TestAFailingLogIsKeptWhateverBecomesOfItsSlot(t *testing.T) {
	for name, test := range map[string]struct {
		verb  string
		times int
		err   error
		cut   bool
	}{
		"another runner takes it first": {"create", 1, apierrors.NewAlreadyExists(corev1.Resource("configmaps"), "slot"), false},
		"the slots may not be listed":   {"list", 1, errForbidden, true},
		"their list is never answered":  {"list", 20, syscall.ECONNREFUSED, true},
	} {
		t.Run(name, func(t *testing.T) {
			onShelf(t, func(t *testing.T, s shelf) {
				header := s.begin("nightly", "run")
				s.fail(test.verb, test.times, test.err)
				require.NoError(t, s.PutLogs(t.Context(), header, results.AttemptID{}, "runner", noisy(false)))
				kept, err := s.Logs(t.Context(), header.UID)
				require.NoError(t, err)
				require.Len(t, kept, 1)
				assert.Contains(t, string(kept[0].Text), "the last line")
				assert.Equal(t, test.cut, strings.Contains(string(kept[0].Text), "were cut here"))
			})
		})
	}
}

func TestOnlyARecipesWholeGreenRunsAreRecent(t *testing.T) {
	onShelf(t, func(t *testing.T, s shelf) {
		end := func(recipe, name string, verdict results.RunVerdict, partial bool) *results.Digest {
			digest := &results.Digest{ID: s.begin(recipe, name).ID, Verdict: verdict, Partial: partial}
			require.NoError(t, s.PutDigest(t.Context(), digest))
			return digest
		}
		end("nightly", "oldest", results.RunPassed, false)
		older, newer := end("nightly", "older", results.RunPassed, false), end("nightly", "newer", results.RunPassed, false)
		end("nightly", "red", results.RunFailed, false)
		end("nightly", "partial", results.RunPassed, true)
		end("repair", "other", results.RunPassed, false)
		own := end("nightly", "own", results.RunPassed, false)

		recent, err := s.RecentGreen(t.Context(), own.ID, 2)
		require.NoError(t, err)
		assert.Equal(t, []*results.Digest{newer, older}, recent)
	})
}

func TestOldRunsArePrunedUnlessPinnedOrProtected(t *testing.T) {
	onShelf(t, func(t *testing.T, s shelf) {
		ctx := t.Context()
		runs := map[string]*results.Header{"other": s.begin("repair", "other")}
		for _, name := range []string{"unpinned", "pinned", "protected", "old", "recent", "current"} {
			runs[name] = s.begin("nightly", name)
			require.NoError(t, s.PutLogs(ctx, runs[name], results.AttemptID{}, "runner", noisy(false)))
		}
		require.NoError(t, s.Pin(ctx, &results.Digest{ID: runs["unpinned"].ID}))
		require.NoError(t, s.Pin(ctx, &results.Digest{ID: runs["pinned"].ID}))
		require.NoError(t, s.PutHeader(ctx, runs["pinned"]))
		require.NoError(t, s.UpdateSightings(ctx, "nightly", func(results.Sightings) {}))

		excess, err := s.Prune(ctx, Retention{Recipe: "nightly", KeepRuns: 2, Current: runs["current"].UID, Protected: map[string]bool{runs["protected"].UID: true}})
		require.NoError(t, err)
		assert.Zero(t, excess)

		left := map[string]int{}
		for _, object := range s.objects("") {
			left[object.Labels[plan.LabelRun]]++
		}
		assert.Equal(t, map[string]int{"": 1, "other": 1, "pinned": 4, "protected": 2, "recent": 2, "current": 2}, left)
		pin, err := s.Pinned(ctx, "nightly")
		require.NoError(t, err)
		assert.Equal(t, &runs["pinned"].ID, pin)
		pin, err = s.Pinned(ctx, "repair")
		require.NoError(t, err)
		assert.Nil(t, pin)
	})
}

func TestRunsThatRaceKeepEachOthersSightings(t *testing.T) {
	onShelf(t, func(t *testing.T, s shelf) {
		update := func(change func(results.Sightings)) {
			require.NoError(t, s.UpdateSightings(t.Context(), "nightly", change))
		}
		// The first race is to create the record, and the second to replace it.
		for _, race := range []string{"1", "2"} {
			rival := sync.OnceFunc(func() { update(func(all results.Sightings) { all["winner"+race] = results.Sighting{} }) })
			update(func(all results.Sightings) {
				rival()
				all["loser"+race] = results.Sighting{}
			})
		}
		update(func(all results.Sightings) {
			assert.Equal(t, results.Sightings{"winner1": {}, "loser1": {}, "winner2": {}, "loser2": {}}, all)
		})
	})
}

package runner

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

func TestAnUndeliveredSummaryIsInThePrintedAndTheStoredReport(t *testing.T) {
	const notice = "the summary was not delivered: results.webhookSecret chat: the Secret does not exist, or has no key url"
	for _, want := range []results.RunVerdict{results.RunPassed, results.RunFailed} {
		staged(t, `
results: {webhookSecret: chat}
checks: [{name: own, scope: node, command: [x]}]`, func(s *stage) {
			s.act = func(_ job, node string) *agent.Result { return failIf(want == results.RunFailed && node == "n1", node) }
			stored := s.submit()
			s.is(stored, want, notice)
			assert.NotEmpty(s.t, stored.Undelivered)
			assert.Equal(s.t, 1, strings.Count(strings.Join(s.said.lines, ""), notice))
		})
	}
}

func TestTheCountOfBadTraysThatArgoGets(t *testing.T) {
	staged(t, nightlySpec, func(s *stage) {
		counted := func(run func()) string {
			s.badTraysFile = filepath.Join(s.t.TempDir(), "bad-trays")
			run()
			count, _ := os.ReadFile(s.badTraysFile) // a run may leave none
			return string(count)
		}
		assert.Equal(s.t, "0", counted(func() { s.submit() }))
		s.breaks("n3", "burn")
		assert.Equal(s.t, "1", counted(func() { s.submit() }))
		assert.Equal(s.t, "1", counted(func() { s.busyNight("n3") }), "from the night before")
		assert.Empty(s.t, counted(func() { s.submit(plan.EnvRacks, "nonsense") }), "the run saw no node")

		page, err := s.api.CoreV1().ConfigMaps(fakeapi.Namespace).Get(s.t.Context(), "seatrial-trays-1", metav1.GetOptions{})
		require.NoError(s.t, err)
		for key := range page.BinaryData {
			page.BinaryData[key] = []byte("damaged")
		}
		_, err = s.api.CoreV1().ConfigMaps(fakeapi.Namespace).Update(s.t.Context(), page, metav1.UpdateOptions{})
		require.NoError(s.t, err)
		assert.Empty(s.t, counted(func() { s.is(s.busyNight("n3"), results.RunError, "records are not up to date") }))
	})
}

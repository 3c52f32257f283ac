package workload

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/results/logs"
)

// streamOf reads from a server that answers each request with the next of the logs.
func streamOf(t *testing.T, answers ...string) (log *stream, kept func() string) {
	t.Helper()
	next := make(chan string, len(answers))
	for _, answer := range answers {
		next <- answer
	}
	close(next)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, <-next) }))
	t.Cleanup(server.Close)
	cluster, err := kube.Connect(&rest.Config{Host: server.URL}, "lab")
	require.NoError(t, err)
	log = &stream{client: cluster.CoreV1().Pods("lab"), pod: "p", container: "c", source: "a", to: logs.NewCollector(io.Discard, 1)}
	return log, func() string { return string(log.to.Clips()["a"].Text(1 << 10)) }
}

func TestALastLineWithoutANewlineIsKept(t *testing.T) {
	log, kept := streamOf(t, "2026-01-01T00:00:01Z fetching\n2026-01-01T00:00:02Z access denied")
	log.catchUp(t.Context(), 0)
	assert.Equal(t, "fetching\naccess denied\n", kept())
	assert.EqualValues(t, 1, log.lines.Load(), "it may be a cut line, so it does not count as read")
}

func TestALineCutWhileFollowingIsKeptOnceAndWhole(t *testing.T) {
	const cut = "2026-01-01T00:00:01Z one\n2026-01-01T00:00:02Z tw"
	log, kept := streamOf(t, cut, cut+"o\n")
	require.NoError(t, log.read(t.Context(), &corev1.PodLogOptions{Follow: true}))
	log.catchUp(t.Context(), 2)
	assert.Equal(t, "one\ntwo\n", kept())
}

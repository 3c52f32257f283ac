package store

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/logs"
)

// storeThatCannotList creates ConfigMaps and refuses every other call.
func storeThatCannotList(t *testing.T) (*Store, *[]*corev1.ConfigMap) {
	t.Helper()
	var created []*corev1.ConfigMap
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		object := &corev1.ConfigMap{}
		if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, object); err != nil || r.Method != http.MethodPost {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		created = append(created, object)
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(t, json.NewEncoder(w).Encode(object))
	}))
	t.Cleanup(server.Close)
	cluster, err := kube.Connect(&rest.Config{Host: server.URL}, "test")
	require.NoError(t, err)
	return New(cluster), &created
}

func TestAnAttemptOfTenThousandNodesIsStoredInParts(t *testing.T) {
	s, created := storeThatCannotList(t)
	attempt := results.Attempt{AttemptID: results.AttemptID{Step: "inventory", Number: 1}}
	for i := range 10_000 {
		uuids := make([]byte, 160)
		_, _ = rand.New(rand.NewSource(int64(i))).Read(uuids)
		attempt.Gangs = append(attempt.Gangs, results.Gang{Nodes: []string{fmt.Sprint(i)}, Facts: map[string]string{"uuids": fmt.Sprintf("%x", uuids)}})
	}
	require.Greater(t, len(encode(attempt)), corev1.MaxSecretSize)
	require.NoError(t, s.PutAttempt(t.Context(), &results.Header{}, attempt))

	var parts []attemptPart
	for _, object := range *created {
		assert.Less(t, len(object.BinaryData[recordKey]), corev1.MaxSecretSize/4)
		require.NoError(t, collect(&parts)(object))
	}
	assert.Equal(t, []results.Attempt{attempt}, joinParts(parts))
}

func TestAFailingLogIsKeptWhenTheSlotsCannotBeListed(t *testing.T) {
	s, created := storeThatCannotList(t)
	collector := logs.NewCollector(io.Discard, 1)
	for range 2000 {
		collector.Text("node1", fmt.Sprint(rand.Int()))
	}
	collector.Text("node1", "the last line")
	outputs := []Output{{Source: "node1", Clip: collector.Clips()["node1"]}}
	require.NoError(t, s.PutLogs(t.Context(), &results.Header{LogBytes: 4 << 10}, results.AttemptID{}, "runner", outputs))

	require.Len(t, *created, 1)
	kept, err := unpack((*created)[0])
	require.NoError(t, err)
	assert.Contains(t, string(kept[0].Text), "the last line")
}

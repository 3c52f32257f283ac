//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/agent"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/runner/workload"
)

// heldImage is new to every node. Its registry holds its one layer back until release.
type heldImage struct {
	name    string
	fetches atomic.Int32
	release func()
}

func serveHeldImage(t *testing.T) *heldImage {
	t.Helper()
	image, err := random.Image(1<<20, 1)
	require.NoError(t, err)
	config, err := image.ConfigFile()
	require.NoError(t, err)
	config.OS, config.Architecture = "linux", runtime.GOARCH
	image, err = mutate.ConfigFile(image, config)
	require.NoError(t, err)
	manifest, err := image.Manifest()
	require.NoError(t, err)
	layer, released := manifest.Layers[0].Digest.Hex, make(chan struct{})

	held, blobs := &heldImage{release: sync.OnceFunc(func() { close(released) })}, registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodGet && strings.HasSuffix(request.URL.Path, layer) {
			held.fetches.Add(1)
			<-released
		}
		blobs.ServeHTTP(w, request)
	}))
	require.NoError(t, server.Listener.Close())
	server.Listener, err = net.Listen("tcp", labAddress+":0")
	require.NoError(t, err)
	server.Start()
	t.Cleanup(server.Close)
	t.Cleanup(held.release)

	host := server.Listener.Addr().String()
	hosts := filepath.Join(os.Getenv("LAB_RUN"), "registries", host)
	require.NoError(t, os.MkdirAll(hosts, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(hosts, "hosts.toml"), fmt.Appendf(nil, "server = %q\n[host.%[1]q]\n", server.URL), 0o644))
	held.name = host + "/held:" + layer[:12]
	reference, err := name.ParseReference(held.name, name.Insecure)
	require.NoError(t, err)
	require.NoError(t, remote.Write(reference, image, remote.WithTransport(server.Client().Transport)))
	return held
}

func (h *heldImage) awaitFetch(t *testing.T) {
	t.Helper()
	await(t, patience, func() error {
		if h.fetches.Load() == 0 {
			return fmt.Errorf("nothing has asked for %s", h.name)
		}
		return nil
	})
}

// A held pull blocks every other on its node, where scenarios wait for the refusal of a wrong image.
func TestImagesArePulledAhead(t *testing.T) {
	s := alone(t)
	own, later := serveHeldImage(t), serveHeldImage(t)
	const idle = "scope: node, gpusPerNode: 0, command: [" + agent.Binary + ", --version]"
	s.install(onOneNode + `
checks:
  - {name: first, ` + idle + `, image: "` + own.name + `", pullAhead: false}
  - {name: long, scope: node, command: [act, wait]}
  - {name: calm, scope: node, command: [act, pass], pullAhead: false}
  - {name: last, ` + idle + `, image: "` + later.name + `"}`)
	r := s.submit()

	own.awaitFetch(t)
	assert.Empty(t, s.pods(labelCheck), "the check's start-up has begun before its image is there")
	// The check's own pods need more than a restricted namespace allows, so it is only asked about this one.
	pulls := s.pods(workload.LabelPull)
	require.Len(t, pulls, 1)
	s.enforce("restricted")
	pulls[0].ObjectMeta = metav1.ObjectMeta{Name: "again"}
	_, err := cluster.kube.CoreV1().Pods(s.namespace).Create(t.Context(), &pulls[0], metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	require.NoError(t, err)
	s.enforce("privileged")
	own.release()
	r.awaitSaid("pulled " + own.name)

	r.awaitWaiting("long")
	later.awaitFetch(t)

	// A pull outlasts the deletion of its pod, as after a stop, and a quiet check must still see it.
	require.NoError(t, cluster.kube.CoreV1().Pods(s.namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: workload.LabelPull}))
	s.open()
	r.awaitSaid("waiting for a pull to end on node1")
	assert.Empty(t, s.pods(labelCheck+"=calm"))
	later.release()

	r.finish().is(results.RunPassed)
	assert.Len(t, r.attempts(), 4)
	assert.EqualValues(t, 1, later.fetches.Load())
	s.leavesNothing()
}

// awaitSaid waits for a line in the log of a check's runner.
func (r *run) awaitSaid(line string) {
	r.t.Helper()
	await(r.t, patience, func() error {
		for _, pod := range r.runners(plan.RoleCheck) {
			if strings.Contains(r.podLog(r.t.Context(), pod.Name, "main"), line) {
				return nil
			}
		}
		require.Empty(r.t, r.runners(plan.RoleVerdict), "the run ended before a runner said %q", line)
		return fmt.Errorf("no runner has said %q", line)
	})
}

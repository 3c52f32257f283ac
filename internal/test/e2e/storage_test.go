//go:build e2e

package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
)

// The run is stopped, so that capture finds a workload to describe.
func TestSecretValuesAreNeverStored(t *testing.T) {
	s := shared(t)
	value := rand.Text()
	s.createSecret("site", map[string]string{"PASSWORD": value})
	s.install(onOneNode + `
checks:
  - name: login
    scope: node
    command: [sh, -c, 'echo "lengths ${#PASSWORD} ${#TOKEN}"; echo "leaks $PASSWORD $TOKEN $(cat /site/PASSWORD)"; act wait']
    volumes: [{name: site, secret: {secretName: site}}]
    volumeMounts: [{name: site, mountPath: /site}]
    envFrom: [{secretRef: {name: site}}]
    env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: site, key: PASSWORD}}}]`)
	r := s.submit()
	r.awaitWaiting("login")
	s.argo("stop", r.name)
	r.finish()

	r.kept("login", fmt.Sprintf("lengths %d %[1]d", len(value)), "leaks [secret] [secret] [secret]")
	require.NotNil(t, r.stored.Capture)
	for _, object := range s.configMaps(plan.LabelRun + "=" + r.name) {
		assert.NotContains(t, object.String(), value, object.Name)
		for _, data := range object.BinaryData {
			assert.NotContains(t, gunzip(t, data), value, object.Name)
		}
	}
	assert.NotContains(t, s.argo("get", r.name, "--output", "json"), value)
	assert.NotContains(t, s.argo("logs", r.name), value)
}

// addArtifactRepository makes the lab's MinIO the namespace's default.
func (s *scenario) addArtifactRepository() {
	s.t.Helper()
	s.createSecret("minio", map[string]string{"user": "seatrial", "password": "seatrial-lab"})
	_, err := cluster.kube.CoreV1().ConfigMaps(s.namespace).Create(s.t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name: "artifact-repositories", Annotations: map[string]string{"workflows.argoproj.io/default-artifact-repository": "minio"},
		},
		Data: map[string]string{"minio": `
s3:
  endpoint: ` + labAddress + `:9000
  insecure: true
  bucket: artifacts
  createBucketIfNotPresent: {}
  accessKeySecret: {name: minio, key: user}
  secretKeySecret: {name: minio, key: password}`},
	}, metav1.CreateOptions{})
	require.NoError(s.t, err)
}

func TestFullLogsGoToTheArtifactRepository(t *testing.T) {
	s := shared(t)
	s.addArtifactRepository()
	s.install(onOneNode + `
results: {artifacts: true}
checks:
  - name: long
    scope: node
    command: [sh, -c, 'noise() { head -c 3000000 /dev/urandom | base64; }; noise; echo "$SEATRIAL_CHECK is halfway"; noise; act fail']`)
	r := s.submit().finish()

	r.is(results.RunFailed)
	var uploaded string
	for _, node := range r.workflow.Status.Nodes {
		for _, artifact := range node.Outputs.GetArtifacts() {
			if artifact.Name == "evidence" && artifact.HasLocationOrKey() {
				uploaded += s.download(fmt.Sprintf("/artifact-files/%s/workflows/%s/%s/outputs/%s/", s.namespace, r.name, node.ID, artifact.Name))
			}
		}
	}
	// Plain booleans, since a failed Contains would print megabytes.
	stored, whole := strings.Contains(r.output("long"), "long is halfway"), strings.Contains(uploaded, "long is halfway")
	assert.False(t, stored, "the log is too short to need an artifact")
	assert.True(t, whole, "the %d bytes of artifacts lack the middle of the log", len(uploaded))
}

// download follows the links of an artifact's folder, as a user of Argo's UI would, and joins its files.
func (s *scenario) download(path string) string {
	s.t.Helper()
	page := string(s.askArgoServer(http.MethodGet, path, ""))
	if !strings.HasSuffix(path, "/") {
		return page
	}
	var files string
	for _, link := range regexp.MustCompile(`href="(?:\./)?([^."][^"]*)"`).FindAllStringSubmatch(page, -1) {
		files += s.download(path + link[1])
	}
	return files
}

func (s *scenario) configMaps(selector string) []corev1.ConfigMap {
	s.t.Helper()
	list, err := cluster.kube.CoreV1().ConfigMaps(s.namespace).List(s.t.Context(), metav1.ListOptions{LabelSelector: selector})
	require.NoError(s.t, err)
	return list.Items
}

func gunzip(t *testing.T, data []byte) string {
	t.Helper()
	reader, err := gzip.NewReader(bytes.NewReader(data))
	require.NoError(t, err)
	plain, err := io.ReadAll(reader)
	require.NoError(t, err)
	return string(plain)
}

//go:build e2e

// Package e2e runs generated templates on a real cluster with real Argo. docs/testing.md says how.
package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	argoclient "github.com/argoproj/argo-workflows/v3/pkg/client/clientset/versioned"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// What the lab provides.
const (
	labAddress   = "10.77.0.1" // where pods reach a server that a test starts
	argoServer   = "http://127.0.0.1:2746"
	standinImage = "lab.test/standin:1"
	rack1        = "rack1.32766" // node1 and node2
	rack2        = "rack2.32766" // node3 and node4
)

// patience bounds every wait. It is far above what a loaded machine needs, so it measures nothing.
const patience = 12 * time.Minute

var cluster struct {
	config   *rest.Config
	kube     kubernetes.Interface
	argo     argoclient.Interface
	metadata metadata.Interface
	driver   *driver
}

func TestMain(m *testing.M) {
	config, err := labConfig()
	if err != nil {
		fmt.Fprintf(os.Stderr, "these tests run only in the lab (%v): use `make e2e`, or `make e2e-up` then `make e2e-run`\n", err)
		os.Exit(2)
	}
	cluster.config = config
	cluster.kube = kubernetes.NewForConfigOrDie(config)
	cluster.argo = argoclient.NewForConfigOrDie(config)
	cluster.metadata = metadata.NewForConfigOrDie(config)
	cluster.driver = &driver{api: cluster.kube.Discovery().RESTClient()}
	go wait.UntilWithContext(context.Background(), cluster.driver.answer, 700*time.Millisecond)
	m.Run()
}

// labConfig ignores the user's kubeconfig: the tests break nodes, so they must never meet a real cluster.
func labConfig() (*rest.Config, error) {
	dir := os.Getenv("LAB_RUN")
	if dir == "" {
		return nil, errors.New("LAB_RUN is not set")
	}
	users, err := os.ReadFile(filepath.Join(dir, "tokens.csv"))
	if err != nil {
		return nil, err
	}
	token, _, _ := strings.Cut(string(users), ",")
	return &rest.Config{
		Host: "https://" + labAddress, BearerToken: token,
		TLSClientConfig: rest.TLSClientConfig{CAFile: filepath.Join(dir, "cert.pem")},
		QPS:             -1, WarningHandler: rest.NoWarnings{},
	}, nil
}

// command runs a program that must succeed, and returns its standard output.
func command(t testing.TB, program string, args ...string) string {
	t.Helper()
	// Not the test's context, which has ended by the time that clean-ups run.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), patience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s %s\n%s%s", program, strings.Join(args, " "), out, &stderr)
	return string(out)
}

func lab(t testing.TB, args ...string) {
	t.Helper()
	command(t, "lab/lab", args...)
}

// await polls until the condition returns nil, and otherwise fails with its last complaint.
func await(t testing.TB, limit time.Duration, condition func() error) {
	t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(t.Context(), time.Second, limit, true, func(context.Context) (bool, error) {
		last = condition()
		return last == nil, nil
	})
	require.NoError(t, err, "after %s: %v", limit, last)
}

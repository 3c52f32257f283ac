package cli

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/bundle"
	"github.com/seatrial/seatrial/internal/test/sample"
)

func certifyBundles(t *testing.T, format string, runs ...*results.Run) (code int, output string) {
	t.Helper()
	args := []string{"seatrial", "certify", "--format", format}
	for _, run := range runs {
		args = append(args, filepath.Join(t.TempDir(), "run.tar.gz"))
		require.NoError(t, saveBundle(args[len(args)-1], &bundle.Bundle{Run: run}))
	}
	var stdout, stderr bytes.Buffer
	return Main(args, nil, &stdout, &stderr), stdout.String()
}

// repairedNights are a night on which a GPU failed, and the next, by which it has been swapped.
func repairedNights(evidence string) (failed, passed *results.Run) {
	failed, passed = sample.Green(2, 2, 1), sample.Green(2, 2, 2)
	sample.Witness(failed)
	sample.Witness(passed)
	gang := sample.NodeGang(failed, 2, 1)
	gang.Judge(cause.New(cause.GPUMemoryErrors, "%s", evidence).On(gang.Nodes[0]).At(gang.Witnessed[0].Tray.GPUs[2].Part()))
	gpu := &sample.NodeGang(passed, 2, 1).Witnessed[0].Tray.GPUs[2]
	gpu.UUID, gpu.Serial = "GPU-new", "1659999999"
	return failed, passed
}

func TestACertificateCanBeSignedWithOpenSSH(t *testing.T) {
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		t.Skip("ssh-keygen is not installed")
	}
	failed, passed := repairedNights("Xid 48")
	code, issued := certifyBundles(t, "json", failed, passed)
	require.Zero(t, code, issued)
	assert.Regexp(t, `(?s)"old": \{[^}]*1650000010.*"new": \{[^}]*1659999999`, issued)

	folder := t.TempDir()
	keygen := func(stdin string, args ...string) error {
		command := exec.CommandContext(t.Context(), "ssh-keygen", args...)
		command.Dir, command.Stdin, command.Env = folder, strings.NewReader(stdin), []string{"HOME=" + folder}
		return command.Run()
	}
	require.NoError(t, os.WriteFile(filepath.Join(folder, "certificate.json"), []byte(issued), 0o600))
	require.NoError(t, keygen("", "-t", "ed25519", "-N", "", "-f", "key"))
	require.NoError(t, keygen("", "-Y", "sign", "-f", "key", "-n", "seatrial", "certificate.json"))
	public, err := os.ReadFile(filepath.Join(folder, "key.pub"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "signers"), append([]byte("ops@example.com "), public...), 0o600))

	verify := []string{"-Y", "verify", "-f", "signers", "-I", "ops@example.com", "-n", "seatrial", "-s", "certificate.json.sig"}
	_, again := certifyBundles(t, "json", passed, failed, passed)
	assert.NoError(t, keygen(again, verify...), "the signature fits the document made anew")
	assert.Error(t, keygen(strings.Replace(issued, "1659999999", "1659999998", 1), verify...))
}

func TestHostileTextStaysTextInACertificate(t *testing.T) {
	failed, passed := repairedNights(sample.Hostile)
	gang := sample.NodeGang(passed, 2, 1)
	gang.Witnessed[0].Tray.GPUs[2].Serial, gang.Witnessed[0].Tray.Slot = sample.Hostile, sample.Hostile
	gang.Notes, gang.Images = []string{sample.Hostile}, results.Images{{ID: sample.Hostile}}
	for wanted, runs := range [][]*results.Run{{failed, passed}, {failed}} {
		code, page := certifyBundles(t, "html", runs...)
		assert.Equal(t, wanted, code)
		assert.Contains(t, page, "&lt;script&gt;")
		assert.NotRegexp(t, "<script|\x1b|\x00", page)
		_, summary := certifyBundles(t, "text", runs...)
		assert.NotRegexp(t, "\x1b|\x00", summary)
	}
}

func TestAGreenRunOfFormat1IsCertifiedWithWhatItLacks(t *testing.T) {
	run := sample.Green(2, 2, 1)
	run.Header.Format = 0
	code, page := certifyBundles(t, "html", run)
	assert.Zero(t, code)
	for _, phrase := range []string{"recorded no settings, limits or image digests", "gpuSerials 1650000004", "image not recorded"} {
		assert.Contains(t, page, phrase)
	}
}

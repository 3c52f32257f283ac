package agent

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/plan"
)

func TestValidatorContract(t *testing.T) {
	for script, want := range map[string]Result{
		"exit 0":                                 {},
		"echo no gateway >$MESSAGE; exit 1":      {Own: &Fault{Cause: Crashed, Node: "n1", Detail: "no gateway"}},
		"echo token hunter22 >$MESSAGE; exit 1":  {Own: &Fault{Cause: Crashed, Node: "n1", Detail: "token [secret]"}},
		"echo not declared >$MESSAGE; exit 2":    {Skipped: "not declared"},
		"echo SKIP reason=absent >&2; exit 2":    {Skipped: "SKIP reason=absent"},
		"echo 'panic: nil map' >&2; exit 2":      {Own: &Fault{Cause: Unstarted, Node: "n1", Detail: "the validator crashed: panic: nil map"}},
		"echo 'goroutine 0 [idle]:' >&2; exit 2": {Own: &Fault{Cause: Unstarted, Node: "n1", Detail: "the validator crashed: goroutine 0 [idle]:"}},
		"echo terminated >$MESSAGE; exit 3":      {Own: &Fault{Cause: Unstarted, Node: "n1", Detail: "the validator reached no verdict: it ended with exit code 3: terminated"}},
	} {
		spec, message := shellSpec(script), filepath.Join(t.TempDir(), "message")
		spec.Contract = plan.ContractAICR
		env := append(os.Environ(), "MESSAGE="+message, EnvMaskPrefix+"TOKEN=hunter22")
		result := runPod(t.Context(), spec, ownPod{node: "n1", leads: true, env: env, stdout: new(bytes.Buffer), messagePath: message})
		assert.Equal(t, want.Own, result.Own, script)
		assert.Equal(t, want.Skipped, result.Skipped, script)
	}
}

func TestExit2IsNoSkipWithoutTheContract(t *testing.T) {
	result, _ := runAlone(t.Context(), t, shellSpec("exit 2"))
	assert.Equal(t, &Fault{Cause: Crashed, Node: "n1", Detail: "sh ended with exit code 2", ExitCode: 2}, result.Own)
	assert.Empty(t, result.Skipped)
}

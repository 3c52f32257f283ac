package main

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMakePassesOnTheAuthorities(t *testing.T) {
	if _, err := exec.LookPath("make"); err != nil {
		t.Skip(err)
	}
	for _, target := range []string{"image", "dist"} {
		commands, err := exec.CommandContext(t.Context(), "make", "-n", "-C", "../../..", target, "CA=our roots.pem").CombinedOutput()
		require.NoError(t, err, string(commands))
		require.Contains(t, string(commands), "tools/"+target+" -ca-certificates 'our roots.pem'")
	}
}

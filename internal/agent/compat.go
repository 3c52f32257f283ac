package agent

import (
	"context"
	"os/exec"
	"strings"
	"time"
)

// compatPatience bounds the image's start-up script, which asks a driver that may hang.
const compatPatience = 30 * time.Second

// withCUDACompat lets an NGC image put CUDA's forward-compatibility library in place, which it does only when bash starts.
// The script links the library or names it in LD_LIBRARY_PATH. If it fails, the check itself shows what is wrong.
func withCUDACompat(ctx context.Context, env []string) []string {
	if lookupEnv(env, "_CUDA_COMPAT_PATH") == "" || lookupEnv(env, "BASH_ENV") == "" {
		return env
	}
	bash, err := lookPath("bash", env)
	if err != nil {
		return env
	}
	ctx, cancel := context.WithTimeout(ctx, compatPatience)
	defer cancel()
	shell := exec.CommandContext(ctx, bash, "-c", `printf '\0%s\0' "$LD_LIBRARY_PATH"`)
	shell.Env, shell.WaitDelay = env, time.Second
	out, _ := shell.Output()
	if fields := strings.Split(string(out), "\x00"); len(fields) == 3 && fields[1] != "" {
		return append(env, "LD_LIBRARY_PATH="+fields[1])
	}
	return env
}

// Package release holds what the commands image and dist share: reproducible binaries, tar files and the runner's image.
package release

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// A Compiler returns the binary of a program under cmd.
type Compiler func(ctx context.Context, program string, platform v1.Platform) ([]byte, error)

// Compile builds a static binary that holds no trace of where or when it was built. It runs in the repository's root.
func Compile(ctx context.Context, program string, platform v1.Platform) ([]byte, error) {
	dir, err := os.MkdirTemp("", program)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, program)
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid=",
		"-o", binary, "./cmd/"+program)
	// The builder's own setting for its processor must not decide where the binary runs.
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Architecture, "GOAMD64=v1", "GOARM64=v8.0")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("compiling %s for %s: %w", program, platform, err)
	}
	return os.ReadFile(binary)
}

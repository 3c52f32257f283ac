// Command dist builds the files of a release, or the runner's image alone, without a daemon. Run it from the repository's root.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/seatrial/seatrial/internal/version"
)

func main() {
	d := dist{source: os.DirFS("."), compile: compile}
	platforms := flag.String("platforms", strings.Join(supportedPlatforms, ","),
		"the platforms to build archives for, separated by commas; the image gets their architectures")
	imageOnly := flag.String("image", "", "build only the image, and give its OCI archive this name in the folder")
	flag.StringVar(&d.folder, "o", "dist", "the folder to write into")
	flag.StringVar(&d.imageName, "name", "seatrial-runner:"+version.Version, "the image's name and tag")
	flag.StringVar(&d.roots, "ca-certificates", "/"+rootsPath, "the PEM file of authorities that the image trusts")
	flag.BoolVar(&d.push, "push", false, "also push the image to the registry in its name")
	flag.Parse()

	if err := d.build(strings.Split(*platforms, ","), *imageOnly); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

// compile builds a static binary that holds no trace of where or when it was built.
func compile(program, system, arch string) ([]byte, error) {
	dir, err := os.MkdirTemp("", program)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid=", "-o", dir, "./cmd/"+program)
	// The builder's own setting for its processor must not decide where the binary runs.
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch, "GOAMD64=v1", "GOARM64=v8.0")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("compiling %s for %s/%s: %w", program, system, arch, err)
	}
	return os.ReadFile(filepath.Join(dir, program))
}

// Command image builds the runner's container image without a daemon. Run it from the repository's root.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/seatrial/seatrial/internal/tools/release"
)

func main() {
	var image release.Image
	image.AddFlags(flag.CommandLine)
	platforms := flag.String("platforms", "linux/amd64,linux/arm64", "the platforms to build for, separated by commas")
	flag.StringVar(&image.Archive, "o", "dist/seatrial-runner.tar", "the OCI archive to write")
	flag.BoolVar(&image.Push, "push", false, "also push the image to the registry in its name")
	flag.Parse()
	image.Platforms = strings.Split(*platforms, ",")

	digest, err := image.Build(context.Background(), release.Compile)
	if err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
	fmt.Printf("%s: %s@%s\n", image.Archive, image.Name, digest)
}

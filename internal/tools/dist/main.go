// Command dist builds the files of a release, and their checksums. Run it from the repository's root.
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
	d := dist{source: os.DirFS("."), compile: release.Compile}
	d.image.AddFlags(flag.CommandLine)
	platforms := flag.String("platforms", strings.Join(supportedPlatforms, ","),
		"the platforms to build archives for, separated by commas; the image gets their architectures")
	flag.StringVar(&d.folder, "o", "dist", "the folder to write into")
	flag.Parse()

	checksums, err := d.build(context.Background(), strings.Split(*platforms, ","))
	if err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
	fmt.Print(checksums)
}

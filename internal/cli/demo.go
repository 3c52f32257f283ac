package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/urfave/cli/v2"

	"github.com/seatrial/seatrial/internal/cli/demo"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/report/export"
)

func demoCommand() *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "Show the report of a made-up fleet, with no cluster or GPU",
		Description: `Runs gpu-burn and nccl-all-reduce on three made-up GB300 racks, in which an NVLink falls, one GPU computes a wrong result and one is slow.
Only the nodes and what their tools and drivers print are made up. The code of a real run reads that, and finds the faults.
It replaces no file but an earlier demo's. It exits 0 although the made-up run fails, and 1 if it cannot save a file.

   seatrial demo
   seatrial demo --html '' --bundle demo.tar.gz   # then: seatrial report demo.tar.gz --node r001-tray07`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "html", Value: "seatrial-demo.html", Usage: "write the HTML report to `FILE`; an empty name writes none"},
			&cli.StringFlag{Name: "bundle", Usage: "also save the results and logs to `FILE`, a .tar.gz that \"seatrial report\" reads"},
		},
		Action: showDemo,
	}
}

// demoPageMark ends the page that the demo writes.
const demoPageMark = "<!-- Made up by seatrial demo, which replaces this file. -->\n"

func showDemo(c *cli.Context) error {
	if c.NArg() > 0 {
		return usageErrorf(c, "demo takes no recipe or run")
	}
	saved, err := demo.Troubled().Run(c.Context)
	if err != nil {
		return err
	}
	document := documentOf(report.Of(saved.Run), saved)
	var page, archive bytes.Buffer
	if err := errors.Join(export.Write(&page, export.HTML, document), saved.Write(&archive)); err != nil {
		return err
	}
	page.WriteString(demoPageMark)
	// A file that cannot be saved does not keep the report from being shown.
	pagePath, pageErr := saveForDemo(c, "html", page.Bytes(), isDemoPage)
	bundlePath, bundleErr := saveForDemo(c, "bundle", archive.Bytes(), isDemoBundle)

	fmt.Fprintf(c.App.Writer, "Demo: this fleet and its faults are made up.\n\n%s\nThat was a made-up run.", document.Text())
	if pagePath != "" {
		fmt.Fprintf(c.App.Writer, " For its racks, charts and logs, open %s in a browser.", pagePath)
	}
	next := newTable(c.App.Writer)
	fmt.Fprint(next, "\nTry next:\n")
	if bundlePath != "" {
		fmt.Fprintf(next, "  seatrial report %s --node %s\t# one tray's parts, results and logs\n", bundlePath, document.BadNodes[0].Node)
	} else {
		fmt.Fprint(next, "  seatrial demo --bundle demo.tar.gz\t# save this run, for seatrial report to read\n")
	}
	fmt.Fprint(next, "  seatrial catalog\t# list the checks\n  seatrial init\t# write a recipe for your own cluster\n")
	return errors.Join(next.Flush(), pageErr, bundleErr)
}

// saveForDemo writes the file that a flag names, if it names one, and returns its path as a shell needs it.
func saveForDemo(c *cli.Context, flag string, content []byte, isEarlier func(path string) bool) (string, error) {
	path := c.String(flag)
	if path == "" {
		return "", nil
	}
	info, err := os.Lstat(path)
	switch {
	case err == nil && (!info.Mode().IsRegular() || (info.Size() > 0 && !isEarlier(path))):
		return "", fmt.Errorf("%s is not from an earlier demo, so it is not replaced; give --%s another name", path, flag)
	case err == nil, errors.Is(err, fs.ErrNotExist):
		err = renameio.WriteFile(path, content, 0o666, renameio.WithTempDir(filepath.Dir(path)))
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err // its path is that of a temporary file
	}
	if err != nil {
		return "", fmt.Errorf("cannot write %s: %w; give --%s another path", path, err, flag)
	}
	return shellPath(path), nil
}

func isDemoPage(path string) bool {
	page, err := os.ReadFile(path)
	return err == nil && bytes.HasSuffix(page, []byte(demoPageMark))
}

func isDemoBundle(path string) bool {
	saved, err := readBundle(path)
	return err == nil && saved.Run.Header.UID == demo.UID
}

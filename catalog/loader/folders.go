package loader

import (
	"fmt"
	"io/fs"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/yamltree"
)

// readDocuments parses the YAML files of the folders side by side, and returns their documents in order.
func readDocuments(folders []fs.FS) ([]*yamltree.Node, error) {
	type source struct {
		folder fs.FS
		name   string
	}
	var sources []source
	for _, folder := range folders {
		names, err := fs.Glob(folder, "*.yaml")
		if err != nil {
			return nil, fmt.Errorf("listing checks and fragments: %w", err)
		}
		for _, name := range names {
			sources = append(sources, source{folder, name})
		}
	}
	documents := make([][]*yamltree.Node, len(sources))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, source := range sources {
		group.Go(func() (err error) {
			documents[i], err = readFile(source.folder, source.name)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(documents...), err
}

func readFile(folder fs.FS, name string) ([]*yamltree.Node, error) {
	data, err := fs.ReadFile(folder, name)
	if err != nil {
		return nil, fmt.Errorf("reading checks and fragments: %w", err)
	}
	documents, mistakes := yamltree.Read(name, data)
	if mistakes != nil {
		return nil, mistakes
	}
	return documents, nil
}

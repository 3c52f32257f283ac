package probe

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/catalog/param"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// settings are the parameters of all the checks, under the catalog's names.
type settings struct {
	namespaces  []string
	resources   []param.Resource
	asserts     []param.Assertion
	constraints []param.Constraint

	probes                                        []string
	steadyFor                                     time.Duration
	operatorNamespace, draNamespace, rdmaResource string
	rdmaPerNode                                   int

	nodeSelector        map[string]string
	rackLabel           string
	traysPerRack, racks int
}

func readArgs(args []string) (check, settings, error) {
	var s settings
	if len(args) == 0 {
		return nil, s, errors.New("name a check")
	}
	chosen, known := checks[args[0]]
	if !known {
		return nil, s, errors.New(yamltree.Unknown("check", args[0], slices.Sorted(maps.Keys(checks))))
	}
	flags := flag.NewFlagSet(args[0], flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Func("namespaces", "", fromJSON(&s.namespaces))
	flags.Func("resources", "", fromJSON(&s.resources))
	flags.Func("asserts", "", fromJSON(&s.asserts))
	flags.Func("constraints", "", fromJSON(&s.constraints))
	flags.Func("probes", "", fromJSON(&s.probes))
	flags.Func("nodeSelector", "", fromJSON(&s.nodeSelector))
	flags.DurationVar(&s.steadyFor, "steadyFor", 0, "")
	flags.StringVar(&s.operatorNamespace, "operatorNamespace", "", "")
	flags.StringVar(&s.draNamespace, "draNamespace", "", "")
	flags.StringVar(&s.rdmaResource, "rdmaResource", "", "")
	flags.StringVar(&s.rackLabel, "rackLabel", "", "")
	flags.IntVar(&s.rdmaPerNode, "rdmaPerNode", 1, "")
	flags.IntVar(&s.traysPerRack, "traysPerRack", 0, "")
	flags.IntVar(&s.racks, "racks", 0, "")
	if err := flags.Parse(args[1:]); err != nil {
		return nil, s, fmt.Errorf("is the runner image of the same version as the template? %w", err)
	}
	if flags.NArg() > 0 {
		return nil, s, fmt.Errorf("unexpected argument %.60q; set parameters under `with`", flags.Arg(0))
	}
	return chosen, s, nil
}

// fromJSON refuses unknown fields, so that an older runner cannot pass what it does not understand.
func fromJSON[T any](into *T) func(string) error {
	return func(text string) error {
		if text == "" {
			return nil
		}
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.DisallowUnknownFields()
		return decoder.Decode(into)
	}
}

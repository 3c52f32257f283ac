package counters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/text"
)

// aerRules name the files of Linux's sysfs-bus-pci-devices-aer_stats. No limit is published for corrected errors,
// so DCGM's for the replays of a Gen5 link only warns.
var aerRules = []rule{
	{name: "aer_dev_fatal", one: "fatal PCIe error"},
	{name: "aer_dev_nonfatal", one: "uncorrected PCIe error"},
	{name: "aer_dev_correctable", one: "corrected PCIe error", weight: warns, limit: perMinute(31)},
}

// pciKinds go by vendor and base class, since both vendors make bridges too.
var pciKinds = map[[2]string]cause.PartKind{{"0x10de", "0x03"}: cause.GPU, {"0x15b3", "0x02"}: cause.NIC}

type pcie struct {
	dir       string
	now       func() time.Time
	functions []pciFunction
}

type pciFunction struct {
	part cause.Part
	*tally
}

func (f pciFunction) String() string {
	return strings.ToUpper(string(f.part.Kind)) + " " + f.part.Address
}

// PCIe watches the AER totals of the GPUs and NICs under sys, which is /sys. Its Read gives what it could read beside an error.
func PCIe(sys string, now func() time.Time) witness.Source {
	return &pcie{dir: filepath.Join(sys, "bus/pci/devices"), now: now}
}

func (s *pcie) Read(context.Context) (witness.Reading, error) {
	if s.functions == nil {
		if err := s.discover(); err != nil {
			return witness.Reading{}, err
		}
	}
	var reading witness.Reading
	var unread error
	var total uint64
	var warned []string
	at := s.now()
	for _, f := range s.functions {
		for _, r := range f.rules {
			if count, err := aerTotal(filepath.Join(s.dir, f.part.Address, r.name)); err == nil {
				f.take(r.name, count, at)
			} else {
				unread = cmp.Or(unread, fmt.Errorf("%s: %w", f, err))
			}
		}
		if len(f.counters) > 0 {
			reading.Values = append(reading.Values, f.label()+f.line())
		}
		total += f.errors()
		if faults := f.exceeded(fails); faults != "" {
			reading.Causes = append(reading.Causes, cause.New(cause.PCIeErrors, "%s had %s", f, faults).At(f.part))
		} else if warnings := f.exceeded(warns); warnings != "" {
			warned = append(warned, fmt.Sprintf("%s had %s", f, warnings))
		}
	}
	if warned != nil {
		reading.Notes = []string{text.Some(warned, 2)}
	}
	if unread == nil {
		reading.Metrics = map[string]float64{witness.MetricPCIeErrors: float64(total)}
	}
	return reading, unread
}

func (s *pcie) discover() error {
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		dir := filepath.Join(s.dir, entry.Name())
		// A virtual function has no link of its own.
		if kind := pciKinds[[2]string{attribute(dir, "vendor"), fmt.Sprintf("%.4s", attribute(dir, "class"))}]; kind != "" && target(dir, "physfn") == "" {
			s.functions = append(s.functions, pciFunction{cause.Part{Kind: kind, Address: entry.Name()}, newTally(aerRules)})
		}
	}
	if s.functions == nil {
		return witness.ErrAbsent
	}
	return nil
}

// aerTotal reads the last line, as in "TOTAL_ERR_COR 3".
func aerTotal(path string) (uint64, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, errors.New("the kernel keeps no AER counts of it, as in many virtual machines")
	} else if err != nil {
		return 0, err
	}
	_, line, _ := strings.Cut(string(content), "TOTAL_ERR_")
	_, digits, _ := strings.Cut(line, " ")
	total, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s has no total", filepath.Base(path))
	}
	return total, nil
}

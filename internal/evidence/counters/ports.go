package counters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/rdma"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/text"
)

func perMinute(most uint64) witness.Limit { return witness.Limit{Most: most, Within: time.Minute} }

// portRules have NVSentinel's limits (docs/configuration/nic-health-monitor.md), and the widths of InfiniBand's PortCounters.
// Only these files are read, since each read is a command to the adapter's firmware.
var portRules = []rule{
	{name: "counters/link_downed", one: "loss of its link", many: "losses of its link", full: 255},
	{name: "counters/local_link_integrity_errors", one: "link integrity error", full: 15},
	{name: "counters/excessive_buffer_overrun_errors", one: "buffer overrun", full: 15},
	{name: "counters/symbol_error", one: "symbol error", limit: witness.Limit{Most: 120, Within: time.Hour}, full: 65535},
	{name: "counters/link_error_recovery", one: "link recovery", many: "link recoveries", weight: warns, limit: perMinute(5), full: 255},
	{name: "counters/port_rcv_errors", one: "receive error", weight: warns, limit: perMinute(600), full: 65535},
	{name: "counters/port_xmit_discards", one: "discarded packet", weight: warns, limit: perMinute(6000), ofLoad: true},
	{name: "hw_counters/roce_slow_restart", one: "slow restart", weight: warns, limit: perMinute(600), ofLoad: true},
	{name: "hw_counters/local_ack_timeout_err", one: "acknowledgement timeout", weight: warns, limit: perMinute(60), ofLoad: true},
	// NVSentinel calls this fatal, but it counts retries that succeeded, which a peer's program causes by being slow to post buffers.
	{name: "hw_counters/rnr_nak_retry_err", one: "receiver-not-ready answer", weight: warns, ofLoad: true},
}

type ports struct {
	class   string
	now     func() time.Time
	ignored []string
	nics    []witness.NIC
	cables  []cable
}

// cable is the ports that show one link: a rail first, then its planes, or the virtual functions of one adapter.
type cable []*port

type port struct {
	name, dir, address string
	// wasActive means at some reading. fell is the state that it then took.
	wasActive bool
	fell      string
	*tally
}

// Ports watches the RDMA ports under sys, which is /sys. ignored holds the words of SEATRIAL_IGNORE_PORTS.
// Its Read gives what it could read beside an error.
func Ports(sys string, now func() time.Time, ignored []string) witness.Source {
	return &ports{class: filepath.Join(sys, "class/infiniband"), now: now, ignored: ignored}
}

func (s *ports) Read(context.Context) (witness.Reading, error) {
	if s.cables == nil {
		if err := s.discover(); err != nil {
			return witness.Reading{}, err
		}
	}
	reading := witness.Reading{Tray: witness.Tray{NICs: s.nics}}
	var unread error
	at := s.now()
	for _, c := range s.cables {
		for i, p := range c {
			state, err := p.read(at)
			if err == nil && i == 0 && p.wasActive && len(p.counters) == 0 {
				err = errors.New("it has no error counters")
			}
			if err != nil && unread == nil {
				unread = fmt.Errorf("port %s: %w", p.name, err)
			}
			if len(p.counters) == 0 && i == 0 {
				reading.Values = append(reading.Values, portLabel(p.name)+state+", no counters read")
			} else if i == 0 || p.fell != "" || p.values() != nil {
				reading.Values = append(reading.Values, portLabel(p.name)+state+", "+p.line())
			}
		}
	}
	reading.Account = s.judge()
	return reading, unread
}

type device struct {
	witness.NIC
	dir, parent string
	ports       []string
	plane       bool
}

// virtualModels are the hca_type of mlx5's virtual functions, which have no physfn inside a virtual machine.
var virtualModels = []string{"MT4116", "MT4118", "MT4120", "MT4122", "MT4124", "MT4126", "MT41683"}

const amazon = "0x1d0f"

// identity leaves out a GUID that is unset, or that a pod or a cloud's instance is handed, since a new one would pass for a new adapter.
func (d device) identity() witness.NIC {
	if d.parent != "" || slices.Contains(virtualModels, d.Model) || attribute(d.dir, "device/vendor") == amazon || strings.Trim(d.GUID, "0:") == "" {
		d.GUID = ""
	}
	return d.NIC
}

func (s *ports) discover() error {
	entries, err := os.ReadDir(s.class)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var devices, planes []device
	for _, entry := range entries {
		dir := filepath.Join(s.class, entry.Name())
		d := device{dir: dir, parent: target(dir, "device/physfn"), NIC: witness.NIC{
			Name: entry.Name(), Address: target(dir, "device"), Model: attribute(dir, "hca_type"), Firmware: attribute(dir, "fw_ver"), GUID: attribute(dir, "node_guid"),
		}}
		numbers, _ := os.ReadDir(filepath.Join(dir, "ports")) // every device has a port 1, whose reading will fail
		d.plane = rdma.IsPlane(d.Name, attribute(dir, "ports/1/link_layer"), len(numbers))
		for number := 1; number <= max(len(numbers), 1) && (d.plane || !rdma.IsRepresentor(number, len(numbers))); number++ {
			d.ports = append(d.ports, strconv.Itoa(number))
		}
		if d.plane {
			planes = append(planes, d)
		} else {
			devices = append(devices, d)
		}
	}

	var cables []cable
	s.nics = nil
	cableOf := map[string]int{}
	for _, d := range append(devices, planes...) {
		// The virtual functions of an adapter that is in sight come and go with other pods.
		if d.parent != "" && slices.ContainsFunc(devices, func(other device) bool { return other.Address == d.parent }) {
			continue
		}
		if !d.plane {
			s.nics = append(s.nics, d.identity())
		}
		for _, number := range d.ports {
			link := cmp.Or(d.parent, d.Address, d.GUID, d.Name) + "/"
			if !d.plane && number != "1" {
				link += number
			}
			if _, known := cableOf[link]; !known {
				cableOf[link], cables = len(cables), append(cables, nil)
			}
			cables[cableOf[link]] = append(cables[cableOf[link]],
				&port{name: d.Name + "/" + number, dir: filepath.Join(d.dir, "ports", number), address: d.Address, tally: newTally(portRules)})
		}
	}
	isIgnored := func(p *port) bool {
		return slices.Contains(s.ignored, p.name) || slices.Contains(s.ignored, filepath.Dir(p.name))
	}
	for _, c := range cables {
		if !isIgnored(c[0]) {
			s.cables = append(s.cables, slices.DeleteFunc(c, isIgnored))
		}
	}
	if len(cables) == 0 {
		return witness.ErrAbsent
	}
	return nil
}

// read leaves alone the counters of a port that has never been active.
func (p *port) read(at time.Time) (state string, unread error) {
	content, err := os.ReadFile(filepath.Join(p.dir, "state"))
	_, state, _ = strings.Cut(strings.TrimSpace(string(content)), ": ")
	switch {
	case p.wasActive && errors.Is(err, fs.ErrNotExist):
		p.fell = "gone"
		return p.fell, nil
	case state == "":
		return "unknown", cmp.Or(err, fmt.Errorf("its state reads %.40q", content))
	case strings.HasPrefix(state, "ACTIVE"):
		p.wasActive = true
	case p.wasActive:
		p.fell = state
	default:
		return state, nil
	}
	for _, r := range p.rules {
		content, err := os.ReadFile(filepath.Join(p.dir, r.name))
		if folder, file := filepath.Split(r.name); errors.Is(err, fs.ErrNotExist) && folder == "hw_counters/" {
			content, err = os.ReadFile(filepath.Join(p.dir, folder, "vport_"+file))
		}
		value := strings.TrimSpace(string(content))
		switch count, malformed := strconv.ParseUint(value, 10, 64); {
		case errors.Is(err, fs.ErrNotExist) && p.counters[r.name] == nil: // not every driver has every counter
		case err != nil || malformed != nil:
			unread = cmp.Or(unread, err, fmt.Errorf("%s reads %.40q", r.name, value))
		default:
			p.take(r.name, count, at)
		}
	}
	return state, unread
}

func (s *ports) judge() (account witness.Account) {
	var total uint64
	var warned, full []string
	for _, c := range s.cables {
		var most uint64
		var fault, warning string
		for _, p := range c {
			most, fault = max(most, p.errors()), cmp.Or(fault, p.fault())
			// A few symbol errors are within the limit, yet some clouds look into any.
			warning = cmp.Or(warning, p.had(p.tell(func(r rule, c *witness.Counter) bool {
				return r.weight == warns && c.Exceeded || r.weight == fails && c.Rise > 0
			})))
		}
		total += most
		switch {
		case fault != "":
			account.Causes = append(account.Causes, cause.New(cause.PortErrors, "%s", fault).At(cause.Part{Kind: cause.NIC, ID: c[0].name, Address: c[0].address}))
		case warning != "":
			warned = append(warned, warning)
		}
	}
	for _, r := range portRules {
		for _, c := range s.cables {
			if r.full > 0 && c[0].counter(r.name).Last == r.full {
				full = append(full, filepath.Base(r.name)+" of "+c[0].name)
			}
		}
	}
	account.Metrics = map[string]float64{witness.MetricNICErrors: float64(total)}
	if warned != nil {
		account.Notes = append(account.Notes, text.Some(warned, 2))
	}
	if full != nil {
		account.Notes = append(account.Notes, "counters that are full cannot show new errors: "+text.Some(full, 3))
	}
	return account
}

func (p *port) had(what string) string {
	if what == "" {
		return ""
	}
	return fmt.Sprintf("port %s had %s", p.name, what)
}

func (p *port) fault() string {
	counts := p.exceeded(fails)
	switch {
	case p.fell == "":
		return p.had(counts)
	case counts == "":
		return fmt.Sprintf("port %s was ACTIVE, and then %s", p.name, p.fell)
	}
	return fmt.Sprintf("port %s was ACTIVE, and then %s, with %s", p.name, p.fell, counts)
}

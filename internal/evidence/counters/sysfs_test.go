package counters

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/witness"
)

// tree is a /sys whose clock moves 30 s at each reading.
type tree struct {
	testing.TB
	root string
	at   time.Time
}

func (s *tree) now() time.Time {
	s.at = s.at.Add(30 * time.Second)
	return s.at
}

// write takes "PATH=CONTENT", "PATH>TARGET" for a link, or a path to remove.
func (s *tree) write(folder string, changes ...string) {
	for _, change := range changes {
		at := strings.IndexAny(change+"=", "=>")
		path := filepath.Join(s.root, folder, change[:at])
		require.NoError(s, os.MkdirAll(filepath.Dir(path), 0o755))
		switch {
		case at == len(change):
			require.NoError(s, os.RemoveAll(path))
		case change[at] == '>':
			require.NoError(s, os.Symlink(change[at+1:], path))
		default:
			require.NoError(s, os.WriteFile(path, []byte(change[at+1:]+"\n"), 0o644))
		}
	}
}

const infiniband = "class/infiniband"

func (s *tree) adapter(name, address, layer string, ports int) {
	s.write("devices/"+address, "vendor=0x15b3")
	s.write(infiniband+"/"+name, "hca_type=MT4131", "fw_ver=40.1.2", "node_guid=0000:0000:0000:00a1", "device>../../../devices/"+address)
	for port := 1; port <= ports; port++ {
		folder := fmt.Sprintf("%s/%s/ports/%d", infiniband, name, port)
		s.write(folder, "state=4: ACTIVE", "link_layer="+layer)
		for _, r := range portRules {
			if port <= 4 {
				s.write(folder, r.name+"=0")
			}
		}
	}
}

// tray has a rail with planes, a rail in switchdev mode with a virtual function, and a port that is down.
func tray(t testing.TB) *tree {
	s := &tree{TB: t, root: t.TempDir()}
	s.adapter("mlx5_0", "0000:03:00.0", "InfiniBand", 1)
	s.adapter("smi0", "0000:03:00.0", "InfiniBand", 4)
	s.adapter("rail1", "0002:03:00.0", "Ethernet", 6)
	s.adapter("vf1", "0002:03:00.2", "Ethernet", 1)
	s.write("devices/0002:03:00.2", "physfn>../0002:03:00.0")
	s.adapter("spare", "0016:03:00.0", "Ethernet", 1)
	s.write(infiniband, "spare/ports/1/state=1: DOWN")
	return s
}

func TestPorts(t *testing.T) {
	const rail, counts, part = "mlx5_0/ports/1/", "mlx5_0/ports/1/counters/", "port-errors nic mlx5_0/1"
	flapped := answer{part: part, cause: "port mlx5_0/1 had 1 loss of its link (0 to 1)", errors: 1}
	unread := func(why string) answer { return answer{part: part, cause: flapped.cause, unread: why} }
	flap := []string{counts + "link_downed=1"}
	for name, c := range map[string]struct {
		before, during, ignored []string
		answer
	}{
		"high and still":           {before: []string{counts + "link_downed=200", counts + "symbol_error=9000"}},
		"a flap":                   {during: flap, answer: flapped},
		"a flap on the planes too": {during: append(flap, "smi0/ports/1/counters/link_downed=1", "smi0/ports/2/counters/link_downed=1"), answer: flapped},
		"a flap on one plane":      {during: []string{"smi0/ports/3/counters/link_downed=1"}, answer: answer{part: part, cause: "port smi0/3 had 1 loss of its link (0 to 1)", errors: 1}},
		"goes down":                {during: []string{rail + "state=1: DOWN"}, answer: answer{part: part, cause: "port mlx5_0/1 was ACTIVE, and then DOWN"}},
		"vanishes":                 {during: []string{"mlx5_0", "smi0"}, answer: answer{part: part, cause: "port mlx5_0/1 was ACTIVE, and then gone"}},
		"down throughout":          {during: []string{"spare/ports/1/counters/link_downed=3"}},
		"other pods' functions":    {during: []string{"vf1", "rail1/ports/2/state=1: DOWN"}},
		"an ignored device":        {during: append(flap, "smi0/ports/1/state=1: DOWN"), ignored: []string{"mlx5_0"}},
		"an ignored port":          {during: flap, ignored: []string{"mlx5_0/1"}},
		"a few symbol errors":      {during: []string{counts + "symbol_error=120"}, answer: answer{note: "port mlx5_0/1 had 120 symbol errors (0 to 120)", errors: 120}},
		"many symbol errors": {during: []string{counts + "symbol_error=121"},
			answer: answer{part: part, cause: "port mlx5_0/1 had 121 symbol errors (0 to 121; the limit is 120 in 3600 s)", errors: 121}},
		"congestion": {during: []string{counts + "port_xmit_discards=6001", rail + "hw_counters/roce_slow_restart=5"},
			answer: answer{note: "port mlx5_0/1 had 6001 discarded packets (0 to 6001; the limit is 6000 in 60 s)"}},
		"the peer": {before: []string{rail + "hw_counters", rail + "hw_counters/vport_rnr_nak_retry_err=1"}, during: []string{rail + "hw_counters/vport_rnr_nak_retry_err=3"},
			answer: answer{note: "port mlx5_0/1 had 2 receiver-not-ready answers (1 to 3)"}},
		"full": {before: []string{counts + "excessive_buffer_overrun_errors=15", "rail1/ports/1/counters/link_downed=255"},
			answer: answer{note: "counters that are full cannot show new errors: link_downed of rail1/1, excessive_buffer_overrun_errors of mlx5_0/1"}},
		"no hw_counters":       {before: []string{rail + "hw_counters", "smi0/ports/1/counters", "smi0/ports/1/hw_counters"}, during: flap, answer: flapped},
		"an odd device":        {before: []string{"a0/fw_ver=1"}, during: flap, answer: unread("port a0/1")},
		"no counters":          {before: []string{"rail1/ports/1/counters", "rail1/ports/1/hw_counters"}, during: flap, answer: unread("port rail1/1: it has no error counters")},
		"an unreadable count":  {before: []string{"rail1/ports/1/counters/link_downed=N/A (no PMA)"}, during: flap, answer: unread("no PMA")},
		"a count goes missing": {during: append(flap, "rail1/ports/1/counters/symbol_error"), answer: unread("symbol_error")},
	} {
		t.Run(name, func(t *testing.T) {
			sys := tray(t)
			sys.write(infiniband, c.before...)
			s := Ports(sys.root, sys.now, c.ignored)
			first, _ := s.Read(t.Context())
			assert.Empty(t, first.Causes)
			sys.write(infiniband, c.during...)
			reading, err := s.Read(t.Context())
			c.check(t, witness.MetricNICErrors, reading, err)
		})
	}
}

func TestPortsDescribeTheTray(t *testing.T) {
	sys := tray(t)
	sys.write(infiniband, "mlx5_0/ports/1/counters/link_downed=2")
	reading, err := Ports(sys.root, sys.now, nil).Read(t.Context())
	require.NoError(t, err)
	nic := func(name, address string) witness.NIC {
		return witness.NIC{Name: name, Address: address, Model: "MT4131", Firmware: "40.1.2", GUID: "0000:0000:0000:00a1"}
	}
	assert.Equal(t, []witness.NIC{nic("mlx5_0", "0000:03:00.0"), nic("rail1", "0002:03:00.0"), nic("spare", "0016:03:00.0")}, reading.Tray.NICs)
	assert.Equal(t, []string{"port mlx5_0/1: ACTIVE, link_downed 2", "port rail1/1: ACTIVE, no errors", "port spare/1: DOWN, no counters read"}, reading.Values)
}

const pciDevices = "bus/pci/devices/"

func (s *tree) function(address, vendor, class string) {
	s.write(pciDevices+address, "vendor="+vendor, "class="+class,
		"aer_dev_correctable=RxErr 9\nBadTLP 0\nTOTAL_ERR_COR 9", "aer_dev_nonfatal=DLP 0\nTOTAL_ERR_NONFATAL 1", "aer_dev_fatal=DLP 0\nTOTAL_ERR_FATAL 0")
}

func TestPCIe(t *testing.T) {
	const gpu, nic, fatal = "0008:06:00.0/", "0000:03:00.0/", "aer_dev_fatal=TOTAL_ERR_FATAL 1"
	for name, c := range map[string]struct {
		during []string
		answer
	}{
		"still":           {},
		"a few corrected": {[]string{gpu + "aer_dev_correctable=TOTAL_ERR_COR 11"}, answer{errors: 2}},
		"many corrected": {[]string{gpu + "aer_dev_correctable=TOTAL_ERR_COR 99"},
			answer{note: "GPU 0008:06:00.0 had 90 corrected PCIe errors (9 to 99; the limit is 31 in 60 s)", errors: 90}},
		"uncorrected": {[]string{gpu + "aer_dev_nonfatal=TOTAL_ERR_NONFATAL 3"},
			answer{part: "pcie-errors gpu", cause: "GPU 0008:06:00.0 had 2 uncorrected PCIe errors (1 to 3)", errors: 2}},
		"others' errors": {[]string{"0008:00:00.0/" + fatal, "0005:01:00.0/" + fatal}, answer{}},
		"no AER": {[]string{nic + fatal, gpu + "aer_dev_fatal"},
			answer{part: "pcie-errors nic", cause: "NIC 0000:03:00.0 had 1 fatal PCIe error (0 to 1)", unread: "GPU 0008:06:00.0: the kernel keeps no AER counts"}},
		"no total": {[]string{gpu + "aer_dev_fatal=DLP 0"}, answer{unread: "aer_dev_fatal has no total"}},
	} {
		t.Run(name, func(t *testing.T) {
			sys := &tree{TB: t, root: t.TempDir()}
			sys.function(gpu, "0x10de", "0x030200")
			sys.function(nic, "0x15b3", "0x020700")
			sys.function("0008:00:00.0", "0x10de", "0x060400")
			sys.function("0005:01:00.0", "0x144d", "0x010802")
			sys.write(pciDevices+"0000:03:00.2", "vendor=0x15b3", "class=0x020700", "physfn>../0000:03:00.0")
			s := PCIe(sys.root, sys.now)
			_, err := s.Read(t.Context())
			require.NoError(t, err)
			sys.write(pciDevices, c.during...)
			reading, err := s.Read(t.Context())
			c.check(t, witness.MetricPCIeErrors, reading, err)
			for _, found := range reading.Causes {
				assert.Contains(t, found.Detail, " "+found.Part.Address+" ")
			}
		})
	}
}

func TestOnlyAPhysicalAdapterIsKnownByItsGUID(t *testing.T) {
	for name, c := range map[string]struct{ change, guid string }{
		"a physical function":      {"fw_ver=40.1.3", "0000:0000:0000:00a1"},
		"a pod's virtual function": {"device/physfn>../0002:03:00.0", ""},
		"a virtual machine's":      {"hca_type=MT4126", ""},
		"EFA":                      {"device/vendor=0x1d0f", ""},
		"an unset GUID":            {"node_guid=0000:0000:0000:0000", ""},
	} {
		sys := &tree{TB: t, root: t.TempDir()}
		sys.adapter("mlx5_0", "0002:03:00.2", "InfiniBand", 1)
		sys.write(infiniband+"/mlx5_0", c.change)
		reading, err := Ports(sys.root, sys.now, nil).Read(t.Context())
		require.NoError(t, err, name)
		require.Len(t, reading.Tray.NICs, 1, name)
		assert.Equal(t, c.guid, reading.Tray.NICs[0].GUID, name)
	}
}

func TestANodeWithoutDevices(t *testing.T) {
	for _, s := range []witness.Source{Ports(t.TempDir(), time.Now, nil), PCIe(t.TempDir(), time.Now)} {
		_, err := s.Read(t.Context())
		assert.ErrorIs(t, err, witness.ErrAbsent)
	}
}

func BenchmarkPorts(b *testing.B) {
	sys := &tree{TB: b, root: b.TempDir()}
	for i := range 4 {
		sys.adapter(fmt.Sprint("rail", i), fmt.Sprintf("000%d:03:00.0", i), "Ethernet", 72)
	}
	benchmark(b, Ports(sys.root, sys.now, nil))
}

func BenchmarkPCIe(b *testing.B) {
	sys := &tree{TB: b, root: b.TempDir()}
	for i := range 10 {
		sys.function(fmt.Sprintf("000%d:03:00.0", i), "0x15b3", "0x020700")
	}
	benchmark(b, PCIe(sys.root, sys.now))
}

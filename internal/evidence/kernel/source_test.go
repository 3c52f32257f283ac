package kernel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

// follow returns a function that logs lines and takes a reading. As in a pod, only recognised lines reach the source.
func follow(t testing.TB) func(log string) witness.Reading {
	var lines []string
	s := NewSource(func(context.Context) ([]string, error) { return lines, nil }, unknownGPUs)
	return func(log string) witness.Reading {
		lines = slices.DeleteFunc(strings.Split(framed("<4>[  812.004417] ", log), "\n"), func(line string) bool { return !Recognises(line) })
		reading, err := s.Read(t.Context())
		require.NoError(t, err)
		return reading
	}
}

func unknownGPUs() []witness.GPU { return nil }

func outcome(r witness.Reading) string {
	all := parsertest.Places(r.Causes)
	for _, place := range parsertest.Places(r.Effects) {
		all = append(all, "effect "+place)
	}
	if len(r.Notes) > 0 {
		all = append(all, "note")
	}
	return strings.Join(all, ", ")
}

func each(line func(int) string, numbers ...int) (logs []string) {
	for _, number := range numbers {
		logs = append(logs, line(number))
	}
	return logs
}

func TestRules(t *testing.T) {
	plain := func(number int) string { return xid(number, "pid=7, name=a, text") }
	for _, c := range []struct {
		want string
		logs []string
	}{
		{"gpu-memory-errors gpu", each(plain, 48, 95, 140, 171, 172, 175)},
		{"gpu-damaged gpu", each(plain, 64)},
		{"gpu-fault gpu", each(plain, 46, 62, 109, 110, 119, 120, 143, 158, 169, 173)},
		{"pcie-errors gpu", each(plain, 167, 176)},
		{"nvlink-errors gpu", append(each(plain, 74, 136), nvlink(146, "TLW_RX", "Fatal", -1, 0, 1))},
		{"unknown-xid gpu", each(plain, 0, 1, 151, 999)},
		{"effect gpu-fault gpu", each(plain, 94)},
		{"effect evidence-missing", each(plain, 144, 149, 150, 154)},
		{"note", each(plain, 8, 11, 13, 25, 31, 32, 39, 43, 45, 63, 69, 85, 92, 121, 135, 137, 156, 157, 160, 161, 162, 165)},
		{"gpu-missing gpu", []string{plain(79), notice, "NVRM: GPU at 0000:03:00.0 has fallen off the bus."}},
		{"gpu-memory-errors gpu", []string{
			"NVRM: Xid (PCI:0000:3b:00 GPU-I:05 GPU-CI:00): 95, pid='<unknown>', name=<unknown>, Uncontained", "NVRM: Xid (0000:3b:00): 48, DBE",
		}},

		{"nvlink-errors nvlink 11", append(each(fell, 2, 4, 10, 42, 43, 63),
			nvlink(149, "NETIR_LINK_DOWN ", "Fatal  ", 11, 4, 0), nvlink(144, "SAW_MVB", "Fatal", 11, 33, 1), nvlink(149, "NETIR_MFDE", "Fatal", 11, 33, 1),
			xid(74, "NVLink: fatal error detected on link 11(0x0, 0x10000, 0x0)"))},
		{"nvlink-far-end nvlink 11", each(fell, 21, 32, 33, 37, 64+33)},
		{"nvlink-interrupted nvlink 11", append(each(fell, 15, 17, 22), parsertest.Swap(fell(4), " i0 ", " i1 "))},
		{"effect nvlink-interrupted nvlink 11", each(fell, 16, 18)},
		{"effect gpu-needs-reset gpu", append(each(recovery, 1, 3, 4, 9), fell(0), fell(1), plain(159), nvlink(149, "NETIR", "Fatal", -1, 0, 0))},
		{"effect gpu-needs-reboot gpu", []string{recovery(2), strings.TrimSpace(recovery(2)) + ", and more"}},
		{"effect traffic-lost", []string{victim, nvlink(145, "RLW_SRC_TRACK", "Nonfatal", 4, 0, 4), recovery(5)}},
		{"note", []string{
			fell(38), fell(40), recovery(0), nvlink(149, "NETIR_BER_EVENT", "Nonfatal", 3, 0, 1), nvlink(145, "RLW_RXPIPE", "Nonfatal", 3, 0, 8),
			nvlink(145, "RLW_SRC_TRACK", "Nonfatal", 3, 0, 1), sxid + "Non-fatal, Link 32 egress error",
		}},

		{"switch-fault switch 2", []string{sxid + "Fatal, Link 48 LTSSM Fault Up\n" + sxid + "Severity 1 Engine instance 48\n" + sxid + "Data {0x1, 0x0}"}},
		{"pcie-errors nic", []string{nic + ": AER: PCIe Bus Error: severity=Uncorrected (Non-Fatal), type=Transaction Layer"}},
		{"pcie-errors host", []string{"pcieport 0008:00:00.0: DPC: containment event, status:0x1f01"}},
		{"host-fault host", []string{"{3}[Hardware Error]: event severity: fatal", "EDAC MC1: 1 UE on DIMM_A1 (channel:0 page:0x1 offset:0x0 grain:8)"}},
		{"nic-fault nic", []string{nic + ": synd 0x8: unrecoverable hardware error", nic + ": wait_func:9:(pid 4): ACCESS_REG(0x805) timeout. Will cause a leak of a command resource"}},
		{"port-errors nic rail1", []string{strings.Repeat(flap, 5)}},
		{"note", []string{
			strings.Repeat(flap, 4), strings.Repeat(nic+" rail1: Link down\n", 9), nic + " rail1: TX timeout detected", nic + ": Port module event: module 0, Cable unplugged",
			"pcieport 0008:00:00.0: PCIe Bus Error: severity=Correctable, type=Physical Layer", "{3}[Hardware Error]: event severity: recoverable",
			"EDAC MC1: 4 CE memory read error on DIMM_A1 (channel:0 page:0x1 offset:0x0 grain:8)",
		}},
		{"", []string{
			ordinary, identity, nic + ": mlx5_cmd_out_err:9:(pid 4): ACCESS_REG(0x805) op_mod(0x1) failed", "pcieport 0008:00:00.0: DPC: enabled with IRQ 12",
			"NVRM: The NVIDIA GPU 0009:06:00.0 (PCI ID: 10de:2941)\nNVRM: installed in this system is not supported", "EDAC MC0: Giving out device to module ghes_edac",
		}},
	} {
		for _, log := range c.logs {
			assert.Equal(t, c.want, outcome(follow(t)(log)), log)
		}
	}
}

func TestOnlyKnownFaultsBlameHardware(t *testing.T) {
	for _, log := range append(each(fell, 15, 16, 17, 18, 22), xid(999, "new"), xid(155, "link down"), victim) {
		r := follow(t)(log)
		require.Len(t, r.Causes.With(r.Effects...), 1, log)
		assert.False(t, r.Causes.With(r.Effects...).Blames(cause.Hardware), log)
	}
}

func TestACauseNamesItsPart(t *testing.T) {
	read := follow(t)
	read(identity)
	assert.Equal(t, cause.List{{
		Code: cause.NVLinkErrors, Blame: cause.Hardware, Action: cause.InspectLink,
		Part:   cause.Part{Kind: cause.NVLink, ID: "11", UUID: uuid, Serial: "1650012", Address: gpu},
		Detail: "Xid 149 on 0009:06:00: the link fell because of a poor signal: NETIR_LINK_EVT Fatal XC0 i0 Link 11 (0x004005c6)",
	}}, read(fell(4)).Causes)
	assert.Equal(t, cause.Part{Kind: cause.GPU, Address: "0019:06:00"}, read(parsertest.Swap(ecc, "0009", "0019")).Causes[0].Part, "only the domain differs")
}

func TestOnlyTheSentenceLosesItsLastZeros(t *testing.T) {
	const words = "(0x004005c6 0x00000000 0x00000010 0x00000000 0x00000000 0x00000000)"
	r := follow(t)(xid(149, "NETIR_LINK_EVT Fatal XC0 i0 Link 11 "+words))
	assert.Contains(t, r.Causes[0].Detail, "(0x004005c6 0x00000000 0x00000010)")
	assert.Contains(t, r.Events[0], words)
}

func TestASerialThatMayBeAnothersIsLeftOut(t *testing.T) {
	other := "NVRM: GPU at PCI:0008:06:00: GPU-ffffffff-1111-2222-3333-444455556666\n"
	assert.Equal(t, cause.Part{Kind: cause.GPU, UUID: uuid, Address: gpu}, follow(t)(other + identity + ecc).Causes[0].Part)
}

func TestALostGPUIsOneCause(t *testing.T) {
	lost := "NVRM: GPU 0009:06:00.0: GPU has fallen off the bus.\n"
	r := follow(t)(lost + identity + xid(79, "GPU has fallen off the bus.") + lost + notice)
	require.Len(t, r.Causes, 1)
	assert.Equal(t, uuid, r.Causes[0].Part.UUID)
	assert.Equal(t, map[string]float64{"xids": 1}, r.Metrics)
}

func TestAProcessNameChangesNothing(t *testing.T) {
	for _, name := range []string{"ray::Worker", "a, b", "): 13, ", "X Nonfatal XC0", "NVRM: Xid (PCI", "\x1b]0;", "a\rb", "\xff", "EDAC MC0: 1 UE ", "EDAC MC0: 1 UE"} {
		for log, want := range map[string]string{
			fell(4): "nvlink-errors nvlink 11", recovery(2): "effect gpu-needs-reboot gpu", xid(64, "text"): "gpu-damaged gpu", xid(13, "text"): "note",
		} {
			assert.Equal(t, want, outcome(follow(t)(parsertest.Swap(log, ", ", ", pid=7, name="+name+", "))), name)
		}
		assert.Empty(t, outcome(follow(t)(name+"[7]: segfault at 0 ip 1 sp 2 error 4 likely on CPU 3")), name)
	}
	assert.Equal(t, "effect evidence-missing", outcome(follow(t)(parsertest.Swap(fell(4), ", ", ", pid=7, name=a\nb, "))), "a newline splits the line")
}

func TestUserSpaceDoesNotCount(t *testing.T) {
	forged := "<12>[  812.004417] " + ecc
	assert.False(t, Recognises(forged))
	r, err := NewSource(func(context.Context) ([]string, error) { return []string{forged}, nil }, unknownGPUs).Read(t.Context())
	require.NoError(t, err)
	assert.Equal(t, witness.Reading{Account: witness.Account{Metrics: map[string]float64{"xids": 0}}}, r)
}

func TestLinesBesideAnErrorCount(t *testing.T) {
	overran := errors.New("the buffer overran")
	r, err := NewSource(func(context.Context) ([]string, error) { return []string{"<4>" + ecc}, overran }, unknownGPUs).Read(t.Context())
	require.ErrorIs(t, err, overran)
	assert.Equal(t, "gpu-memory-errors gpu", outcome(r))
}

func TestEventsAreNewAndTheAccountIsWhole(t *testing.T) {
	read := follow(t)
	assert.Equal(t, []string{strings.TrimSpace(dmesg(ecc))}, read(ordinary+ecc).Events)
	r := read(ordinary)
	assert.Empty(t, r.Events)
	assert.Equal(t, "gpu-memory-errors gpu", outcome(r))
}

func TestTheGravestSurvivesAStorm(t *testing.T) {
	read, events := follow(t), 0
	for i := range 2000 {
		on := strings.NewReplacer("0009", fmt.Sprintf("%04x", 100+i))
		events += len(read(on.Replace(identity + xid(1000+i, "new") + xid(13, "text") + recovery(1))).Events)
	}
	assert.Equal(t, maxEvents, events)
	r := read(xid(63, "row") + xid(64, "row") + xid(64, "row") + victim)
	assert.Equal(t, "gpu-damaged gpu, unknown-xid gpu, effect traffic-lost, effect gpu-needs-reset gpu, note", outcome(r))
	assert.Len(t, r.Causes, evidence.MaxCauses)
	assert.Contains(t, r.Notes[1], "Xid 63")
	assert.Equal(t, []string{strings.TrimSpace(dmesg(xid(64, "row"))), strings.TrimSpace(dmesg(victim))}, r.Events)
	assert.Equal(t, map[string]float64{"xids": 6004}, r.Metrics)
}

func TestMemoryIsBounded(t *testing.T) {
	var a account
	for i := range 10 * maxKept {
		on := strings.NewReplacer("0009", fmt.Sprintf("%04x", i), "0002", fmt.Sprintf("%04x", i))
		for line := range strings.Lines(on.Replace(identity + ecc + xid(13, "text") + recovery(1) + flap + nic + " a: Link down")) {
			m, _, _ := ofLiveLine(line)
			a.take(m)
		}
	}
	assert.Equal(t, maxKept, max(len(a.faults), len(a.effects), len(a.notes), len(a.flaps), len(a.isDown), len(a.gpus), len(a.unserialled)))
}

func FuzzSource(f *testing.F) {
	for _, fault := range faults {
		f.Add(fault)
	}
	f.Fuzz(func(t *testing.T, log string) {
		r := follow(t)(log)
		for _, sentence := range slices.Concat(r.Causes.Details(), r.Effects.Details(), r.Notes) {
			assert.Equal(t, evidence.Clip(sentence, evidence.MaxSentenceBytes), sentence)
		}
		if len(r.Causes)+len(r.Effects) > 0 {
			assert.NotEmpty(t, r.Events)
		}
	})
}

func BenchmarkRecognises(b *testing.B) {
	for name, line := range map[string]string{"ordinary": ordinary, "xid": victim} {
		b.Run(name, func(b *testing.B) {
			line := "<4>[  812.004417] " + line
			for b.Loop() {
				Recognises(line)
			}
		})
	}
}

func TestOnlyAFaultCountsOnAGPUThatOtherWorkHolds(t *testing.T) {
	lines := []string{xid(31, "pid=7, name=theirs, text"), xid(94, "text"), xid(999, "text"), victim, recovery(1), ecc}
	r, err := NewSource(func(context.Context) ([]string, error) { return lines, nil },
		func() []witness.GPU { return []witness.GPU{{Address: "00000044:06:00.0"}} }).Read(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "gpu-memory-errors gpu", outcome(r))
	assert.Len(t, r.Events, 1)
	assert.Equal(t, map[string]float64{witness.MetricXids: 1}, r.Metrics)
}

func TestAKilledProcessBreaksNoRuleOnXids(t *testing.T) {
	r := follow(t)(xid(45, "pid=7, name=daemon, Ch 00000008"))
	assert.Equal(t, "note", outcome(r))
	assert.Equal(t, map[string]float64{witness.MetricXids: 0}, r.Metrics)
}

package mlxlink

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

const optical = `{
  "result": {
    "output": {
      "Module Info": {
        "Cable Technology": "1310 nm EML",
        "Cable Type": "Optical Module (separated)",
        "Digital Diagnostic Monitoring": "Yes",
        "Module FW Fault": "0",
        "Rx LOS [per lane]": {
          "values": ["0", "0", "0", "0"]
        },
        "Rx Power Current [dBm]": "1.5,-0.25,2,1.75 [-8.2..6.5]",
        "Temperature [C]": "52 [-5..75]",
        "Tx Power Current [dBm]": "2.1,2.2,1.9,2 [-5.1..6.5]",
        "Vendor Serial Number": "TX2600017",
        "Voltage [mV]": "3290.1 [3100..3500]"
      },
      "Operational Info": {"Physical state": "N/A", "Speed": "IB-XDR", "State": "Active", "Width": "4x"},
      "Physical Counters and BER Info": {
        "Effective Physical BER": "15E-255",
        "Effective Physical Errors": "0",
        "Raw Physical BER": "3E-9",
        "Raw Physical Errors Per Lane": {"values": ["8100200", "41000", "922", "7000113"]},
        "Symbol BER": "15E-255"
      },
      "Troubleshooting Info": {"Recommendation": "No issue was observed", "Status Opcode": "0"}
    }
  },
  "status": {"code": 0, "message": "success"}
}
`

const plain = `== 0002:03:00.0

Operational Info
----------------
State                              : Active
Physical state                     : N/A

Troubleshooting Info
--------------------
Status Opcode                      : 0

Module Info
-----------
Temperature [C]                    : 41 [-5..75]
Rx Power Current [dBm]             : 3,3,2,3 [-2..6]
Tx Power Current [dBm]             : 3,3,3,3 [0..6]
Cable Type                         : Optical Module (separated)
Vendor Serial Number               : TX2600018
`

var swap = parsertest.Swap

func listed(first, second string) string {
	return "SEATRIAL_LINK mlx5_0 0000:03:00.0\n" + first + "SEATRIAL_LINK mlx5_1 0002:03:00.0\n" + second + "SEATRIAL_DONE\n"
}

// second changes the second of two ports.
func second(pairs ...string) string { return listed(optical, swap(optical, pairs...)) }

var (
	fault   = []string{"optics-fault nic mlx5_1"}
	missing = []string{"evidence-missing"}
	dark    = []string{`"1.5,-0.25,2,1.75 [-8.2..6.5]"`, `"N/A"`, `"2.1,2.2,1.9,2 [-5.1..6.5]"`, `"N/A"`, `"52 [-5..75]"`, `"N/A"`}
)

var cases = []parsertest.Case{
	{Name: "one report", Log: optical, Facts: map[string]string{"transceiverSerial": "TX2600017"},
		Metrics: map[string]float64{"ports": 1, "maxEffectiveBER": 0, "maxRawBER": 3e-9, "minRxPowerDBm": -0.25, "minTxPowerDBm": 1.9, "maxModuleTemp": 52}},
	{Name: "the worst port", Log: second("3E-9", "8E-7", "-0.25", "-8.2", "TX2600017", "TX9"), Facts: map[string]string{"transceiverSerial.mlx5_1": "TX9"},
		Metrics: map[string]float64{"ports": 2, "maxRawBER": 8e-7, "minRxPowerDBm": -8.2}},
	{Name: "down", Log: second(`"Active"`, `"Polling"`, `["0", "0"`, `["0", "1"`), Causes: []string{"port-down nic mlx5_1", "optics-fault nic mlx5_1"}, Problem: "loss of signal"},
	{Name: "an opcode", Log: second(`Opcode": "0"`, `Opcode": "15"`, "No issue was observed", "Bad signal integrity"), Causes: fault, Problem: "Bad signal integrity"},
	{Name: "effective rate", Log: second("15E-255", "1E-12"), Causes: fault},
	{Name: "effective errors", Log: second(`Errors": "0"`, `Errors": "12"`), Causes: fault},
	{Name: "symbol rate", Log: second(`Symbol BER": "15E-255`, `Symbol BER": "4E-11`), Causes: fault},
	{Name: "raw rate", Log: second("3E-9", "2E-5"), Causes: fault},
	{Name: "a dim lane", Log: second("-0.25", "-9"), Causes: fault},
	{Name: "hot", Log: second("52 [", "76 ["), Causes: fault},
	{Name: "firmware", Log: second(`Fault": "0"`, `Fault": "1"`), Causes: fault},
	{Name: "no rate", Log: second("3E-9", "N/A"), Causes: missing},
	{Name: "optics without light levels", Log: second(dark...), Causes: missing},
	{Name: "a lane without one", Log: second("-0.25", "N/A"), Causes: missing},
	{Name: "passive copper", Log: swap(swap(optical, dark...), "Optical Module (separated)", "Passive copper cable"), Absent: []string{"minRxPowerDBm"}},
	{Name: "active copper", Log: swap(swap(optical, dark...), "Optical Module (separated)", "Active cable (active copper / optics)", "1310 nm EML", "Copper cable, linear active equalizers")},
	{Name: "an active optical cable", Log: second("Optical Module (separated)", "Active cable (active copper / optics)", "-0.25", "-9"), Causes: fault},
	{Name: "a status", Log: second(`"code": 0`, `"code": 1`), Untested: true, Problem: "could not read mlx5_1"},
	{Name: "no privilege", Log: "-E- Failed to open device: \"0000:03:00.0\", Permission denied\n", Untested: true, Problem: "privileged"},
	{Name: "no program", Log: "sh: mlxlink: not found\n", Untested: true, Causes: []string{"not-started"}},
	{Name: "a silent port", Log: listed("", optical), Problem: "no report of mlx5_0"},
	{Name: "a cut report before a whole one", Log: listed(optical[:300]+"\n", optical), Causes: missing},
	{Name: "a spare", Log: "SEATRIAL_LINK mlx5_9 0016:03:00.1 spare\n" + listed(optical, optical), Note: "mlx5_9 is down"},
	{Name: "only spares", Log: "SEATRIAL_LINK mlx5_9 0016:03:00.1 spare\nSEATRIAL_DONE\n", Causes: missing},
	{Name: "the check without counters", Log: second("Physical Counters", "Other"), Causes: missing},
	{Name: "text", Log: plain, Note: "run mlxlink with -c", Absent: []string{"maxRawBER"}, Facts: map[string]string{"transceiverSerial.0002:03:00.0": "TX2600018"}},
	{Name: "two texts", Log: swap(plain, "3,3,2,3", "3,3,-4,3") + plain, Causes: []string{"optics-fault nic"}, Metrics: map[string]float64{"ports": 2}},
}

func TestReports(t *testing.T) { parsertest.RunCases(t, Format, cases) }

func TestACauseNamesTheTransceiver(t *testing.T) {
	e := parsertest.Judge(t, Format, evidence.Want{}, second("3E-9", "2E-5", "TX2600017", "TX9"))
	assert.Equal(t, cause.Part{Kind: cause.NIC, ID: "mlx5_1", Address: "0002:03:00.0", Serial: "TX9"}, e.Causes[0].Part)
	assert.Contains(t, e.Parts, evidence.PartValue{Metric: "maxRawBER", Part: cause.Part{Kind: cause.NIC, ID: "mlx5_0"}, Value: 3e-9})
}

func TestNoCutPasses(t *testing.T) {
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, optical, "}")
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, listed(optical, optical), "SEATRIAL_DONE")
	parsertest.AssertNoCutPasses(t, Format, evidence.Want{}, plain, ": T")
}

func TestContract(t *testing.T) {
	parsertest.Contract(t, Format, listed(optical, optical), "-E- %s")
	parsertest.Contract(t, Format, plain, "SEATRIAL_LINK %.60s 0000:03:00.0")
}

func FuzzReports(f *testing.F) { parsertest.Fuzz(f, Format, cases) }

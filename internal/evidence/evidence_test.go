package evidence

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/evidence/cause"
)

func TestTheCapKeepsWhatDecidesTheVerdict(t *testing.T) {
	var f Findings
	for i := range MaxCauses {
		f.Fail(cause.NotStarted, "%d", i)
	}
	f.Fail(cause.GPUFault, "late")
	assert.Equal(t, []string{"late"}, f.Causes.Faults().Details())
	assert.Equal(t, 1, f.Omitted)
}

func TestFlagValues(t *testing.T) {
	for command, want := range map[string][]string{
		"nvbandwidth -t a b -i 3 -t c":                  {"a", "b", "c"},
		"nvbandwidth --testcase=a -tb":                  {"a", "b"},
		"mpirun -t x /opt/nvbandwidth --testcase a":     {"a"},
		"sh -c 'nvbandwidth -t a \\\n b; ls -t c'":      {"a", "b"},
		"sh -c 'nvbandwidth -t a $MORE 2>&1 | tee log'": {"a"},
		"nvbandwidth --testcasePrefixes a":              nil,
	} {
		assert.Equal(t, want, FlagValues([]string{command}, "nvbandwidth", "-t", "--testcase"), command)
	}
}

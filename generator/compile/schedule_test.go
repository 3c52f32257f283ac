package compile

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seatrial/seatrial/internal/plan"
)

func TestTheNextRunIsDueAfterTheLongestGap(t *testing.T) {
	for line, hours := range map[string]plan.Seconds{
		"* * * * *":        1,
		"0 2 * * *":        24,
		"0 2 * * mon-fri":  72,
		"*/5 9-17 * * 1-5": 64,
		"0 0 1 * *":        31 * 24,
	} {
		result := mustCompile(t, "gpu: gb300, schedule: {cron: '"+line+"'}, checks: [{use: dcgm-diag}]")
		assert.Equal(t, hours*3600+result.Schedule.StartWithin+result.Budget.Total(), result.Schedule.NextEndsWithin, line)
	}
}

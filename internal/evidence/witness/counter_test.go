package witness

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestCounter(t *testing.T) {
	perMinute := Limit{Most: 31, Within: time.Minute}
	quiet := make([]uint64, 5000)
	for name, c := range map[string]struct {
		limit    Limit
		every    time.Duration
		counts   []uint64
		exceeded bool
		told     string
	}{
		"high and still":      {counts: []uint64{505, 505}, told: "0 errors (505 to 505)"},
		"any rise":            {counts: []uint64{505, 506, 506}, exceeded: true, told: "1 error (505 to 506)"},
		"reset":               {counts: []uint64{505, 0}, told: "0 errors (505 to 0, with a reset between)"},
		"reset, then a rise":  {counts: []uint64{505, 2}, exceeded: true, told: "2 errors (505 to 2, with a reset between)"},
		"a short check":       {limit: perMinute, every: time.Second, counts: []uint64{100, 131}, told: "31 errors (100 to 131)"},
		"steady":              {limit: perMinute, every: 30 * time.Second, counts: []uint64{0, 15, 30, 45, 60}, told: "60 errors (0 to 60)"},
		"readings far apart":  {limit: perMinute, every: 10 * time.Minute, counts: []uint64{0, 300}, told: "300 errors (0 to 300)"},
		"a burst in the soak": {limit: perMinute, every: 30 * time.Second, counts: append(quiet, 32, 32, 32, 32), exceeded: true, told: "32 errors (0 to 32; the limit is 31 in 60 s)"},
	} {
		counter := Counter{Limit: c.limit}
		for i, count := range c.counts {
			counter.Take(count, time.Unix(0, 0).Add(time.Duration(i)*c.every))
		}
		assert.Equal(t, c.exceeded, counter.Exceeded, name)
		assert.Equal(t, c.told, counter.Tell("error", "errors"), name)
		assert.LessOrEqual(t, len(counter.recent), 3, name)
	}
}

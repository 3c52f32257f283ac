package witness

import (
	"fmt"
	"time"
)

// Limit is how much a counter may rise within any stretch of time. A shorter check may use all of it.
// The zero Limit allows no rise.
type Limit struct {
	Most   uint64
	Within time.Duration
}

// Counter follows a count from its first reading on.
type Counter struct {
	Limit
	First, Last, Rise uint64
	// Exceeded stays true once the count has risen faster than its limit.
	Exceeded bool
	recent   []riseAt
}

type riseAt struct {
	rise uint64
	at   time.Time
}

// Take adds a reading, and returns the rise since the one before. A count that fell was reset, so all of it is new.
func (c *Counter) Take(count uint64, at time.Time) (step uint64) {
	switch {
	case c.recent == nil:
		c.First = count
	case count < c.Last:
		step = count
	default:
		step = count - c.Last
	}
	c.Last, c.Rise = count, c.Rise+step
	// The window slides, or a long soak would average a burst away.
	for len(c.recent) > 1 && at.Sub(c.recent[1].at) >= c.Within {
		c.recent = c.recent[1:]
	}
	c.recent = append(c.recent, riseAt{c.Rise, at})
	allowed := float64(c.Most)
	if c.Within > 0 {
		allowed *= max(1, float64(at.Sub(c.recent[0].at))/float64(c.Within))
	}
	c.Exceeded = c.Exceeded || float64(c.Rise-c.recent[0].rise) > allowed
	return step
}

// Tell puts the rise into words, as in "3 link recoveries (505 to 508)".
func (c *Counter) Tell(one, many string) string {
	if c.Rise == 1 {
		many = one
	}
	more := ""
	if c.First+c.Rise != c.Last {
		more = ", with a reset between"
	}
	if c.Exceeded && c.Most > 0 {
		more += fmt.Sprintf("; the limit is %d in %g s", c.Most, c.Within.Seconds())
	}
	return fmt.Sprintf("%d %s (%d to %d%s)", c.Rise, many, c.First, c.Last, more)
}

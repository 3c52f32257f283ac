package compile

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/seatrial/seatrial/internal/plan"
)

const (
	latestStart   plan.Seconds = 3600
	soonestGiveUp plan.Seconds = 30
	// firingsSeen covers a year of daily runs, and so every length of month.
	firingsSeen = 400
)

// anyYear stands for today, so that the same recipe always gives the same bytes.
var anyYear = time.Date(2028, time.January, 1, 0, 0, 0, 0, time.UTC)

func (c *compiler) resolveSchedule(result *Result) {
	written, at := c.spec.Schedule, c.specNode.At("schedule")
	if written == nil {
		return
	}
	before := c.messages.Count()
	schedule := &plan.Schedule{Cron: withNumbers(written.Cron), Timezone: cmp.Or(written.Timezone, "UTC")}
	if _, err := time.LoadLocation(schedule.Timezone); err != nil || schedule.Timezone == "Local" {
		c.messages.Errorf(at.At("timezone"), "unknown time zone %.60q; use a name such as Europe/Paris or UTC", schedule.Timezone)
	}
	// The parser would take a zone from the line, and panics on one with nothing after it.
	firings, err := cron.ParseStandard(strings.ReplaceAll(schedule.Cron, "=", ""))
	switch {
	case strings.Contains(schedule.Cron, "=") || strings.HasPrefix(schedule.Cron, "@every"):
		c.messages.Errorf(at.At("cron"), "expected five fields, as in \"0 2 * * *\"; the zone goes in timezone")
	case err != nil:
		c.messages.Errorf(at.At("cron"), "%v; expected minute, hour, day, month and weekday (0 is Sunday), as in \"0 2 * * *\"", err)
	case firings.Next(anyYear).IsZero():
		c.messages.Errorf(at.At("cron"), "no date matches this, so it would never run")
	}
	finishBy := plan.TimeOfDay{Clock: written.FinishBy, Zone: "UTC"}
	if _, err := time.Parse(plan.TimeOfDayLayout, written.FinishBy); written.FinishBy != "" && err != nil {
		c.messages.Errorf(at.At("finishBy"), "expected a time on the 24-hour clock, such as 06:00, found %.60q", written.FinishBy)
	}
	if c.messages.Count() > before {
		return
	}

	gap, window := shortestGaps(firings, finishBy)
	// A run that started past its finishBy would take the next day's for its own.
	schedule.StartWithin = max(soonestGiveUp, min(latestStart, gap/2, window/2))
	schedule.NextEndsWithin = longestGap(firings) + schedule.StartWithin + result.Budget.Total()
	result.Schedule, result.Outline.Scheduled = schedule, true
	if written.FinishBy != "" {
		result.Outline.FinishBy = plan.TimeOfDay{Clock: written.FinishBy, Zone: schedule.Timezone}
	}
	if total := result.Budget.Total(); total > gap {
		c.messages.Noticef(at.At("cron"), "a run can take %s, and runs are %s apart; a run that is due while the last goes on is skipped", total, gap)
	}
}

// shortestGaps gives the least time from one firing to the next, and from a firing to finishBy.
func shortestGaps(firings cron.Schedule, finishBy plan.TimeOfDay) (gap, window plan.Seconds) {
	gap, window = 10*longestStep, 10*longestStep
	last := firings.Next(anyYear)
	for range firingsSeen {
		if end, err := finishBy.After(last); err == nil {
			window = min(window, plan.SecondsOf(end.Sub(last)))
		}
		next := firings.Next(last)
		if next.IsZero() {
			break
		}
		gap, last = min(gap, plan.SecondsOf(next.Sub(last))), next
	}
	return gap, window
}

// longestGap may be up to an hour too long: it takes at most one firing an hour, so that it can look at a whole year.
func longestGap(firings cron.Schedule) (gap plan.Seconds) {
	first := firings.Next(anyYear)
	for last, end := first, first.AddDate(1, 0, 0); last.Before(end); {
		next := firings.Next(last.Add(time.Hour - time.Second))
		if next.IsZero() {
			break
		}
		gap, last = max(gap, plan.SecondsOf(next.Sub(last))), next
	}
	return gap
}

var letters = regexp.MustCompile(`[A-Za-z]+`)

// withNumbers rewrites the names of months and days, which some releases of Argo refuse.
func withNumbers(line string) string {
	fields := strings.Fields(line)
	rewrite := func(field int, names string) {
		fields[field] = letters.ReplaceAllStringFunc(fields[field], func(name string) string {
			if number := slices.Index(strings.Fields(names), strings.ToLower(name)); number >= 0 {
				return strconv.Itoa(number)
			}
			return name
		})
	}
	if len(fields) == 5 {
		rewrite(3, "- jan feb mar apr may jun jul aug sep oct nov dec")
		rewrite(4, "sun mon tue wed thu fri sat")
	}
	return strings.Join(fields, " ")
}

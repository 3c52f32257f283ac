package plan

// Covers reports whether testing so many of the targeted nodes reaches MinCoverage.
func (t Target) Covers(tested, targeted int) bool {
	// Dividing rounds as reading "64.4%" did, where 64.4 * 1000 is a little above 64,400.
	return targeted == 0 || float64(100*tested)/float64(targeted) >= t.MinCoverage
}

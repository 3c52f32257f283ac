package report

// CountBadTrays counts the trays that the report lists as bad, without the suspects.
// A run that never looked at its nodes knows no count.
func (r *Report) CountBadTrays() (count int, known bool) {
	for _, node := range r.BadNodes {
		if !node.Suspect {
			count++
		}
	}
	return count, r.run.Survey != nil
}

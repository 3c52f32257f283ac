package report

import "k8s.io/apimachinery/pkg/util/sets"

// CountBadTrays counts the trays that the report lists as bad, whichever run found them, without the suspects.
// A run that never looked at its nodes knows no count.
func (r *Report) CountBadTrays() (count int, known bool) {
	bad := sets.New[string]()
	for _, node := range r.BadNodes {
		if !node.Suspect {
			bad.Insert(node.Node)
		}
	}
	for _, tray := range r.KnownBad {
		if !tray.Suspect {
			bad.Insert(tray.Node)
		}
	}
	return len(bad), r.run.Survey != nil
}

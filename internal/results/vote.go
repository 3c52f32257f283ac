package results

import (
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/text"
)

// Ballot is what one node, or one gang, showed of itself. Facts may be missing, as after an error.
type Ballot struct {
	Rack  string
	Facts map[string]string
}

// Vote gives each ballot a cause for every one of the facts in which it differs from most of its rack.
// Until the others outnumber it even with the undecided on its side, nobody knows which is right.
func Vote(ballots []Ballot, facts []string) []cause.List {
	causes := make([]cause.List, len(ballots))
	for _, fact := range facts {
		racks := map[string]map[string]int{}
		for _, ballot := range ballots {
			if racks[ballot.Rack] == nil {
				racks[ballot.Rack] = map[string]int{}
			}
			racks[ballot.Rack][ballot.Facts[fact]]++
		}
		for i, ballot := range ballots {
			value, votes, rival := ballot.Facts[fact], racks[ballot.Rack], ""
			for _, other := range slices.Sorted(maps.Keys(votes)) {
				if other != "" && other != value && (rival == "" || votes[other] > votes[rival]) {
					rival = other
				}
			}
			if value == "" || rival == "" || votes[rival] < votes[value] {
				continue
			}
			code := cause.RackDisagrees
			if votes[rival] > votes[value]+votes[""] {
				code = cause.DiffersFromRack
			}
			causes[i] = append(causes[i], cause.New(code, "%s is %s, where its rack has %s on %s", fact, value, rival, text.Count(votes[rival], "node")))
		}
	}
	return causes
}

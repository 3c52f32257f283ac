package kernel

import (
	"slices"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/witness"
)

// Cite cites the first message of each fault, in a saved log or among the witness's lines, under those that name its GPU.
func Cite(q *evidence.Quotation) {
	var cited []message
	naming, lastGPU := map[string][]int{}, ""
	for i, text := range q.Texts {
		if q.Has(cause.PortErrors) && lostCarrier.MatchString(messageOf(q.Lines[i])) {
			q.Cite(i)
		}
		if !isMarked(text) {
			continue
		}
		if at := opening.FindStringIndex(text); at != nil {
			text = text[at[0]:]
		}
		switch m, known := recognise(text); {
		case !known:
		case m.role == namesGPU, m.role == opensNotice:
			lastGPU, naming[m.part.Address] = m.part.Address, []int{i}
		case m.role == namesSerial:
			naming[lastGPU] = append(naming[lastGPU], i)
		case m.role == linkDown && q.Has(cause.PortErrors):
			q.Cite(i)
		case m.role == judged && explains(q, m) && !slices.ContainsFunc(cited, m.repeats):
			if m.rule == lostGPU && m.part.Address == "" {
				q.Show(naming[lastGPU]...)
			}
			cited = append(cited, m)
			q.Cite(i, naming[m.part.Address]...)
		}
	}
}

func messageOf(line string) string {
	text, _ := unframe(line)
	return text
}

func explains(q *evidence.Quotation, m message) bool {
	// The faults that several trays share have become one of their switch.
	ofSwitch := q.Has(cause.SwitchFault) && m.code != "" && !m.effect
	return q.Has(m.code) || ofSwitch || m.isXid && m.rule != cleanUp && slices.Contains(q.Broken, witness.MetricXids)
}

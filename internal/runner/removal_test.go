package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"
	clienttesting "k8s.io/client-go/testing"

	"github.com/seatrial/seatrial/internal/results"
)

func TestAnAttemptRemovesItsWorkloadsWithoutAnotherListOfPods(t *testing.T) {
	staged(t, onOneNode+"\nchecks: [{name: alone, scope: node, command: [x]}]", func(s *stage) {
		s.is(s.submit(), results.RunPassed)
		var selectors []string
		for _, action := range s.api.Typed.Actions() {
			if list, ok := action.(clienttesting.ListAction); ok && action.Matches("list", "pods") {
				selectors = append(selectors, list.GetListRestrictions().Labels.String())
			}
		}
		assert.NotEmpty(s.t, selectors)
		for _, selector := range selectors {
			assert.NotContains(s.t, selector, "gang")
		}
	})
}

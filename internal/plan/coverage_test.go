package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCoverageIsReachedAtItsBoundAndNotBelow(t *testing.T) {
	for tested := 1; tested <= 1000; tested++ {
		target := Target{MinCoverage: float64(tested) / 10}
		assert.True(t, target.Covers(tested, 1000), target.MinCoverage)
		assert.False(t, target.Covers(tested-1, 1000), target.MinCoverage)
	}
}

package doctor

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARetryStrategyInWorkflowDefaultsIsFound(t *testing.T) {
	assert.True(t, retriesByDefault(map[string]string{"workflowDefaults": "spec:\n  retryStrategy: {limit: 2}"}))
	assert.True(t, retriesByDefault(map[string]string{"config": "workflowDefaults: {spec: {templateDefaults: {retryStrategy: {retryPolicy: Always}}}}"}))
	assert.False(t, retriesByDefault(map[string]string{"workflowDefaults": "spec: {ttlStrategy: {secondsAfterSuccess: 5}}"}))
}

package gpus

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

func TestEveryRowIsWellFormedAndCanBeReached(t *testing.T) {
	decoder := yaml.NewDecoder(bytes.NewReader(table))
	decoder.KnownFields(true)
	var rows []Model
	require.NoError(t, decoder.Decode(&rows))
	for _, row := range rows {
		assert.NotEmpty(t, row.Source, row.Type)
		require.NotEmpty(t, row.Names, row.Type)
		for _, name := range row.Names {
			found, _ := OfProduct(name)
			assert.Equal(t, row, found, "an earlier row takes %q", name)
		}
		for _, instance := range row.Instances {
			found, _ := OfInstance(instance)
			assert.Equal(t, row, found, "an earlier row takes %q", instance)
		}
		_, usual := OfType(row.Type)
		assert.True(t, usual, row.Type)
	}
}

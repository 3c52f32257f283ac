package docs

import (
	"path/filepath"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/internal/test/derive"
	"github.com/seatrial/seatrial/platforms/fragment"
)

func TestCatalogFieldTables(t *testing.T) {
	for _, section := range []struct {
		name, folder string
		of           reflect.Type
	}{
		{"entry", "catalog/loader", reflect.TypeFor[loader.Entry]()},
		{"parameter", "catalog/loader", reflect.TypeFor[loader.Parameter]()},
		{"floor", "catalog/loader", reflect.TypeFor[loader.Floor]()},
		{"fragment", "platforms/fragment", reflect.TypeFor[fragment.Fragment]()},
	} {
		comments, err := derive.ReadComments(filepath.Join(root, section.folder))
		require.NoError(t, err)
		rows := [][]string{{"Field", "Meaning"}}
		for _, field := range jsonFields(section.of) {
			meaning := comments[section.of.Name()+"."+field.Name]
			require.NotEmpty(t, meaning, "%s.%s needs a comment above it, which describes it to users", section.of, field.Name)
			rows = append(rows, []string{ticked(field.key), meaning})
		}
		keep(t, "docs/reference/catalog-format.md", section.name, table(rows))
	}
}

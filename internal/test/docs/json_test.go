package docs

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/report/certificate"
	"github.com/seatrial/seatrial/internal/report/webhook"
	"github.com/seatrial/seatrial/internal/results/bundle"
	"github.com/seatrial/seatrial/internal/results/history"
)

func TestJSONFieldTables(t *testing.T) {
	listed := outline{}
	section := func(name string, documents ...[][]string) {
		keep(t, "docs/reference/reports.md", name, table(slices.Insert(slices.Concat(documents...), 0, []string{"Object", "Fields"})))
	}
	section("report", listed.rows("report", reflect.TypeFor[report.Report]()))
	section("webhook", listed.rows("summary", reflect.TypeFor[webhook.Summary]()))
	section("status",
		listed.rows("status", reflect.TypeFor[report.Status]()),
		listed.rows("history", reflect.TypeFor[history.Table]()),
		listed.rows("tray-history", reflect.TypeFor[report.TrayHistory]()))
	section("certificate", listed.rows("certificate", reflect.TypeFor[certificate.Document]()))
	section("dossier", listed.rows("tray", reflect.TypeFor[bundle.Dossier]()))
}

// outline holds the path at which each type of object was first listed.
type outline map[reflect.Type]string

// rows lists an object's fields, and then the objects within it that have no row yet.
func (o outline) rows(path string, object reflect.Type) [][]string {
	o[object] = path
	var keys []string
	var within [][]string
	for _, field := range jsonFields(object) {
		inner, suffix := elementOf(field.Type)
		key := ticked(field.key)
		if first, has := o[inner]; has && !strings.HasSuffix(first, "."+field.key+suffix) {
			key += " (like " + ticked(first) + ")"
		} else if !has && len(jsonFields(inner)) > 0 {
			within = append(within, o.rows(path+"."+field.key+suffix, inner)...)
		}
		keys = append(keys, key)
	}
	return slices.Insert(within, 0, []string{ticked(path), strings.Join(keys, ", ")})
}

// elementOf looks through pointers, lists and maps, and gives the way there as jq writes it.
func elementOf(of reflect.Type) (element reflect.Type, suffix string) {
	for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, of.Kind()) {
		if of.Kind() != reflect.Pointer {
			suffix += "[]"
		}
		of = of.Elem()
	}
	return of, suffix
}

type jsonField struct {
	reflect.StructField
	key string
}

// jsonFields lists what encoding/json writes of a struct.
func jsonFields(of reflect.Type) (fields []jsonField) {
	if of.Kind() != reflect.Struct {
		return nil
	}
	for field := range of.Fields() {
		switch key, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case key == "" && field.Anonymous:
			embedded, _ := elementOf(field.Type)
			fields = append(fields, jsonFields(embedded)...)
		case key != "-" && field.IsExported():
			fields = append(fields, jsonField{field, cmp.Or(key, field.Name)})
		}
	}
	return fields
}

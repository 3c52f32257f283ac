package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/tarfile"
)

const (
	// passingPart is how much less a passing log keeps than a failing one beside it.
	passingPart = 8
	shortestLog = 256
)

// pack shortens the logs until they fit. If even their last lines do not, it leaves logs out, passing ones first.
func pack(outputs []Output, room int) []byte {
	outputs = slices.Clone(outputs)
	slices.SortStableFunc(outputs, func(a, b Output) int { return failingFirst(a) - failingFirst(b) })
	limit, kept := 8*room, len(outputs)
	for {
		archive := archiveOf(outputs[:kept], limit, len(outputs)-kept)
		switch {
		case len(archive) <= room || kept == 0:
			return archive
		case limit > shortestLog:
			limit /= 2
		default:
			kept /= 2
		}
	}
}

func failingFirst(output Output) int {
	if output.Passed {
		return 1
	}
	return 0
}

func archiveOf(outputs []Output, limit, leftOut int) []byte {
	var entries []tarfile.Entry
	add := func(name string, text []byte) {
		entries = append(entries, tarfile.Entry{Name: name, Mode: 0o644, Content: text})
	}
	for _, output := range outputs {
		if output.Passed && !outputs[0].Passed {
			add(output.Source, output.Clip.Text(max(shortestLog, limit/passingPart)))
		} else {
			add(output.Source, output.Clip.Text(limit))
		}
	}
	if leftOut > 0 {
		add("(cut)", fmt.Appendf(nil, "[seatrial] %d more logs were cut for lack of room; results.artifacts keeps them all\n", leftOut))
	}
	var out bytes.Buffer
	_ = tarfile.WriteGzip(&out, time.Time{}, entries) // a bytes.Buffer cannot fail
	return out.Bytes()
}

func unpack(object *corev1.ConfigMap) ([]Log, error) {
	unzipped, err := open(object, logsKey)
	if err != nil {
		return nil, err
	}
	var id results.AttemptID
	if err := json.Unmarshal([]byte(object.Annotations[annotationAttempt]), &id); err != nil {
		return nil, damaged(object, err)
	}
	entries, err := tarfile.Read(unzipped)
	if err != nil {
		return nil, damaged(object, err)
	}
	var unpacked []Log
	for _, entry := range entries {
		unpacked = append(unpacked, Log{AttemptID: id, Source: entry.Name, Text: entry.Content})
	}
	return unpacked, nil
}

package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/logs"
)

// A run's 32 MiB are shared out in advance, since hundreds of runners write at once:
// 10 MiB of logs in equal shares, 12 MiB in slots for the first failures that need more, and the rest for records.
const (
	sharedLogBytes = 10 << 20
	largestShare   = 256 << 10
	slots          = 24
	slotBytes      = 512 << 10
	slotPatience   = 10 * time.Second

	logsKey           = "logs.tar.gz"
	annotationAttempt = "seatrial.dev/attempt"
)

// LogShare is the room for each attempt's logs in a run of so many steps, allowing each one retry.
func LogShare(steps int) int { return min(largestShare, sharedLogBytes/max(1, 2*steps)) }

func shareOf(header *results.Header) int {
	return cmp.Or(header.LogBytes, LogShare(header.Outline.Steps(1)))
}

// Output is the live form of one log.
type Output struct {
	// Source is a node's name for a check's output. Other sources are named in parentheses, as "(runner)".
	Source string
	Clip   *logs.Clip
	Passed bool
}

// Log is the stored form of one log.
type Log struct {
	results.AttemptID
	Source string
	Text   []byte
}

// Node is the node whose output this is, or nothing.
func (l Log) Node() string {
	name, _, _ := strings.Cut(l.Source, "(")
	name, _, _ = strings.Cut(name, " ")
	return name
}

// Title says which log this is.
func (l Log) Title() string { return fmt.Sprintf("%s, attempt %d, %s", l.Step, l.Number, l.Source) }

// PutLogs stores logs for an attempt. writer tells apart those who add to the same attempt.
func (s *Store) PutLogs(ctx context.Context, header *results.Header, id results.AttemptID, writer string, outputs []Output) error {
	if len(outputs) == 0 {
		return nil
	}
	passed := !slices.ContainsFunc(outputs, func(o Output) bool { return !o.Passed })
	object := func(name string, archive []byte) *corev1.ConfigMap {
		object := newObject(header.ID, kindLogs, name, logsKey, archive)
		object.Labels[labelPassed] = strconv.FormatBool(passed)
		attempt, _ := json.Marshal(id) // plain data
		object.Annotations[annotationAttempt] = string(attempt)
		return object
	}
	share := shareOf(header)
	if !passed {
		if large := pack(outputs, slotBytes); len(large) > share && s.putInSlot(ctx, header.UID, object("", large)) {
			return nil
		}
	}
	return s.put(ctx, object(objectName(header.UID, kindLogs, append(attemptKey(id), writer)...), pack(outputs, share)))
}

// putInSlot relies on the server to let only one writer create each name. Where it fails, the log still has its share.
func (s *Store) putInSlot(ctx context.Context, runUID string, object *corev1.ConfigMap) bool {
	// Calls are retried for as long as they may, which must leave time for the share.
	ctx, cancel := context.WithTimeout(ctx, slotPatience)
	defer cancel()
	taken, err := s.inventory(ctx, labels.Set{plan.LabelRunUID: runUID, labelKind: string(kindLogs), labelPassed: "false"})
	if err != nil {
		return false
	}
	for slot := range slots {
		object.Name = objectName(runUID, kindLogs, "slot", strconv.Itoa(slot))
		if slices.ContainsFunc(taken, func(i item) bool { return i.name == object.Name }) {
			continue
		}
		if err := s.create(ctx, object); !apierrors.IsAlreadyExists(err) {
			return err == nil
		}
	}
	return false
}

// Logs reads every stored log of a run, in the order of step, lane and attempt.
func (s *Store) Logs(ctx context.Context, runUID string) ([]Log, error) {
	var all []Log
	err := s.EachLog(ctx, runUID, func(log Log) { all = append(all, log) })
	slices.SortStableFunc(all, func(a, b Log) int { return compareAttempts(a.AttemptID, b.AttemptID) })
	return all, err
}

// EachLog visits a run's logs in no order, for a reader that cannot hold them all.
func (s *Store) EachLog(ctx context.Context, runUID string, visit func(Log)) error {
	return s.each(ctx, labels.Set{plan.LabelRunUID: runUID, labelKind: string(kindLogs)}.String(), func(object *corev1.ConfigMap) error {
		unpacked, err := unpack(object)
		for _, log := range unpacked {
			visit(log)
		}
		return err
	})
}

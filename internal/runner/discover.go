package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/fleet/live"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/results/store"
	"github.com/seatrial/seatrial/internal/results/verdict"
	"github.com/seatrial/seatrial/internal/text"
)

// mostListed bounds the nodes and racks that discovery prints. The stored survey has them all.
const mostListed = 200

// discover fixes which nodes this run tests, and hands Argo one item for each lane.
func (r *runner) discover(ctx context.Context) ending {
	header, err := r.open(ctx)
	if err != nil {
		return couldNotTest(err)
	}
	if header.Refused {
		return final(header.Halted)
	}
	end := r.survey(ctx, header)
	if end.code != plan.ExitPassed {
		header.Halted = end.message
	}
	if err := r.store.PutHeader(r.finishing, header); err != nil {
		return couldNotTest(err)
	}
	return end
}

func (r *runner) survey(ctx context.Context, header *results.Header) ending {
	if header.Environment.Gone() {
		return environmentGone(header)
	}
	outline := header.Outline
	var cluster *kube.Cluster
	restarting := func(node fleet.Node) bool { return pluginIsDown(node, outline.GPUsPerNode()) }
	nodes, err := steady(ctx, pluginRestart, restarting, func() (nodes []fleet.Node, err error) {
		cluster, nodes, err = r.targetNodes(ctx, header)
		return nodes, err
	})
	if err == nil && outline.Target.MindsOccupants() {
		err = live.MarkBusy(ctx, cluster, nodes, cluster.Namespace)
	}
	if err != nil {
		return couldNotTest(err)
	}
	known := r.recall(ctx, header, nodes)
	header.Landmarks = fleet.Landmarks(nodes)
	survey, err := fleet.Take(nodes, outline, header.Parameters.Narrowing)
	if err != nil {
		header.Misnamed = errors.As(err, new(fleet.NameError))
		return final(err.Error())
	}
	known.arrange(header, survey)
	lanes := fleet.Lanes(survey.Racks, outline.MaxLanes)
	if err := r.store.PutSurvey(ctx, r.run, survey, lanes); err != nil {
		return couldNotTest(err)
	}
	r.describeSurvey(ctx, survey, outline)
	r.quarantineEarly(ctx, &results.Run{Header: *header, Survey: survey, Lanes: lanes}, cluster, verdict.OncePeersEnd)
	// Argo takes a loop over nothing for a success.
	if len(lanes) == 0 {
		first := append(survey.Failed, survey.LeftOut...)[0]
		return final(fmt.Sprintf("no node is left to test of %d targeted; %s: %s", survey.Targeted, first.Node, first.Reason))
	}

	header.LogBytes = store.LogShare(outline.Steps(len(lanes)))
	list, err := json.Marshal(fleet.LaneNames(lanes))
	if err = errors.Join(err, os.WriteFile(r.lanesFile, list, 0o644)); err != nil {
		return couldNotTest(err)
	}
	usable := fleet.CountTargeted(survey.Racks)
	return passed(fmt.Sprintf("testing %d of %s, in %s", usable, text.Count(survey.Targeted, "node"), text.Count(len(survey.Racks), "rack")))
}

func (r *runner) describeSurvey(ctx context.Context, survey *fleet.Survey, outline plan.Outline) {
	for _, rack := range survey.Racks[:min(len(survey.Racks), mostListed)] {
		r.say("rack %s: %s", rack.Name, text.Some(rack.NodeNames(), 36))
	}
	for _, node := range survey.Failed[:min(len(survey.Failed), mostListed)] {
		r.say("%s has failed: %s", node.Node, node.Reason)
	}
	for _, node := range survey.LeftOut[:min(len(survey.LeftOut), mostListed)] {
		r.say("%s is left out: %s", node.Node, node.Reason)
	}
	for _, problem := range survey.Problems {
		r.say("problem: %s", problem)
	}
	for _, notice := range survey.Notices {
		r.say("notice: %s", notice)
	}
	for _, notice := range survey.NICNotices(outline.Checks) {
		r.say("notice: %s", notice)
		r.warn(r.emit(ctx, "NICResourceDetection", notice))
	}
}

// emit puts an Event on the Workflow.
func (r *runner) emit(ctx context.Context, reason, message string) error {
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: r.run.Name + "." + text.Hash(r.run.UID, message)},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: workflowAPI, Kind: "Workflow", Namespace: r.home.Namespace, Name: r.run.Name, UID: types.UID(r.run.UID),
		},
		Type: corev1.EventTypeNormal, Reason: reason, Message: text.Line(message, 1024),
		Source: corev1.EventSource{Component: "seatrial"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	return kube.Create(ctx, func(ctx context.Context) (*corev1.Event, error) {
		return r.home.CoreV1().Events(r.home.Namespace).Create(ctx, event, metav1.CreateOptions{})
	})
}

package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
)

const (
	// nodeLabelPrefix is followed by the recipe's name.
	nodeLabelPrefix = "seatrial.dev/"
	parallelPatches = 16
	// flakyLabel is only a label's value: in the report, such a node has passed.
	flakyLabel results.Verdict = "flaky"
)

// labelPatch holds the UID so that the server refuses it for a node that has just been replaced.
type labelPatch struct {
	Metadata struct {
		UID    string            `json:"uid"`
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
}

// labelNodes puts its last verdict on each node that has one, if the recipe asks.
func (r *runner) labelNodes(ctx context.Context, header *results.Header, judged *report.Report) error {
	if !header.Outline.Results.LabelNodes || len(judged.Nodes) == 0 {
		return nil
	}
	if err := r.patchLabels(ctx, header, judged); err != nil {
		return fmt.Errorf("results.labelNodes: not every node was labelled: %w; the chart grants this right only with --set labelNodes=true", err)
	}
	return nil
}

func (r *runner) patchLabels(ctx context.Context, header *results.Header, judged *report.Report) error {
	cluster, nodes, err := r.targetNodes(ctx, header)
	if err != nil {
		return err
	}
	now, key, flaky := fleet.ByName(nodes), nodeLabelPrefix+header.Recipe, flakyNodes(judged)
	patches, ctx := errgroup.WithContext(ctx)
	patches.SetLimit(parallelPatches)
	for _, node := range judged.Nodes {
		live, value := now[node.Name], string(labelOf(node, flaky.Has(node.Name), header))
		if value == "" || live == nil || live.Labels[key] == value || (node.UID != "" && live.Identity != node.Identity) || ctx.Err() != nil {
			continue
		}
		var change labelPatch
		change.Metadata.UID, change.Metadata.Labels = live.UID, map[string]string{key: value}
		patch, err := json.Marshal(change)
		if err != nil {
			return err
		}
		patches.Go(func() error {
			err := kube.Do(ctx, func(ctx context.Context) error {
				_, err := cluster.Core.Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
				return err
			})
			if apierrors.IsNotFound(err) {
				return nil
			}
			return err
		})
	}
	cutShort := context.Cause(ctx)
	return cmp.Or(patches.Wait(), cutShort)
}

func flakyNodes(judged *report.Report) sets.Set[string] {
	flaky := sets.New[string]()
	for _, finding := range judged.Findings {
		if finding.Flaky {
			flaky.Insert(finding.Nodes...)
		}
	}
	return flaky
}

// labelOf is empty for a node whose label must stay as it is. A pass of only some checks proves too little to replace one.
func labelOf(node report.Node, flaky bool, header *results.Header) results.Verdict {
	verdict := node.Verdict
	if verdict == report.Slow && !header.Outline.Outliers.Fail {
		verdict = results.Passed
	}
	if verdict == results.Passed && flaky && header.Outline.FailOnFlaky {
		return flakyLabel
	}
	if !node.Tested() || (verdict == results.Passed && len(header.Parameters.Checks) > 0) {
		return ""
	}
	return verdict
}

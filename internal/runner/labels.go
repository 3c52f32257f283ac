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

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/results"
)

const (
	// nodeLabelPrefix is followed by the recipe's name.
	nodeLabelPrefix = "seatrial.dev/"
	parallelPatches = 16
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
	now, key := fleet.ByName(nodes), nodeLabelPrefix+header.Recipe
	patches, ctx := errgroup.WithContext(ctx)
	patches.SetLimit(parallelPatches)
	for _, node := range judged.Nodes {
		live, value := now[node.Name], node.Label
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
				_, err := cluster.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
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

package quarantine

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/kube"
)

var rights = []authorizationv1.ResourceAttributes{
	{Verb: "patch", Resource: "nodes"},
	{Verb: "patch", Resource: "nodes", Subresource: "status"},
	{Verb: "create", Resource: "events", Namespace: metav1.NamespaceDefault},
}

// Refusal says which rights the caller lacks to quarantine a node, and how to get them. It is nil if it has them all.
func Refusal(ctx context.Context, cluster *kube.Cluster) (refusal, err error) {
	var denied []string
	for _, right := range rights {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}}
		answer, err := kube.Call(ctx, func(ctx context.Context) (*authorizationv1.SelfSubjectAccessReview, error) {
			return cluster.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		})
		if err != nil {
			return nil, fmt.Errorf("asking whether this run may quarantine nodes: %w", err)
		}
		if !answer.Status.Allowed {
			denied = append(denied, strings.TrimSuffix(right.Verb+" "+right.Resource+"/"+right.Subresource, "/"))
		}
	}
	if denied != nil {
		refusal = fmt.Errorf("results.quarantine: this run may not %s; %s", strings.Join(denied, ", "), remedy)
	}
	return refusal, nil
}

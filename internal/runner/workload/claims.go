package workload

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/seatrial/seatrial/internal/plan"
)

var claimTemplates = schema.GroupVersionResource{Group: "resource.k8s.io", Version: "v1", Resource: "resourceclaimtemplates"}

// claimTemplate is written out here because this client-go has no type for resource.k8s.io/v1.
type claimTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Spec struct {
			Devices struct {
				Requests []deviceRequest `json:"requests"`
			} `json:"devices"`
		} `json:"spec"`
	} `json:"spec"`
}

type deviceRequest struct {
	Name    string       `json:"name"`
	Exactly exactDevices `json:"exactly"`
}

type exactDevices struct {
	DeviceClassName string `json:"deviceClassName"`
	Count           int    `json:"count"`
}

func (g *gang) claimTemplateName(claim plan.Claim) string { return g.name + "-" + claim.Name }

// attachClaims gives the check's container the devices that DRA supplies.
func (g *gang) attachClaims(pod *corev1.PodSpec, check *corev1.Container) {
	for _, claim := range g.Step.Workload.Claims {
		name := plan.ReservedName + claim.Name
		pod.ResourceClaims = append(pod.ResourceClaims, corev1.PodResourceClaim{Name: name, ResourceClaimTemplateName: new(g.claimTemplateName(claim))})
		check.Resources.Claims = append(check.Resources.Claims, corev1.ResourceClaim{Name: name})
	}
}

// createClaimTemplates makes what attachClaims refers to, with the labels and owner in meta.
func (g *gang) createClaimTemplates(ctx context.Context, meta metav1.ObjectMeta) error {
	for _, claim := range g.Step.Workload.Claims {
		template := &claimTemplate{TypeMeta: metav1.TypeMeta{APIVersion: claimTemplates.GroupVersion().String(), Kind: "ResourceClaimTemplate"}, ObjectMeta: meta}
		template.Name = g.claimTemplateName(claim)
		template.Spec.Spec.Devices.Requests = []deviceRequest{{Name: claim.Name, Exactly: exactDevices{claim.DeviceClass, claim.Count}}}
		err := g.createUntyped(ctx, claimTemplates, template)
		if apierrors.IsNotFound(err) {
			return fmt.Errorf("the cluster does not serve resource.k8s.io/v1; use Kubernetes 1.34 or later, or set %sClass: null: %w", claim.Name, err)
		}
		if err != nil {
			return fmt.Errorf("creating the claim template for %s: %w", claim.DeviceClass, err)
		}
	}
	return nil
}

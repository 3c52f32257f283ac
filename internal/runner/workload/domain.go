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

const domainClaim = plan.ReservedName + "channel"

// computeDomains is the resource of NVIDIA's DRA driver that joins a gang's nodes over NVLink.
var computeDomains = schema.GroupVersionResource{Group: "resource.nvidia.com", Version: "v1beta1", Resource: "computedomains"}

type computeDomain struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		NumNodes int `json:"numNodes"`
		Channel  struct {
			ResourceClaimTemplate struct {
				Name string `json:"name"`
			} `json:"resourceClaimTemplate"`
		} `json:"channel"`
	} `json:"spec"`
}

// attachComputeDomain claims a channel from the template that the driver makes for the gang's ComputeDomain.
func (g *gang) attachComputeDomain(spec *corev1.PodSpec, check *corev1.Container) {
	if g.Step.Workload.ComputeDomain == nil {
		return
	}
	spec.ResourceClaims = append(spec.ResourceClaims, corev1.PodResourceClaim{Name: domainClaim, ResourceClaimTemplateName: &g.name})
	check.Resources.Claims = append(check.Resources.Claims, corev1.ResourceClaim{Name: domainClaim})
}

func (g *gang) computeDomain() *computeDomain {
	domain := &computeDomain{TypeMeta: metav1.TypeMeta{APIVersion: computeDomains.GroupVersion().String(), Kind: "ComputeDomain"}}
	domain.Spec.Channel.ResourceClaimTemplate.Name = g.name
	// With 0, the DRA driver 25.3 calls the domain Ready at once, and never tells its daemons their peers.
	domain.Spec.NumNodes = g.size()
	return domain
}

func (g *gang) createComputeDomain(ctx context.Context, meta metav1.ObjectMeta) error {
	domain := g.computeDomain()
	domain.ObjectMeta = meta
	err := g.createUntyped(ctx, computeDomains, domain)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("the cluster has no ComputeDomain resource; install NVIDIA's DRA driver, or set computeDomain: null: %w", err)
	}
	if err != nil {
		return fmt.Errorf("creating the ComputeDomain: %w", err)
	}
	return nil
}

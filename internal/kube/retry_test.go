package kube

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestOnlyAQuotasConflictIsTriedAgain(t *testing.T) {
	modified := errors.New("the object has been modified")
	assert.True(t, transient(apierrors.NewConflict(corev1.Resource("resourcequotas"), "gke-resource-quotas", modified)))
	assert.False(t, transient(apierrors.NewConflict(corev1.Resource("configmaps"), "record", modified)))
}

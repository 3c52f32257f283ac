package doctor

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/generator/compile"
	"github.com/seatrial/seatrial/internal/test/fakeapi"
)

func TestDaemonSetsThatQuarantineWouldKeepAway(t *testing.T) {
	daemons := func(name, tolerated string) *appsv1.DaemonSet {
		set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "gpus", Name: name}}
		set.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Key: tolerated, Operator: corev1.TolerationOpExists}}
		return set
	}
	api := fakeapi.New(daemons("nvidia-driver-daemonset", "nvidia.com/gpu"), daemons("rdma-shared-dp-ds", ""), daemons("log-shipper", "nvidia.com/gpu"))
	patient := &Patient{Cluster: api.Cluster, Recipe: &compile.Result{}}
	assert.Empty(t, patient.quarantine(t.Context()))

	patient.Recipe.Outline.Results.Quarantine = true
	diagnoses := patient.quarantine(t.Context())
	require.Len(t, diagnoses, 1)
	assert.Equal(t, Warning, diagnoses[0].State)
	assert.Contains(t, diagnoses[0].Detail, "a pod of gpus/nvidia-driver-daemonset that is deleted")
	assert.Contains(t, patient.helmCommand(), "--set quarantine=true")
}

//go:build e2e

package e2e

import (
	"slices"
	"strconv"
	"testing"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/plan"
)

// An edit injects a fault that no recipe can express.
type edit func(testing.TB, *wfv1.WorkflowTemplate)

// inRole edits each pod template of a role.
func inRole(role plan.Role, change func(*wfv1.Template)) edit {
	return func(t testing.TB, workflow *wfv1.WorkflowTemplate) {
		t.Helper()
		found := false
		for i := range workflow.Spec.Templates {
			if template := &workflow.Spec.Templates[i]; template.Container != nil && hasRole(template.Container, role) {
				change(template)
				found = true
			}
		}
		require.True(t, found, "no template has the role %s", role)
	}
}

func hasRole(runner *corev1.Container, role plan.Role) bool {
	return slices.Contains(slices.Concat(runner.Command, runner.Args), string(role))
}

func workflowDeadline(seconds int64) edit {
	return func(_ testing.TB, workflow *wfv1.WorkflowTemplate) { workflow.Spec.ActiveDeadlineSeconds = &seconds }
}

// startLate holds a runner back while its pod's deadline runs, as a slow image pull would.
func startLate(seconds int) func(*wfv1.Template) {
	return func(template *wfv1.Template) {
		template.InitContainers = append(template.InitContainers, wfv1.UserContainer{Container: corev1.Container{
			Name: "late", Image: standinImage, Command: []string{"sh", "-c", "trap exit TERM; sleep " + strconv.Itoa(seconds) + " & wait"},
			SecurityContext: template.Container.SecurityContext,
		}})
	}
}

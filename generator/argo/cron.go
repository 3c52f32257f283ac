package argo

import (
	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seatrial/seatrial/internal/plan"
)

// Argo's own default keeps one failure, so a second bad night would remove the first one's steps.
const (
	keptFailures  int32 = 7
	keptSuccesses int32 = 3
)

// cronWorkflow refers to the template, so that the two never differ. A recipe's name is within the 52 characters that Argo allows here.
func cronWorkflow(template *wfv1.WorkflowTemplate, schedule *plan.Schedule) *wfv1.CronWorkflow {
	return &wfv1.CronWorkflow{
		TypeMeta:   metav1.TypeMeta{APIVersion: template.APIVersion, Kind: "CronWorkflow"},
		ObjectMeta: template.ObjectMeta,
		Spec: wfv1.CronWorkflowSpec{
			Schedules: []string{schedule.Cron},
			Timezone:  schedule.Timezone,
			// Replace would terminate the last run, which skips its teardown.
			ConcurrencyPolicy:          wfv1.ForbidConcurrent,
			StartingDeadlineSeconds:    new(int64(schedule.StartWithin)),
			FailedJobsHistoryLimit:     new(keptFailures),
			SuccessfulJobsHistoryLimit: new(keptSuccesses),
			WorkflowSpec:               wfv1.WorkflowSpec{WorkflowTemplateRef: &wfv1.WorkflowTemplateRef{Name: template.Name}},
		},
	}
}

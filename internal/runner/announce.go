package runner

import (
	"context"
	"fmt"
	"os"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/report/webhook"
	"github.com/seatrial/seatrial/internal/results"
)

// deliver announces a verdict, and puts a failure to do so into the report.
func (r *runner) deliver(ctx context.Context, run *results.Run, judged *report.Report) {
	err := r.announce(ctx, webhook.Summarize(judged))
	if err == nil {
		return
	}
	run.Ending.Undelivered = err.Error()
	judged.NoteDelivery()
	if !judged.Green() { // a green ending has yet to be stored
		r.warn(r.store.PutEnding(r.finishing, r.run, run.Ending))
	}
}

// announce posts to the recipe's webhook, if it has one.
func (r *runner) announce(ctx context.Context, summary webhook.Summary) error {
	secret := r.task.Outline.Results.WebhookSecret
	if secret == "" {
		return nil
	}
	receiver, err := webhook.ReceiverOf(os.DirFS(plan.WebhookDir))
	if err == nil {
		err = webhook.Post(ctx, receiver, summary)
	}
	if err != nil {
		return fmt.Errorf("results.webhookSecret %s: %w", secret, err)
	}
	return nil
}

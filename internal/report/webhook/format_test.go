package webhook

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/results"
)

func bodyOf(t *testing.T, f format, summary Summary) string {
	t.Helper()
	body, err := f.body(summary)
	require.NoError(t, err)
	return string(body)
}

func TestEachChatServiceGetsItsOwnBody(t *testing.T) {
	summary := Summary{Verdict: results.RunFailed, Text: "FAILED  run\n\ntray\n  a_b_c < 7 & ```\n\nDetails"}
	assert.JSONEq(t, `{"text": "*FAILED  run*\n\u0060\u0060\u0060\ntray\n  a_b_c &lt; 7 &amp; '''\n\nDetails\n\u0060\u0060\u0060"}`, bodyOf(t, slack, summary))
	assert.JSONEq(t, `{"text": "*FAILED  run*\n\u0060\u0060\u0060\ntray\n  a_b_c < 7 & '''\n\nDetails\n\u0060\u0060\u0060"}`, bodyOf(t, googleChat, summary))
	assert.JSONEq(t, `{"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": null, "content": {
		"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2", "msteams": {"width": "Full"}, "body": [
			{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "FAILED  run", "weight": "bolder", "color": "attention"}]},
			{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "tray"}]},
			{"type": "RichTextBlock", "spacing": "none", "inlines": [{"type": "TextRun", "text": "a_b_c < 7 & \u0060\u0060\u0060"}]},
			{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "Details"}]}
		]}}]}`, bodyOf(t, teams, summary))

	summary.Verdict = results.RunPassed
	assert.Contains(t, bodyOf(t, teams, summary), `"color":"good"`)
}

func TestARunThatWasNotJudgedIsOneLine(t *testing.T) {
	summary := Unjudged(results.ID{Name: "run", Recipe: "nightly"}, "seatrial", errors.New("no API"))
	assert.JSONEq(t, `{"text": "*`+summary.Text+`*"}`, bodyOf(t, slack, summary))
	assert.Len(t, cardOf(summary.Text, "", false).Attachments[0].Content.Body, 1)
}

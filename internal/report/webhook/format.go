package webhook

import (
	"encoding/json"
	"strings"

	"github.com/seatrial/seatrial/internal/results"
)

// format is the shape of the body.
type format string

const (
	plainJSON  format = "json"
	slack      format = "slack"
	teams      format = "teams"
	googleChat format = "google-chat"
)

var formats = []format{plainJSON, slack, teams, googleChat}

// textMessage has no other field, since Google Chat refuses any that it does not know.
type textMessage struct {
	Text string `json:"text"`
}

var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func (f format) body(summary Summary) ([]byte, error) {
	title, details, _ := strings.Cut(summary.Text, "\n")
	details = strings.Trim(details, "\n")
	switch f {
	case slack:
		return json.Marshal(textMessage{slackEscapes.Replace(markedUp(title, details))})
	case googleChat:
		return json.Marshal(textMessage{markedUp(title, details)})
	case teams:
		return json.Marshal(cardOf(title, details, summary.Verdict == results.RunPassed))
	default:
		return json.Marshal(summary)
	}
}

// markedUp is in the markup that Slack and Google Chat share. In a code block, the _ and * of a name or a command stay as they are.
func markedUp(title, details string) string {
	if details == "" {
		return "*" + title + "*"
	}
	return "*" + title + "*\n```\n" + strings.ReplaceAll(details, "`", "'") + "\n```"
}

// A message to Teams holds an Adaptive Card.
type (
	cardMessage struct {
		Type        string       `json:"type"`
		Attachments []attachment `json:"attachments"`
	}
	attachment struct {
		ContentType string  `json:"contentType"`
		ContentURL  *string `json:"contentUrl"` // which Teams wants to be null
		Content     card    `json:"content"`
	}
	card struct {
		Schema  string      `json:"$schema"`
		Type    string      `json:"type"`
		Version string      `json:"version"`
		Body    []paragraph `json:"body"`
		Teams   struct {
			Width string `json:"width"`
		} `json:"msteams"`
	}
	paragraph struct {
		Type    string    `json:"type"`
		Spacing string    `json:"spacing,omitempty"`
		Inlines []textRun `json:"inlines"`
	}
	textRun struct {
		Type   string `json:"type"`
		Text   string `json:"text"`
		Weight string `json:"weight,omitempty"`
		Color  string `json:"color,omitempty"`
	}
)

// cardOf makes each line a TextRun, since a TextBlock would read it as Markdown.
func cardOf(title, details string, green bool) cardMessage {
	content := card{Schema: "http://adaptivecards.io/schemas/adaptive-card.json", Type: "AdaptiveCard", Version: "1.2"}
	content.Teams.Width = "Full"
	add := func(spacing string, run textRun) {
		run.Type = "TextRun"
		content.Body = append(content.Body, paragraph{"RichTextBlock", spacing, []textRun{run}})
	}
	heading := textRun{Text: title, Weight: "bolder", Color: "attention"}
	if green {
		heading.Color = "good"
	}
	add("", heading)
	for block := range strings.SplitSeq(details, "\n\n") {
		spacing := ""
		for line := range strings.Lines(block) {
			add(spacing, textRun{Text: strings.TrimSpace(line)})
			spacing = "none"
		}
	}
	return cardMessage{"message", []attachment{{ContentType: "application/vnd.microsoft.card.adaptive", Content: content}}}
}

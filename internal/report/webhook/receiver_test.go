package webhook

import (
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// secret takes keys and their values in turn.
func secret(pairs ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for pair := range slices.Chunk(pairs, 2) {
		files[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return files
}

func receiver(t *testing.T, pairs ...string) Receiver {
	t.Helper()
	read, err := ReceiverOf(secret(pairs...))
	require.NoError(t, err)
	return read
}

// Nothing is sent to these.
func TestTheHostTellsTheFormat(t *testing.T) {
	for address, want := range map[string]format{
		"https://hooks.slack.com/services/T/B/x":                          slack,
		"https://hooks.slack.com/triggers/T/1/x":                          plainJSON,
		"https://chat.googleapis.com/v1/spaces/A/messages?key=k":          googleChat,
		"https://prod-1.westus.logic.azure.com:443/workflows/x":           teams,
		"https://A.B.environment.api.PowerPlatform.com/powerautomate/x":   teams,
		"https://site.webhook.office.com/webhookb2/x":                     teams,
		"https://chat.googleapis.com.example.com/hooks.slack.com/service": plainJSON,
	} {
		assert.Equal(t, want, receiver(t, "url", address).format, address)
		assert.Equal(t, plainJSON, receiver(t, "url", address, "format", "json").format, address)
	}
	assert.Equal(t, teams, receiver(t, "url", "http://relay.example.com", "format", "Teams\n").format)
}

func TestAMistakeInTheSecretIsNamedAndNotQuoted(t *testing.T) {
	const address = "https://chat.example.com" + token
	for _, test := range []struct {
		secret fstest.MapFS
		want   string
	}{
		{secret(), "the Secret does not exist, or has no key url"},
		{secret("url", token), "its key url does not hold an http or https URL"},
		{secret("url", address+"%zz"), "its key url does not hold an http or https URL"},
		{secret("url", address, "token", "Bearer s3cret"), `its key token must hold the token alone: one word, without "Bearer"`},
		{secret("url", address, "format", "s3cret"), "its key format must be one of json, slack, teams, google-chat"},
	} {
		_, err := ReceiverOf(test.secret)
		assert.EqualError(t, err, test.want)
	}
}

package webhook

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/text"
)

// Receiver is where a summary goes, and how.
type Receiver struct {
	address, token string
	format         format
}

// ReceiverOf reads the keys of a mounted Secret. Its error quotes none of them.
func ReceiverOf(secret fs.FS) (Receiver, error) {
	var keys struct{ url, token, format string }
	for name, into := range map[string]*string{"url": &keys.url, "token": &keys.token, "format": &keys.format} {
		value, err := fs.ReadFile(secret, name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Receiver{}, err
		}
		*into = strings.TrimSpace(string(value))
	}
	address, err := url.Parse(keys.url)
	receiver := Receiver{keys.url, keys.token, format(strings.ToLower(keys.format))}
	switch {
	case keys.url == "":
		return Receiver{}, errors.New("the Secret does not exist, or has no key url")
	case err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https"):
		return Receiver{}, errors.New("its key url does not hold an http or https URL")
	case strings.ContainsFunc(keys.token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return Receiver{}, errors.New(`its key token must hold the token alone: one word, without "Bearer"`)
	case receiver.format == "":
		receiver.format = formatAt(address)
	case !slices.Contains(formats, receiver.format):
		return Receiver{}, fmt.Errorf("its key format must be one of %s", strings.Join(text.Strings(formats...), ", "))
	}
	return receiver, nil
}

// formatAt knows the chat services by their hosts.
func formatAt(address *url.URL) format {
	under := func(domains ...string) bool {
		return slices.ContainsFunc(domains, func(domain string) bool {
			return strings.HasSuffix("."+strings.ToLower(address.Hostname()), "."+domain)
		})
	}
	switch {
	// Slack's other paths start workflows, which pick their variables from the JSON.
	case under("hooks.slack.com", "hooks.slack-gov.com") && strings.HasPrefix(address.Path, "/services/"):
		return slack
	case under("chat.googleapis.com"):
		return googleChat
	case under("api.powerplatform.com", "logic.azure.com", "webhook.office.com"):
		return teams
	}
	return plainJSON
}

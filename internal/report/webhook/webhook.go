// Package webhook posts a run's summary to a URL that is a secret.
package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seatrial/seatrial/internal/text"
)

// schedule bounds a delivery.
type schedule struct {
	tries       int
	each, pause time.Duration
}

// Post delivers a summary within about 35 seconds. Its error quotes no part of the URL or the token.
func Post(ctx context.Context, to Receiver, summary Summary) error {
	return schedule{tries: 3, each: 10 * time.Second, pause: 2 * time.Second}.post(ctx, to, summary)
}

func (s schedule) post(ctx context.Context, to Receiver, summary Summary) error {
	body, err := to.format.body(summary)
	if err != nil {
		return err
	}
	// Following a redirect would turn the POST into a GET, and a lost summary into a success.
	client := &http.Client{Timeout: s.each, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	tries, trouble := 0, ""
	// The poll's own error says only that the context ended, and trouble says more.
	_ = wait.PollUntilContextCancel(ctx, s.pause, true, func(ctx context.Context) (bool, error) {
		var again bool
		trouble, again = send(ctx, client, to, body)
		tries++
		return !again || tries == s.tries, nil
	})
	if trouble != "" {
		return fmt.Errorf("the webhook did not take the summary after %s: %s", text.Count(tries, "attempt"), trouble)
	}
	return nil
}

// send puts what went wrong into words of its own, since Go's errors and a server's answer may quote the URL.
func send(ctx context.Context, client *http.Client, to Receiver, body []byte) (trouble string, again bool) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.address, bytes.NewReader(body))
	if err != nil {
		return "its URL is not valid", false
	}
	request.Header.Set("Content-Type", "application/json")
	if to.token != "" {
		request.Header.Set("Authorization", "Bearer "+to.token)
	}
	response, err := client.Do(request)
	if err != nil {
		return troubleOf(err), true
	}
	defer response.Body.Close()
	code := response.StatusCode
	if code/100 == 2 {
		return "", false
	}
	again = code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout
	return fmt.Sprintf("it answered %d %s", code, http.StatusText(code)), again
}

func troubleOf(err error) string {
	if _, is := errors.AsType[*net.DNSError](err); is {
		return "its host name could not be looked up"
	}
	if _, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return "its certificate is not trusted"
	}
	if errno, is := errors.AsType[syscall.Errno](err); is {
		return errno.Error()
	}
	if failure, is := errors.AsType[net.Error](err); is && failure.Timeout() {
		return "it did not answer in time"
	}
	return "the connection failed"
}

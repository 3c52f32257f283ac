//go:build e2e

package e2e

import (
	"bufio"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	wfv1 "github.com/argoproj/argo-workflows/v3/pkg/apis/workflow/v1alpha1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
)

// A proxy stands before the lab's API server and passes on its clients' own credentials.
// To them, a cluster whose times are all shifted is the same as a clock of their own that is off.
type proxy struct {
	delay, shift time.Duration

	address  string
	mu       sync.Mutex
	requests strings.Builder
}

func (p *proxy) start(t *testing.T) {
	t.Helper()
	upstream, err := url.Parse(cluster.config.Host)
	require.NoError(t, err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(cluster.config))
	require.NoError(t, err)
	// Pods trust the lab's one certificate, which is valid for labAddress too.
	certificate, err := tls.LoadX509KeyPair(cluster.config.CAFile, filepath.Join(filepath.Dir(cluster.config.CAFile), "key.pem"))
	require.NoError(t, err)
	listener, err := net.Listen("tcp", labAddress+":0")
	require.NoError(t, err)

	server := &httptest.Server{
		Listener: listener,
		TLS:      &tls.Config{Certificates: []tls.Certificate{certificate}},
		Config: &http.Server{Handler: &httputil.ReverseProxy{
			Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(upstream); p.request(r.Out) },
			ModifyResponse: p.response,
			Transport:      transport,
			FlushInterval:  -1,
			ErrorLog:       log.New(io.Discard, "", 0),
		}},
	}
	server.StartTLS()
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	p.address = listener.Addr().String()
}

// intercept points a runner's in-cluster client at the proxy.
func (p *proxy) intercept(template *wfv1.Template) {
	host, port, _ := net.SplitHostPort(p.address)
	template.Container.Env = append(template.Container.Env,
		corev1.EnvVar{Name: "KUBERNETES_SERVICE_HOST", Value: host}, corev1.EnvVar{Name: "KUBERNETES_SERVICE_PORT", Value: port})
}

// seen has a line for each request so far, with its method and path.
func (p *proxy) seen() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.requests.String()
}

func (p *proxy) request(r *http.Request) {
	p.mu.Lock()
	p.requests.WriteString(r.Method + " " + r.URL.Path + "\n")
	p.mu.Unlock()
	time.Sleep(p.delay)
	// Times can be found only in plain text.
	r.Header.Del("Accept-Encoding")
	r.Header.Set("Accept", strings.ReplaceAll(r.Header.Get("Accept"), "vnd.kubernetes.protobuf", "json"))
	if query := r.URL.Query(); query.Has("sinceTime") {
		query.Set("sinceTime", shiftTimes(query.Get("sinceTime"), -p.shift))
		r.URL.RawQuery = query.Encode()
	}
}

func (p *proxy) response(r *http.Response) error {
	if date, err := http.ParseTime(r.Header.Get("Date")); err == nil {
		r.Header.Set("Date", date.Add(p.shift).Format(http.TimeFormat))
	}
	// These hold the times that the client itself wrote.
	if path := r.Request.URL.Path; strings.Contains(path, "/leases") || strings.Contains(path, "/configmaps") {
		return nil
	}
	body := r.Body
	shifted, writer := io.Pipe()
	r.Body = shifted
	go func() {
		defer body.Close()
		// Line by line, since watches and logs are streams.
		for lines := bufio.NewReader(body); ; {
			line, readErr := lines.ReadString('\n')
			if _, err := io.WriteString(writer, shiftTimes(line, p.shift)); err != nil || readErr != nil {
				writer.CloseWithError(readErr)
				return
			}
		}
	}()
	return nil
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)

// shiftTimes keeps the text's length, so Content-Length stays true.
func shiftTimes(text string, by time.Duration) string {
	const layout = "2006-01-02T15:04:05"
	return timestamp.ReplaceAllStringFunc(text, func(old string) string {
		parsed, err := time.Parse(layout, old)
		if err != nil {
			return old
		}
		return parsed.Add(by).Format(layout)
	})
}

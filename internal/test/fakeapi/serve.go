package fakeapi

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Serve lets a command read the cluster's Nodes and ConfigMaps, and returns a kubeconfig's path. As an API server does, it speaks
// HTTP/2 over TLS, pages its lists, prefers protobuf and compresses. It keeps its answers, so a change to the cluster needs a new one.
func (s *Server) Serve(t testing.TB) string {
	t.Helper()
	f := &front{Server: s, lists: map[string]runtime.Object{}, answers: map[string]answer{}}
	routes := http.NewServeMux()
	routes.Handle("GET /apis/batch/v1", f.handler(func(*http.Request) (runtime.Object, error) { return &metav1.APIResourceList{}, nil }))
	routes.Handle("GET /api/v1/nodes", f.handler(func(r *http.Request) (runtime.Object, error) { return page(f, r, s.CoreV1().Nodes().List) }))
	routes.Handle("GET /api/v1/namespaces/{namespace}/configmaps", f.handler(func(r *http.Request) (runtime.Object, error) {
		return page(f, r, s.CoreV1().ConfigMaps(r.PathValue("namespace")).List)
	}))
	routes.Handle("GET /api/v1/namespaces/{namespace}/configmaps/{name}", f.handler(func(r *http.Request) (runtime.Object, error) {
		return s.CoreV1().ConfigMaps(r.PathValue("namespace")).Get(r.Context(), r.PathValue("name"), metav1.GetOptions{})
	}))
	server := httptest.NewUnstartedServer(routes)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)

	path, authority := filepath.Join(t.TempDir(), "kubeconfig"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	require.NoError(t, clientcmd.WriteToFile(api.Config{
		Clusters: map[string]*api.Cluster{"fake": {Server: server.URL, CertificateAuthorityData: authority}},
		Contexts: map[string]*api.Context{"fake": {Cluster: "fake", Namespace: Namespace}}, CurrentContext: "fake",
	}, path))
	return path
}

type front struct {
	*Server
	mutex   sync.Mutex
	lists   map[string]runtime.Object
	answers map[string]answer
}

type answer struct {
	code      int
	mediaType string
	zipped    []byte
}

func (f *front) handler(read func(*http.Request) (runtime.Object, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		key := r.URL.String() + r.Header.Get("Accept")
		f.mutex.Lock()
		kept, known := f.answers[key]
		if !known {
			object, err := read(r)
			kept = answerOf(object, err, r.Header.Get("Accept"))
			f.answers[key] = kept
		}
		f.mutex.Unlock()
		w.Header().Set("Content-Type", kept.mediaType)
		w.Header().Set("Content-Encoding", "gzip")
		w.WriteHeader(kept.code)
		_, _ = w.Write(kept.zipped)
	}
}

func page[L runtime.Object](f *front, r *http.Request, list func(context.Context, metav1.ListOptions) (L, error)) (runtime.Object, error) {
	query := r.URL.Query()
	key := r.URL.Path + query.Get("labelSelector")
	if f.lists[key] == nil {
		whole, err := list(r.Context(), metav1.ListOptions{LabelSelector: query.Get("labelSelector")})
		if err != nil {
			return nil, err
		}
		f.lists[key] = whole
	}
	items, _ := meta.ExtractList(f.lists[key])
	first, _ := strconv.Atoi(query.Get("continue"))
	rest := metav1.ListMeta{}
	if items = items[first:]; query.Has("limit") {
		if limit, _ := strconv.Atoi(query.Get("limit")); limit < len(items) {
			items, rest.Continue = items[:limit], strconv.Itoa(first+limit)
		}
	}
	if strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadataList") {
		partial := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadataList"}, ListMeta: rest}
		for _, item := range items {
			partial.Items = append(partial.Items, *meta.AsPartialObjectMetadata(item.(metav1.Object)))
		}
		return partial, nil
	}
	kinds, _, _ := scheme.Scheme.ObjectKinds(f.lists[key])
	part, _ := scheme.Scheme.New(kinds[0])
	part.(metav1.ListInterface).SetContinue(rest.Continue)
	return part, meta.SetList(part, items)
}

func answerOf(object runtime.Object, err error, accept string) answer {
	result := answer{code: http.StatusOK, mediaType: runtime.ContentTypeJSON}
	if err != nil {
		refusal := apierrors.NewBadRequest(err.Error())
		errors.As(err, &refusal)
		object, result.code = &refusal.ErrStatus, int(refusal.ErrStatus.Code)
	}
	var out bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	kinds, _, _ := scheme.Scheme.ObjectKinds(object)
	if len(kinds) > 0 && strings.HasPrefix(accept, runtime.ContentTypeProtobuf) {
		object.GetObjectKind().SetGroupVersionKind(kinds[0])
		format, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), runtime.ContentTypeProtobuf)
		result.mediaType, err = format.MediaType, format.Serializer.Encode(object, zipper)
	} else {
		err = json.NewEncoder(zipper).Encode(object)
	}
	if err = errors.Join(err, zipper.Close()); err != nil {
		panic(err)
	}
	result.zipped = out.Bytes()
	return result
}

// Package store keeps a run's results and bounded logs in ConfigMaps that outlive its Workflow.
package store

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	core "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/seatrial/seatrial/internal/kube"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// kind says what a ConfigMap holds.
type kind string

const (
	kindHeader  kind = "header"
	kindSurvey  kind = "survey"
	kindLane    kind = "lane"
	kindAttempt kind = "attempt"
	kindCapture kind = "capture"
	kindEnding  kind = "ending"
	kindLoss    kind = "loss"
	kindLogs    kind = "logs"
	kindDigest  kind = "digest"
	// A recipe has at most one of each of these.
	kindBaseline  kind = "baseline"
	kindSightings kind = "sightings"
	// kindTrays belongs to no recipe. kindRecorded marks a run that the trays' records have taken in.
	kindTrays    kind = "trays"
	kindRecorded kind = "recorded"
)

const (
	labelKind   = "seatrial.dev/record"
	labelFormat = "seatrial.dev/format"
	labelLane   = "seatrial.dev/lane" // a digest: a lane's name need not be a label value
	labelPassed = "seatrial.dev/passed"
	// labelBaseline on any record of a run keeps the run from being pruned.
	labelBaseline   = "seatrial.dev/baseline"
	annotationBytes = "seatrial.dev/bytes"
	recordKey       = "record.json.gz"
	// objectOverhead is about what a ConfigMap's metadata takes in etcd.
	objectOverhead = 1 << 10
	pageSize       = 25
)

// Store is the runs of one namespace.
type Store struct{ cluster *kube.Cluster }

// New opens the store of the cluster's namespace.
func New(cluster *kube.Cluster) *Store { return &Store{cluster} }

func (s *Store) configMaps() core.ConfigMapInterface {
	return s.cluster.CoreV1().ConfigMaps(s.cluster.Namespace)
}

// objectName takes a run's UID for the owner, or a recipe's name for what belongs to no run.
func objectName(owner string, what kind, key ...string) string {
	return fmt.Sprintf("seatrial-%s-%s", what, text.Hash(append([]string{owner}, key...)...)+text.Hash(owner))
}

func newObject(run results.ID, what kind, name, key string, data []byte) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name: name,
			Labels: map[string]string{
				plan.LabelRecipe: run.Recipe, plan.LabelRun: run.Name, plan.LabelRunUID: run.UID,
				labelKind: string(what), labelFormat: strconv.Itoa(results.Version),
			},
			Annotations: map[string]string{annotationBytes: strconv.Itoa(len(data) + objectOverhead)},
		},
		BinaryData: map[string][]byte{key: data},
	}
}

// put creates or replaces. Each object has one writer at a time, so no resource version is needed.
func (s *Store) put(ctx context.Context, object *corev1.ConfigMap) error {
	err := kube.Do(ctx, func(ctx context.Context) error {
		_, err := s.configMaps().Create(ctx, object, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			_, err = s.configMaps().Update(ctx, object, metav1.UpdateOptions{})
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("storing the %s: %w", object.Labels[labelKind], err)
	}
	return nil
}

func (s *Store) get(ctx context.Context, name string) (*corev1.ConfigMap, error) {
	return kube.Call(ctx, func(ctx context.Context) (*corev1.ConfigMap, error) {
		return s.configMaps().Get(ctx, name, metav1.GetOptions{})
	})
}

func (s *Store) create(ctx context.Context, object *corev1.ConfigMap) error {
	return kube.Do(ctx, func(ctx context.Context) error {
		_, err := s.configMaps().Create(ctx, object, metav1.CreateOptions{})
		return err
	})
}

// newRecord makes the object of a record. The key tells apart those of a kind that a run has several of.
func newRecord[T any](run results.ID, what kind, record T, key ...string) *corev1.ConfigMap {
	return newObject(run, what, objectName(run.UID, what, key...), recordKey, encode(record))
}

// getRecord returns nil for a record that does not exist.
func getRecord[T any](ctx context.Context, s *Store, owner string, what kind, key ...string) (*T, error) {
	object, err := s.get(ctx, objectName(owner, what, key...))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the run's %s: %w", what, err)
	}
	return decode[T](object)
}

func (s *Store) each(ctx context.Context, selector string, visit func(*corev1.ConfigMap) error) error {
	if err := kube.Each(ctx, metav1.ListOptions{LabelSelector: selector}, pageSize, s.configMaps().List, visit); err != nil {
		return fmt.Errorf("reading stored results: %w", err)
	}
	return nil
}

func encode[T any](record T) []byte {
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	if err := json.NewEncoder(zipper).Encode(record); err != nil {
		panic(fmt.Sprintf("a %T is plain data and always encodes: %v", record, err))
	}
	_ = zipper.Close() // a bytes.Buffer cannot fail
	return out.Bytes()
}

func decode[T any](object *corev1.ConfigMap) (*T, error) { return decodeKey[T](object, recordKey) }

func decodeKey[T any](object *corev1.ConfigMap, key string) (*T, error) {
	unzipped, err := open(object, key)
	if err != nil {
		return nil, err
	}
	record := new(T)
	if err := json.NewDecoder(unzipped).Decode(record); err != nil {
		return nil, damaged(object, err)
	}
	return record, nil
}

func open(object *corev1.ConfigMap, key string) (*gzip.Reader, error) {
	if format, _ := strconv.Atoi(object.Labels[labelFormat]); format < 1 || format > results.Version {
		return nil, fmt.Errorf("ConfigMap %s has format %q, and this release reads up to format %d; use a newer seatrial", object.Name, object.Labels[labelFormat], results.Version)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(object.BinaryData[key]))
	if err != nil {
		return nil, damaged(object, err)
	}
	return unzipped, nil
}

func damaged(object *corev1.ConfigMap, err error) error {
	return fmt.Errorf("ConfigMap %s is damaged: %w", object.Name, err)
}

package kube

import (
	"context"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAListGoesOnAfterAnOutageAndReadsOnlyOnePageAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int32
		outage := 5
		list := func(_ context.Context, options metav1.ListOptions) (*corev1.NodeList, error) {
			if options.Continue == "3" && outage > 0 {
				outage--
				return nil, syscall.ECONNREFUSED
			}
			page := &corev1.NodeList{Items: make([]corev1.Node, options.Limit)}
			if next := int(asked.Add(1)); next < 10 {
				page.Continue = strconv.Itoa(next)
			}
			return page, nil
		}
		seen := 0
		require.NoError(t, Each(t.Context(), metav1.ListOptions{}, 7, list, func(*corev1.Node) error {
			synctest.Wait()
			require.LessOrEqual(t, int(asked.Load()), seen/7+2)
			seen++
			return nil
		}))
		require.Equal(t, 70, seen)
	})
}

func TestACallWithNoContextIsLeftBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := Within(ctx, func() (struct{}, error) { return <-t.Context().Done(), nil })
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

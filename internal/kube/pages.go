package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
)

// Each visits the objects of a list. It holds at most two pages of the given size, and asks for each as Call does.
func Each[L, T runtime.Object](ctx context.Context, options metav1.ListOptions, size int64,
	list func(context.Context, metav1.ListOptions) (L, error), visit func(T) error,
) error {
	pages := pager.ListPager{PageSize: size, PageFn: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return Call(ctx, func(ctx context.Context) (L, error) { return list(ctx, options) })
	}}
	return pages.EachListItem(ctx, options, func(object runtime.Object) error { return visit(object.(T)) })
}

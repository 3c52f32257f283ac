package kube

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// Pages lists size objects at a time, so that neither side holds a large list whole.
func Pages[L metav1.ListInterface](ctx context.Context, options metav1.ListOptions, size int64,
	list func(context.Context, metav1.ListOptions) (L, error), visit func(L) error,
) error {
	options.Limit = size
	for {
		page, err := Call(ctx, func(ctx context.Context) (L, error) { return list(ctx, options) })
		if err != nil {
			return err
		}
		if err := visit(page); err != nil {
			return err
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return nil
		}
	}
}

// MetadataLister lists the objects under an API path without their content.
func MetadataLister(client rest.Interface, path string) func(context.Context, metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
	return func(ctx context.Context, options metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
		body, err := client.Get().AbsPath(path).VersionedParams(&options, parameters()).
			SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1").DoRaw(ctx)
		if err != nil {
			return nil, err
		}
		page := &metav1.PartialObjectMetadataList{}
		return page, json.Unmarshal(body, page)
	}
}

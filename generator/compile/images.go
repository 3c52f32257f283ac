package compile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/version"
)

// Image is one that a run pulls.
type Image struct {
	Source string `json:"source"`
	// Mirror is where imageRegistry expects it, if that is elsewhere.
	Mirror string `json:"mirror,omitempty"`
}

func (c *compiler) runnerImage() string {
	return c.pull(cmp.Or(c.options.RunnerImage, c.spec.RunnerImage, "seatrial-runner:"+version.Version))
}

// pull returns the name by which a run pulls an image: under imageRegistry, in place of its own registry.
func (c *compiler) pull(image string) string {
	registry := strings.TrimSuffix(cmp.Or(c.options.ImageRegistry, c.spec.ImageRegistry), "/")
	if registry == "" || strings.HasPrefix(image, registry+"/") {
		c.images[image] = cmp.Or(c.images[image], image)
		return image
	}
	moved := registry + "/" + withoutRegistry(image)
	if other := c.images[moved]; other != "" && other != image && other != moved {
		c.messages.Errorf(c.specNode.At("imageRegistry"), "%s and %s would both become %s; name one of them by its own place in the mirror", other, image, moved)
	}
	c.images[moved] = image
	return moved
}

// withoutRegistry leaves the rest as it was written, where a parser would turn busybox into library/busybox.
func withoutRegistry(image string) string {
	if host, rest, found := strings.Cut(image, "/"); found && (strings.ContainsAny(host, ".:") || host == "localhost") {
		return rest
	}
	return image
}

// moveImages leaves a skipped check alone, so that nobody mirrors an image that is never pulled.
func (c *compiler) moveImages(steps []step) {
	for i := range steps {
		if steps[i].Skip != "" {
			continue
		}
		workload := &steps[i].Workload
		workload.Image = c.pull(workload.Image)
		for j := range workload.InitContainers {
			workload.InitContainers[j].Image = c.pull(workload.InitContainers[j].Image)
		}
		for _, volume := range workload.Volumes {
			if volume.Image != nil {
				volume.Image.Reference = c.pull(volume.Image.Reference)
			}
		}
	}
}

func (c *compiler) imageList() []Image {
	var images []Image
	for pulled, source := range c.images {
		if pulled == source {
			pulled = ""
		}
		images = append(images, Image{Source: source, Mirror: pulled})
	}
	slices.SortFunc(images, func(a, b Image) int { return strings.Compare(a.Source, b.Source) })
	return images
}

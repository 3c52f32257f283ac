package results

import "slices"

// Images says which image a gang's pods ran. A tag may have moved between two nodes' pulls.
type Images []Image

// Image is the imageID in a container's status, which holds the digest.
type Image struct {
	ID string `json:"id"`
	// Nodes is empty if every pod had it.
	Nodes []string `json:"nodes,omitempty"`
}

// On is the image that ran on a node, if that is known.
func (images Images) On(node string) string {
	for _, image := range images {
		if image.Nodes == nil || slices.Contains(image.Nodes, node) {
			return image.ID
		}
	}
	return ""
}

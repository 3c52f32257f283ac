package compile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestImageNames(t *testing.T) {
	for image, repository := range map[string]string{
		"x":                            "x",
		"nvidia/cuda:13.0":             "nvidia/cuda:13.0",
		"docker.io/library/busybox":    "library/busybox",
		"localhost/a__b":               "a__b",
		"[fd00::1]:5000/gpu/tests:v1":  "gpu/tests:v1",
		"Mirror.example.com:5000/a--b": "a--b",
	} {
		for _, digest := range []string{"", "@sha256:" + strings.Repeat("a", 64), "@sha512:" + strings.Repeat("0", 128)} {
			assert.Empty(t, imageReference.problem(image+digest))
			assert.Equal(t, repository+digest, withoutRegistry(image+digest))
		}
	}
	for _, image := range []string{"", "Busybox", "a//b", "a:", "-a", "a b", "a:{{x}}", "https://example.com/a", "a@sha256:abc"} {
		assert.NotEmpty(t, imageReference.problem(image), image)
	}
}

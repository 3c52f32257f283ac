package compile

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/yamltree"
)

var urlPattern = regexp.MustCompile(`\b[a-z][a-z0-9+]*://[^\s"'<>|;()\\` + "`" + `]+`)

// outsideURLs finds the addresses in the steps' settings that lead out of the cluster, less any password.
func outsideURLs(steps []step) []string {
	found := map[string]bool{}
	for _, s := range steps {
		if s.Skip != "" {
			continue
		}
		s.at.Without("labels", "annotations").Walk(func(n *yamltree.Node) {
			for _, text := range urlPattern.FindAllString(n.Text, -1) {
				if address, err := url.Parse(strings.TrimRight(text, ".,")); err == nil && isOutside(address) {
					address.User = nil
					found[address.String()] = true
				}
			}
		})
	}
	return slices.Sorted(maps.Keys(found))
}

func isOutside(address *url.URL) bool {
	host := address.Hostname()
	if address.Scheme == "s3" || address.Scheme == "gs" {
		return true
	}
	return strings.Contains(host, ".") && !strings.HasPrefix(host, "127.") && !strings.HasSuffix(host, ".svc") && !strings.HasSuffix(host, ".cluster.local")
}

package compile

import (
	"slices"

	"github.com/seatrial/seatrial/catalog/loader"
	"github.com/seatrial/seatrial/internal/text"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/fragment"
)

// extendLibrary adds the recipe's own checks and fragments, and reports whether they are sound.
func (c *compiler) extendLibrary() bool {
	own := &yamltree.Node{Origin: c.specNode.Origin, Kind: yamltree.Map}
	if len(c.spec.Catalog) > 0 {
		own = own.With("checks", c.specNode.Get("catalog"))
	}
	if len(c.spec.Fragments) > 0 {
		own = own.With("fragments", c.specNode.Get("fragments"))
	}
	before := c.messages.Count()
	c.library = c.library.WithSite([]*yamltree.Node{own}, &c.messages)
	for _, fragment := range c.library.Fragments {
		c.fragments = append(c.fragments, FragmentUse{Name: fragment.Name})
	}
	return c.messages.Count() == before
}

// fragmentsFor returns the settings of the fragments that match a check, and notes why each did or did not.
func (c *compiler) fragmentsFor(check string, entry loader.Entry, subject fragment.Subject) []*yamltree.Node {
	var layers []*yamltree.Node
	for i, fragment := range c.library.Fragments {
		subject := subject
		if entry.Replaces && !fragment.At.Layer.Site {
			subject.Check = "the site's own " + entry.Name // a built-in fragment that names it means the built-in check
		}
		match, use := fragment.Match(subject, &c.messages), &c.fragments[i]
		same := slices.IndexFunc(use.Decisions, func(d Decision) bool { return d.Matched == match.Holds && d.Why == match.Why })
		if same < 0 {
			same, use.Decisions = len(use.Decisions), append(use.Decisions, Decision{Matched: match.Holds, Why: match.Why})
		}
		use.Decisions[same].Checks = append(use.Decisions[same].Checks, check)
		if match.Holds {
			layers = append(layers, fragment.Settings)
			if fragment.Notice != "" {
				c.messages.Noticef(c.specNode.At("platform"), "%s: %s", fragment.Name, text.Line(fragment.Notice, 1000))
			}
		}
	}
	return layers
}

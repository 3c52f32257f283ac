package compile

import (
	"fmt"

	"github.com/seatrial/seatrial/generator/convert"
	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/internal/yamltree"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// Options beat what a recipe says. The zero value changes nothing.
type Options struct {
	Platform      string
	GPU           string
	Namespace     string
	RunnerImage   string
	ImageRegistry string
	// Nodes is the cluster to detect from, or nil. It yields to the recipe.
	Nodes []fleet.Node
	// Catalog holds the site's own checks and fragments.
	Catalog []Source
	// Headroom replaces plan.DefaultHeadroom.
	Headroom plan.Headroom
	// Conversion applies to the files of CRE and AICR.
	Conversion convert.Options
}

// Validate checks the options by themselves.
func (o Options) Validate() error {
	if err := o.override(new(recipe.Platform), new(gpus.Type)); err != nil {
		return err
	}
	if problem := dnsLabel.problem(o.Namespace); o.Namespace != "" && problem != "" {
		return fmt.Errorf("namespace: %s", problem)
	}
	if problem := imageReference.problem(o.RunnerImage); o.RunnerImage != "" && problem != "" {
		return fmt.Errorf("runner image: %s", problem)
	}
	if problem := registryPrefix.problem(o.ImageRegistry); o.ImageRegistry != "" && problem != "" {
		return fmt.Errorf("image registry: %s", problem)
	}
	if account := o.Conversion.ValidatorServiceAccount; account != "" && !objectName.accepts(account) {
		return fmt.Errorf("validator service account: %s", objectName.problem(account))
	}
	return nil
}

func (o Options) override(platform *recipe.Platform, gpu *gpus.Type) error {
	if o.Platform != "" {
		if err := platform.DecodeScalar(o.Platform); err != nil {
			return err
		}
	}
	if o.GPU != "" {
		return gpu.DecodeScalar(o.GPU)
	}
	return nil
}

func (o Options) convert(document *yamltree.Node, messages *yamltree.Messages) *convert.Recipe {
	flags := convert.Flags{Platform: o.Platform, GPU: o.GPU, Namespace: o.Namespace, RunnerImage: o.RunnerImage, ImageRegistry: o.ImageRegistry}
	return convert.Document(document, o.Conversion, flags, messages)
}

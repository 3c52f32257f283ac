package witness

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// Ask runs nvidia-smi, and puts its own words into the error if it fails. One that was stopped, or hung, has no output.
func (smi SMI) Ask(ctx context.Context, args ...string) (string, error) {
	out, err := smi(ctx, args...)
	switch {
	case err == nil:
		return string(out), nil
	case ctx.Err() != nil || errors.As(err, new(cause.Cause)):
		return "", err
	}
	for line := range strings.Lines(string(out)) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "<") && !strings.HasPrefix(line, "GPU ") && !strings.HasPrefix(line, "Link ") && line != "None" {
			return string(out), fmt.Errorf("%s (nvidia-smi: %w)", evidence.Clip(line, evidence.MaxSentenceBytes), err)
		}
	}
	return string(out), fmt.Errorf("nvidia-smi failed: %w", err)
}

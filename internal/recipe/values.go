package recipe

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/seatrial/seatrial/internal/plan"
	"github.com/seatrial/seatrial/internal/text"
	"github.com/seatrial/seatrial/internal/yamltree"
)

// Duration is a positive time, rounded up to seconds. Zero means unset.
type Duration plan.Seconds

// DecodeScalar reads 90s, 15m or 1h30m.
func (d *Duration) DecodeScalar(text string) error {
	parsed, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	number, notNumber := strconv.ParseFloat(text, 64)
	switch {
	case notNumber == nil && number > 0:
		return fmt.Errorf("%s has no unit; write %ss for seconds or %sm for minutes", text, text, text)
	case err != nil && notNumber != nil:
		return fmt.Errorf("%.60q is not a duration; write it like 90s, 15m or 1h30m (h is the largest unit)", text)
	case parsed <= 0:
		return fmt.Errorf("a duration must be above zero, not %s", text)
	}
	*d = Duration(plan.SecondsOf(parsed))
	return nil
}

// Or returns the duration, or a default if it is unset.
func (d Duration) Or(fallback plan.Seconds) plan.Seconds { return cmp.Or(plan.Seconds(d), fallback) }

// Percent is a share above 0 and at most 100. Zero means unset.
type Percent float64

// DecodeScalar insists on the sign, since a bare 1 could mean 1% or all.
func (p *Percent) DecodeScalar(text string) error {
	digits, hasSign := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if inRange := share > 0 && share <= 100; err != nil || !hasSign || !inRange {
		return fmt.Errorf("expected a share above 0%% and at most 100%%, with its %% sign, found %.60q", text)
	}
	*p = Percent(share)
	return nil
}

// EnvValue is a variable's text, or where Kubernetes finds it.
type EnvValue struct {
	// The variable's text.
	Value string `json:"value"`
	// Where Kubernetes finds the text.
	ValueFrom *corev1.EnvVarSource `json:"valueFrom"`
}

// DecodeShorthand reads NAME: text.
func (e *EnvValue) DecodeShorthand(text string) error {
	e.Value = text
	return nil
}

// ComputeDomain is true, false, or a mapping of options that implies true.
type ComputeDomain struct {
	// Has no effect: `numNodes` is always the number of nodes in the Job.
	WaitForAll bool `json:"waitForAll"`
	Off        bool `json:"-"`
}

// DecodeShorthand reads true or false.
func (c *ComputeDomain) DecodeShorthand(text string) error {
	c.Off = strings.EqualFold(text, "false")
	if !c.Off && !strings.EqualFold(text, "true") {
		return fmt.Errorf("expected true, false or {waitForAll: true}, found %.60q", text)
	}
	return nil
}

// Word is a type that takes one of a few words, in any case.
type Word interface{ Choices() []string }

// The types that are a Word.
type (
	// Platform is where a cluster runs.
	Platform string
	// Fabric is the network between nodes, beside NVLink. Empty means the platform's usual one.
	Fabric string
	// Scope is a plan.Scope.
	Scope plan.Scope
	// Launcher is a plan.Launcher.
	Launcher plan.Launcher
	// Contract is a plan.Contract.
	Contract plan.Contract
	// Outcome is a verdict that can be retried.
	Outcome string
	// PullPolicy is a corev1.PullPolicy.
	PullPolicy corev1.PullPolicy
	// Better is a plan.Better.
	Better plan.Better
	// Witness says whether a check's nodes are watched. Empty means true.
	Witness string
)

// The values of witness.
const (
	WitnessOn       Witness = "true"
	WitnessOff      Witness = "false"
	WitnessRequired Witness = "required"
)

// OnPrem is the platform of a cluster that belongs to no cloud.
const OnPrem Platform = "onprem"

// The outcomes that retryOn may list.
const (
	OutcomeError  Outcome = "error"
	OutcomeFailed Outcome = "failed"
)

// Platforms lists the platforms that a recipe may name.
func Platforms() []string {
	return []string{string(OnPrem), "akamai", "aws", "azure", "forge", "gcp", "mistral", "nscale", "oci", "togetherai"}
}

// Choices lists the platforms.
func (Platform) Choices() []string { return Platforms() }

// DecodeScalar accepts one of Choices.
func (p *Platform) DecodeScalar(text string) error {
	return yamltree.Choose(p, "platform", text, p.Choices())
}

// Choices lists the fabrics.
func (Fabric) Choices() []string { return []string{"efa", "ib", "roce", "tcpxo"} }

// DecodeScalar accepts one of Choices.
func (f *Fabric) DecodeScalar(text string) error {
	return yamltree.Choose(f, "fabric", text, f.Choices())
}

// Choices lists the scopes.
func (Scope) Choices() []string {
	return text.Strings(plan.ScopeOnce, plan.ScopeNode, plan.ScopeRack, plan.ScopeFleet)
}

// DecodeScalar accepts one of Choices.
func (s *Scope) DecodeScalar(text string) error {
	return yamltree.Choose(s, "scope", text, s.Choices())
}

// Choices lists the launchers.
func (Launcher) Choices() []string {
	return text.Strings(plan.LauncherExec, plan.LauncherMPI, plan.LauncherTorch)
}

// DecodeScalar accepts one of Choices.
func (l *Launcher) DecodeScalar(text string) error {
	return yamltree.Choose(l, "launcher", text, l.Choices())
}

// Choices lists the contracts.
func (Contract) Choices() []string { return text.Strings(plan.ContractAICR) }

// DecodeScalar accepts one of Choices.
func (c *Contract) DecodeScalar(text string) error {
	return yamltree.Choose(c, "contract", text, c.Choices())
}

// Choices lists the outcomes.
func (Outcome) Choices() []string { return text.Strings(OutcomeError, OutcomeFailed) }

// DecodeScalar accepts one of Choices.
func (o *Outcome) DecodeScalar(text string) error {
	return yamltree.Choose(o, "verdict", text, o.Choices())
}

// Choices lists the pull policies.
func (PullPolicy) Choices() []string {
	return text.Strings(corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
}

// DecodeScalar accepts one of Choices.
func (p *PullPolicy) DecodeScalar(text string) error {
	return yamltree.Choose(p, "pull policy", text, p.Choices())
}

// Choices lists the directions.
func (Better) Choices() []string { return text.Strings(plan.Higher, plan.Lower) }

// DecodeScalar accepts one of Choices.
func (b *Better) DecodeScalar(text string) error {
	return yamltree.Choose(b, "direction", text, b.Choices())
}

// Choices lists the values of witness.
func (Witness) Choices() []string { return text.Strings(WitnessOn, WitnessOff, WitnessRequired) }

// DecodeScalar accepts one of Choices.
func (w *Witness) DecodeScalar(text string) error {
	return yamltree.Choose(w, "value", text, w.Choices())
}

package docs

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"
)

// The templates are read as text, since rendering them needs helm and drops what is switched off.
var (
	blockOpens  = regexp.MustCompile(`^\s*\{\{-? *(?:if|range|with|define) (.*?) *-?\}\}$`)
	blockEnds   = regexp.MustCompile(`^\s*\{\{-? *end *-?\}\}$`)
	placeholder = regexp.MustCompile(`\{\{.*\}\}`)
	binding     = regexp.MustCompile(`(?m)^kind: (\w*)RoleBinding\n(?s:.*?)^roleRef:\n(?s:.*?)^  name: (.*)\n(?s:.*?)^subjects:\n((?: .*\n)+)`)
	subjectName = regexp.MustCompile(`(?m)^    name: (.*)`)
)

// chartRule is one rule of a role, with what stands around it in its template.
type chartRule struct {
	role, reason, text string
	values             []string // those that turn it on
}

func TestPermissionsPage(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(root, "charts/seatrial/templates/*.yaml"))
	require.NoError(t, err)
	accounts := map[string][][]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		rules := rulesOf(string(data))
		require.Len(t, rules, strings.Count(string(data), "verbs:"), "%s has rules in a layout that this test cannot read", path)
		for _, rule := range rules {
			assert.NotEmpty(t, rule.reason, "%s needs a comment above this rule, to give its reason:\n%s", path, rule.text)
			bound := false
			for _, found := range binding.FindAllStringSubmatch(string(data), -1) {
				if found[2] != rule.role {
					continue
				}
				for _, account := range subjectName.FindAllStringSubmatch(found[3], -1) {
					bound, accounts[account[1]] = true, append(accounts[account[1]], ruleRow(t, rule, found[1] == "Cluster"))
				}
			}
			assert.True(t, bound, "%s binds the role %s to no account", path, rule.role)
		}
	}
	require.NotEmpty(t, accounts)
	for _, account := range slices.Sorted(maps.Keys(accounts)) {
		rows := accounts[account]
		// What is always granted comes first, and of that what stays within the namespace.
		slices.SortStableFunc(rows, func(a, b []string) int { return cmp.Or(cmp.Compare(a[3], b[3]), cmp.Compare(b[2], a[2])) })
		keep(t, "docs/reference/clusters.md", account, table(slices.Insert(rows, 0, []string{"Resources", "Verbs", "Scope", "Only with", "Why"})))
	}
}

func rulesOf(template string) []chartRule {
	var rules []chartRule
	var role string
	var values, comment []string
	inRules := false
	for line := range strings.SplitSeq(template, "\n") {
		if opened := blockOpens.FindStringSubmatch(line); opened != nil {
			values = append(values, strings.NewReplacer(".Values.", "", "(", "", ")", "").Replace(opened[1]))
			continue
		}
		if blockEnds.MatchString(line) {
			values = values[:len(values)-1]
			continue
		}
		if text, isComment := strings.CutPrefix(strings.TrimSpace(line), "# "); isComment {
			comment = append(comment, text)
			continue
		}
		switch {
		case !strings.HasPrefix(line, " "):
			inRules = line == "rules:"
		case inRules && strings.HasPrefix(line, "  - "):
			rules = append(rules, chartRule{role, strings.Join(comment, " "), "    " + line[4:], slices.Clone(values)})
		case inRules:
			rules[len(rules)-1].text += "\n" + line
		case strings.HasPrefix(line, "  name: "):
			role = strings.TrimPrefix(line, "  name: ")
		}
		comment = nil
	}
	return rules
}

func ruleRow(t *testing.T, rule chartRule, clusterWide bool) []string {
	var policy rbacv1.PolicyRule
	require.NoError(t, yaml.UnmarshalStrict([]byte(placeholder.ReplaceAllString(rule.text, "[]")), &policy))
	resources := cmp.Or(ticked(slices.Concat(policy.Resources, policy.NonResourceURLs)...), "those that you list")
	if groups := ticked(policy.APIGroups...); groups != "" {
		resources += " of " + groups
	}
	if policy.ResourceNames != nil {
		resources += " named " + ticked(policy.ResourceNames...)
	}
	reach := "namespace"
	if clusterWide {
		reach = "cluster"
	}
	return []string{resources, strings.Join(policy.Verbs, ", "), reach, ticked(rule.values...), rule.reason}
}

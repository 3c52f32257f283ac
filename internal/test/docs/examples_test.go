package docs

import (
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/yuin/goldmark/ast"
)

func TestExamples(t *testing.T) {
	for _, p := range allPages(t) {
		t.Run(p.name, func(t *testing.T) { assert.NoError(t, newScratch(t).tryExamples(p)) })
	}
}

func TestWrongExamplesAreCaught(t *testing.T) {
	block := func(language, text string) string { return "```" + language + "\n" + text + "\n```\n" }
	for markdown, want := range map[string]string{
		block("yaml", "- use: nccl-allreduce"):                            `unknown check "nccl-allreduce"`,
		block("yaml", "expect: [busBandwidthGBs > 1]"):                    "busBandwidthGBs",
		block("yaml", "spec: {outliers: {leeway: 5%}}"):                   "leeway",
		block("yaml", "fragments: [{name: a, when: {gpu: gb3000}}]"):      "gb3000",
		block("yaml", "probe: {extraRules: 7}"):                           "as the chart's values",
		block("yaml", "apiVersion: seatrial.dev/v1\nkind: Recipe"):        "metadata",
		block("sh", "seatrial plan recipe.yaml --nope"):                   "exited with 2",
		block("sh", "seatrial report @latest --format pdf | less"):        "exited with 2",
		block("sh", "seatrial generate absent.yaml | kubectl apply -f -"): "exited with 1",
		block("sh", "source <(seatrial completion csh)"):                  "exited with 2",
		block("sh", "seatrial catalog  # exits 1"):                        "exited with 0",
		block("sh", "go run ./cmd/seatrial generat"):                      "exited with 2",
		block("sh", "seatrail catalog"):                                   "seatrail is no program",
		block("sh", "make tset"):                                          "no target tset",
		block("console", "$ seatrial version\nseatrial version 0.0.0"):    "printed",
		block("console", "$ seatrial catalog\n...\nno such line\n..."):    "printed",
		block("console", "$ seatrial history racks\nRUN  VERDICT"):        "printed",
		block("console", "$ kubectl get pods\nNAME"):                      "printed",
		block("go", "func {"):                                             "expected",
		block("text", "seatrial catalog"):                                 "holds a command",
		block("", "anything"):                                             "cannot tell",
		"    seatrial catalog\n":                                          "cannot tell",
		"See `seatrial plan --nope`.":                                     "no flag --nope",
		"See `seatrial explain`.":                                         "no command explain",
		"| a |\n|---|\n| `make e2e tset RUN=x` |":                         "no target tset",
	} {
		t.Run(want, func(t *testing.T) {
			assert.ErrorContains(t, newScratch(t).tryExamples(parsePage("x.md", []byte(markdown))), want)
		})
	}
}

var (
	unchecked    = regexp.MustCompile(`^<!-- unchecked: \S.* -->`)
	holdsCommand = regexp.MustCompile(`(?m)^(\$|seatrial|make) `)
)

// tryExamples goes through a page from the top, since a command may use what an earlier block made.
func (s *scratch) tryExamples(p page) error {
	var mistakes []error
	for _, node := range nodesOf[ast.Node](p.tree) {
		switch node := node.(type) {
		case *ast.CodeSpan:
			mistakes = append(mistakes, p.mistake(node, s.checkMention(p.words(node))))
		case *ast.CodeBlock:
			mistakes = append(mistakes, p.mistake(node, s.tryBlock("", "")))
		case *ast.FencedCodeBlock:
			if before, ok := node.PreviousSibling().(*ast.HTMLBlock); !ok || !unchecked.Match(before.Lines().Value(p.source)) {
				mistakes = append(mistakes, p.mistake(node, s.tryBlock(string(node.Language(p.source)), string(node.Lines().Value(p.source)))))
			}
		}
	}
	return errors.Join(mistakes...)
}

func (s *scratch) tryBlock(language, text string) error {
	switch language {
	case "yaml", "json":
		return s.tryYAML(text)
	case "sh":
		_, err := s.tryScript(text, false)
		return err
	case "console":
		return s.trySession(text)
	case "go":
		if !strings.HasPrefix(text, "package ") {
			text = "package example\n" + text
		}
		_, err := parser.ParseFile(token.NewFileSet(), "", text, 0)
		return err
	case "text":
		if holdsCommand.MatchString(text) {
			return errors.New("this text holds a command; mark it sh or console, so that it is run")
		}
		return nil
	}
	return fmt.Errorf("cannot tell how to test a block of language %q; see the comment of package docs", language)
}

// trySession runs each "$ " line, and compares what it printed with the lines below it.
func (s *scratch) trySession(text string) error {
	steps := strings.Split("\n"+text, "\n$ ")
	if steps[0] != "" {
		return errors.New(`a console block must start with "$ "`)
	}
	for _, step := range steps[1:] {
		line, shown, _ := strings.Cut(strings.ReplaceAll(step, "\\\n", ""), "\n")
		shown = strings.TrimSpace(shown)
		printed, err := s.tryScript(line, shown != "")
		if err != nil {
			return err
		}
		pattern := regexp.MustCompile(`(?m)^\\\.\\\.\\\.\n`).ReplaceAllString(regexp.QuoteMeta(shown+"\n"), `(?:.*\n)*`)
		matches := func(text string) bool {
			return regexp.MustCompile(`\A` + pattern + `\z`).MatchString(strings.TrimSpace(text) + "\n")
		}
		// A page may leave out the notices of a command that succeeds.
		if all := printed.stderr + printed.stdout; shown != "" && !matches(all) && (printed.code != 0 || !matches(printed.stdout)) {
			return fmt.Errorf("%s printed:\n%s", line, all)
		}
	}
	return nil
}

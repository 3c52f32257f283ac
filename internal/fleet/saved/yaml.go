package saved

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	// apimachinery's decoder would read the label 1.10 as 1.1, and drop the first of two lists that cat has joined.
	"gopkg.in/yaml.v3"
)

func readYAML(input io.Reader, found *collection) (line int, err error) {
	text, err := io.ReadAll(io.LimitReader(input, MaxYAMLBytes+1))
	if len(text) > MaxYAMLBytes {
		err = fmt.Errorf("the file is larger than the limit of %d MiB for YAML", MaxYAMLBytes>>20)
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); err == nil; {
		var document yaml.Node
		if err = decoder.Decode(&document); errors.Is(err, io.EOF) {
			return 0, nil
		} else if err != nil {
			return explainYAML(err, 0)
		}
		line, err = addYAML(document.Content[0], found)
	}
	return line, err
}

func addYAML(root *yaml.Node, found *collection) (line int, err error) {
	var document struct {
		Object     object `yaml:",inline"`
		APIVersion string `yaml:"apiVersion"`
		Items      []yaml.Node
	}
	if root.Kind == yaml.SequenceNode {
		err = root.Decode(&document.Items)
	} else {
		err = root.Decode(&document)
	}
	switch {
	case err != nil:
		return explainYAML(err, root.Line)
	case root.ShortTag() == "!!null":
		return 0, nil
	case document.APIVersion != "" && document.Object.Kind == "" && document.Items != nil:
		return root.Line, errors.New("this list is cut short: kubectl writes its kind after its items")
	}
	for _, written := range document.Items {
		var item object
		if err := written.Decode(&item); err != nil {
			return explainYAML(err, written.Line)
		}
		if err := found.add(&item); err != nil {
			return written.Line, err
		}
	}
	return root.Line, found.addDocument(&document.Object, document.Items != nil)
}

// yamlError leaves out the Go type that a value did not fit.
var yamlError = regexp.MustCompile(`(?m)^yaml: (?:unmarshal errors:\s+)?(?:line (\d+): )?(.*?)(?: into .*)?$|$`)

func explainYAML(err error, near int) (int, error) {
	match := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	return cmp.Or(line, near), errors.New("not a node list in JSON or YAML: " + match[2])
}

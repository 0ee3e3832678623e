package scenario

import (
	"bytes"
	"encoding/json"

	"go.yaml.in/yaml/v3"
)

// YAML returns the scenario as a file that Read takes, with one line to a step and the comment at the top.
func (s *Scenario) YAML(comment string) ([]byte, error) {
	// By way of JSON, the keys keep their names and their order.
	data, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	root := document.Content[0]
	unquote(root)
	root.Style, root.HeadComment = 0, comment
	steps := root.Content[len(root.Content)-1]
	steps.Style = 0
	for _, step := range steps.Content {
		step.Style = 0
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = encoder.Encode(&document)
	return out.Bytes(), err
}

// unquote leaves it to the encoder to quote the strings that need it.
func unquote(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode {
		node.Style = 0
	}
	for _, child := range node.Content {
		unquote(child)
	}
}

package object

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/util/jsonpath"
)

// The limits keep the cost of a path near the size of the object.
const (
	longestPath     = 500
	mostExpressions = 8
)

// Path is a JSONPath as in kubectl. It may have text around its expressions, as in "https://{.status.host}".
type Path struct {
	template string
	// sections are the top-level fields that its expressions start from. An entry is empty where that can be any.
	sections []string
}

// ParsePath also takes ".status.url" and "status.url", as kubectl wait does.
func ParsePath(text string) (Path, error) {
	if len(text) > longestPath {
		return Path{}, fmt.Errorf("it is longer than %d characters", longestPath)
	}
	path := Path{template: text}
	if !strings.ContainsAny(text, "{}") {
		path.template = "{." + strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(text), "$"), ".") + "}"
	}
	parser, err := jsonpath.Parse("", path.template)
	if err != nil {
		return Path{}, err
	}
	for _, node := range parser.Root.Nodes {
		expression, isExpression := node.(*jsonpath.ListNode)
		if !isExpression {
			continue
		}
		err = checkExpression(expression, true)
		if err != nil {
			return Path{}, err
		}
		path.sections = append(path.sections, sectionOf(expression))
	}
	if len(path.sections) == 0 || len(path.sections) > mostExpressions {
		return Path{}, fmt.Errorf("it must have from 1 to %d expressions in braces", mostExpressions)
	}
	return path, nil
}

// checkExpression refuses what multiplies matches: each further ".." or union would multiply the work.
func checkExpression(expression *jsonpath.ListNode, maySearch bool) error {
	for _, node := range expression.Nodes {
		switch node := node.(type) {
		case *jsonpath.IdentifierNode:
			return fmt.Errorf(`it has the word %q; a field starts with a dot, text needs quotes, and "range" is not supported`,
				node.Name)
		case *jsonpath.UnionNode:
			return errors.New("it has a union, which gives several values")
		case *jsonpath.RecursiveNode:
			if !maySearch {
				return errors.New(`it may have ".." only once, and not in a filter`)
			}
			maySearch = false
		case *jsonpath.FilterNode:
			if !slices.Contains([]string{"exists", "==", "!=", "<", "<=", ">", ">="}, node.Operator) {
				return fmt.Errorf("its filter has the unknown operator %q", node.Operator)
			}
			err := cmp.Or(checkExpression(node.Left, false), checkExpression(node.Right, false))
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func sectionOf(expression *jsonpath.ListNode) string {
	if len(expression.Nodes) == 0 {
		return ""
	}
	if field, ok := expression.Nodes[0].(*jsonpath.FieldNode); ok {
		return field.Value
	}
	return ""
}

func (p Path) String() string { return p.template }

// mayReadStatus is false for a path that only looks at what the user wrote, such as the spec.
func (p Path) mayReadStatus() bool {
	return slices.Contains(p.sections, "status") || slices.Contains(p.sections, "")
}

// match is what a path finds in an object.
type match struct {
	// text is as kubectl prints it. It is empty if one of the expressions finds nothing, or nothing but an empty value.
	text string
	// count is the most values that one expression has found.
	count int
	// isStructured is true if a value is a map or a list.
	isStructured bool
}

// in evaluates the path. The library's errors are about the data, such as an index beyond a list that may yet grow.
func (p Path) in(content map[string]any) match {
	evaluator := jsonpath.New("").AllowMissingKeys(true)
	// ParsePath has parsed the same text.
	_ = evaluator.Parse(p.template)
	parts, err := evaluator.FindResults(content)
	if err != nil {
		return match{}
	}
	var found match
	var texts []string
	for _, values := range parts {
		found.count = max(found.count, len(values))
		var text string
		for i := 0; i < len(values) && text == ""; i++ {
			var isStructured bool
			text, isStructured = printed(values[i].Interface())
			found.isStructured = found.isStructured || isStructured
		}
		texts = append(texts, text)
	}
	if !slices.Contains(texts, "") {
		found.text = strings.Join(texts, "")
	}
	return found
}

// printed returns "" for null, and for an empty map or list.
func printed(value any) (_ string, isStructured bool) {
	switch value.(type) {
	case nil:
		return "", false
	case map[string]any, []any:
		// The value came from JSON.
		data, _ := json.Marshal(value)
		if len(data) == len("{}") {
			return "", true
		}
		return string(data), true
	}
	return fmt.Sprint(value), false
}

package approval

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff-pipeline/handoff/internal/match"
)

const maskStart = "[masked"

var (
	comparison = regexp.MustCompile(`^\s*(>=|<=|!=|==|>|<|=)\s*(.*?)\s*$`)
	number     = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d{1,3})?$`)
)

// signs gives the results of [big.Rat.Cmp] for which an operator holds.
var signs = map[string][]int{">": {1}, ">=": {0, 1}, "<": {-1}, "<=": {-1, 0}, "=": {0}, "==": {0}, "!=": {-1, 1}}

// IsComparison reports whether a condition begins like a comparison, such as "> 1000".
func IsComparison(condition string) bool { return comparison.MatchString(condition) }

// CheckCondition returns what is wrong with the condition on an argument.
func CheckCondition(condition string) error {
	if m := comparison.FindStringSubmatch(condition); m != nil && !number.MatchString(m[2]) {
		return errors.New(`a comparison needs a plain number, with no unit, comma or space in it, as in "> 1000.50"`)
	}
	if strings.TrimSpace(condition) == "" {
		return errors.New(`give a pattern such as "prod-*", or a comparison in quotes such as "> 1000"`)
	}
	return nil
}

// lookUp returns the value at a dotted path, in which a number picks an item of a
// list. It is nil if there is none.
func lookUp(value json.RawMessage, path string) json.RawMessage {
	for name := range strings.SplitSeq(path, ".") {
		var (
			object map[string]json.RawMessage
			list   []json.RawMessage
		)
		if json.Unmarshal(value, &object) == nil {
			value = object[name]
		} else if i, err := strconv.Atoi(name); err == nil && json.Unmarshal(value, &list) == nil && 0 <= i && i < len(list) {
			value = list[i]
		} else {
			return nil
		}
	}
	return value
}

// judgeable reports whether a value is there to see, and of a type that the
// condition can be held to.
func judgeable(value json.RawMessage, condition string) bool {
	if IsComparison(condition) || number.MatchString(condition) && !bytes.HasPrefix(value, []byte(`"`)) {
		return number.Match(value)
	}
	scalar := len(value) > 0 && value[0] != '{' && value[0] != '[' && string(value) != "null"
	return scalar && !bytes.Contains(value, []byte(maskStart))
}

// satisfies holds a value to a condition. One that cannot be judged satisfies it,
// so that no card escapes a rule by hiding its amount.
func satisfies(value json.RawMessage, condition string) bool {
	if !judgeable(value, condition) {
		return true
	}
	operator, bound := "=", condition
	if m := comparison.FindStringSubmatch(condition); m != nil {
		operator, bound = m[1], m[2]
	}
	if number.Match(value) && number.MatchString(bound) {
		a, _ := new(big.Rat).SetString(string(value))
		b, _ := new(big.Rat).SetString(bound)
		return slices.Contains(signs[operator], a.Cmp(b))
	}
	text := string(value)
	_ = json.Unmarshal(value, &text) // A number or a boolean stays as it is written.
	return match.Glob(condition, strings.TrimSpace(text))
}

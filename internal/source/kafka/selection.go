package kafka

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/option"
)

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// selection is the topics and partitions that a reader wants.
type selection struct {
	names      []string
	pattern    *regexp.Regexp
	partitions map[string][]int32 // nil for all
}

func given(options option.Checked, name string) bool {
	_, secret := options.Secrets[name]
	return secret || options.Values[name] != ""
}

func checkSelection(options option.Checked) error {
	chosen := slices.DeleteFunc(slices.Clone(topicOptions), func(s option.Spec) bool { return !given(options, s.Name) })
	if len(chosen) != 1 {
		return fault.Userf("give exactly one of the options %s, %s and %s", optSubscribe, optPattern, optAssign)
	}
	if _, secret := options.Secrets[chosen[0].Name]; secret {
		return nil
	}
	_, err := parseSelection(options.Values)
	return err
}

func parseSelection(values option.Values) (s selection, _ error) {
	switch {
	case values[optPattern] != "":
		if _, err := regexp.Compile(values[optPattern]); err != nil {
			return s, fault.Userf("option %s: %w", optPattern, err)
		}
		whole, err := regexp.Compile("^(?:" + values[optPattern] + ")$")
		return selection{pattern: whole}, fault.As(fault.User, err)
	case values[optAssign] != "":
		if err := json.Unmarshal([]byte(values[optAssign]), &s.partitions); err != nil || len(s.partitions) == 0 {
			return s, fault.Userf(`option %s is %q but must look like {"orders": [0, 2]}`, optAssign, values[optAssign])
		}
		s.names = slices.Collect(maps.Keys(s.partitions))
	default:
		for name := range strings.SplitSeq(values[optSubscribe], ",") {
			s.names = append(s.names, strings.TrimSpace(name))
		}
	}
	slices.Sort(s.names)
	s.names = slices.Compact(s.names)
	for _, name := range s.names {
		if !topicName.MatchString(name) {
			return s, fault.Userf("%q is no topic name, which has only letters, digits, '.', '_' and '-'; for a pattern use %s", name, optPattern)
		}
		if s.partitions != nil && len(s.partitions[name]) == 0 {
			return s, fault.Userf("option %s names no partition of %s", optAssign, name)
		}
	}
	return s, nil
}

func (s selection) wantsTopic(name string) bool {
	if s.pattern != nil {
		return s.pattern.MatchString(name) && !slices.Contains(brokersOwnTopics, name)
	}
	return slices.Contains(s.names, name)
}

var brokersOwnTopics = []string{"__consumer_offsets", "__transaction_state", "__share_group_state"}

func (s selection) wants(id partitionID) bool {
	return s.wantsTopic(id.topic) && (s.partitions == nil || slices.Contains(s.partitions[id.topic], id.number))
}

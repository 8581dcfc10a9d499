package kafkaconfig

import (
	"regexp"

	"sluice/internal/fault"
)

var (
	jaasModule  = regexp.MustCompile(`^\s*[\w.]*\b(?:Plain|Scram)LoginModule\s+required\b`)
	jaasSetting = regexp.MustCompile(`(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))`)
	jaasEscape  = regexp.MustCompile(`\\(.)`)
)

// parseJAAS reads the credentials out of a Java login configuration. Its error
// does not repeat the text, which holds a password.
func parseJAAS(text string) (username, password string, _ error) {
	settings := map[string]string{}
	for _, match := range jaasSetting.FindAllStringSubmatch(text, -1) {
		settings[match[1]] = jaasEscape.ReplaceAllString(match[2]+match[3]+match[4], "$1")
	}
	if !jaasModule.MatchString(text) || settings["username"] == "" || settings["password"] == "" {
		return "", "", fault.Userf(`option %s must name PlainLoginModule or ScramLoginModule, followed by: required username="..." password="...";`, jaas)
	}
	return settings["username"], settings["password"], nil
}

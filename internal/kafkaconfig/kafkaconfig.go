// Package kafkaconfig turns the options with which a user reaches a Kafka
// cluster into librdkafka's settings, for the source and the sink alike.
//
// Only the options declared here get through, because librdkafka has others
// that read the worker's files, load native code or run a shell.
package kafkaconfig

import (
	"cmp"
	"errors"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"sluice/internal/fault"
	"sluice/internal/option"
)

// The options that other packages fill in.
const (
	Servers  = "bootstrapServers"
	Username = "kafka.sasl.username"
	Password = "kafka.sasl.password"
)

const (
	protocol  = "kafka.security.protocol"
	mechanism = "kafka.sasl.mechanism"
	jaas      = "kafka.sasl.jaas.config"
	hostCheck = "kafka.ssl.endpoint.identification.algorithm"
	keyPEM    = "kafka.ssl.key.pem"
	clientPEM = "kafka.ssl.certificate.pem"
)

// Authority is the option that names whom to trust for TLS.
var Authority = option.Spec{Name: "kafka.ssl.ca.pem", Aliases: []string{"kafka.ssl.truststore.certificates"},
	Doc: "Certificates to trust, as PEM text, in place of the system's."}

var mechanisms = []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}

// Options declares how to reach and sign in to a cluster.
var Options = []option.Spec{
	{Name: Servers, Aliases: []string{"kafka.bootstrap.servers"}, Required: true, Doc: "Brokers as `host:port`, separated by commas."},
	{Name: protocol, Choices: []string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"},
		Doc: "If not set: `SASL_SSL` with a user name, `SSL` with a certificate, else `PLAINTEXT`."},
	{Name: mechanism, Aliases: []string{"kafka.sasl.mechanisms"}, Choices: mechanisms, Doc: "`PLAIN` if not set."},
	{Name: Username, Doc: "The user name or API key."},
	{Name: Password, Doc: "The password or API secret."},
	{Name: jaas, Doc: "User name and password in Java's form: `...PlainLoginModule required username=\"u\" password=\"p\";`."},
	Authority,
	{Name: clientPEM, Aliases: []string{"kafka.ssl.keystore.certificate.chain"}, Doc: "The client's certificate, as PEM text."},
	{Name: keyPEM, Aliases: []string{"kafka.ssl.keystore.key"}, Doc: "The client's private key, as PEM text."},
	{Name: "kafka.ssl.key.password", Doc: "The password of that key."},
	{Name: hostCheck, Choices: []string{"https", "none"}, Doc: "`none` accepts a trusted certificate that names another host."},
	{Name: "kafka.client.id", Doc: "The name in the brokers' logs and quotas; `sluice` if not set."},
}

// Check refuses combinations of Options that cannot work, without reading secrets.
func Check(options option.Checked) error {
	values := maps.Clone(options.Values)
	for name := range options.Secrets {
		values[name] = "secret"
	}
	if text := options.Values[jaas]; text != "" {
		if _, _, err := parseJAAS(text); err != nil {
			return err
		}
	}
	if _, unknown := options.Secrets[protocol]; unknown {
		delete(values, protocol)
	}
	return checkCombination(values)
}

// Addresses lists as host:port the brokers that the options spell out, reading
// them as librdkafka does. It leaves out those that come from a secret.
func Addresses(options option.Checked) (addresses []string) {
	for broker := range strings.FieldsFuncSeq(options.Values[Servers], func(r rune) bool { return r == ',' || r == ' ' }) {
		if _, address, hasProtocol := strings.Cut(broker, "://"); hasProtocol {
			broker, _, _ = strings.Cut(address, "/")
		}
		if _, _, err := net.SplitHostPort(broker); err != nil {
			broker = net.JoinHostPort(strings.Trim(broker, "[]"), "9092")
		}
		addresses = append(addresses, strings.ToLower(broker))
	}
	return addresses
}

func checkCombination(values option.Values) error {
	has := func(name string) bool { return values[name] != "" }
	switch chosen := securityProtocol(values); {
	case !has(Servers):
		return fault.Userf("option %s is empty: give at least one broker as host:port", Servers)
	case has(jaas) && (has(Username) || has(Password)):
		return fault.Userf("give either %s, or %s and %s", jaas, Username, Password)
	case has(Username) != has(Password):
		return fault.Userf("options %s and %s go together", Username, Password)
	case has(clientPEM) != has(keyPEM):
		return fault.Userf("options %s and %s go together", clientPEM, keyPEM)
	case signsIn(values) && !strings.HasPrefix(chosen, "SASL_"):
		return fault.Userf("%s is %s, which sends no user name: use SASL_SSL", protocol, chosen)
	case !signsIn(values) && (strings.HasPrefix(chosen, "SASL_") || has(mechanism)):
		return fault.Userf("SASL needs the options %s and %s, or %s", Username, Password, jaas)
	case hasCertificate(values) && !strings.HasSuffix(chosen, "SSL"):
		return fault.Userf("%s is %s, which uses no certificate: use SSL or SASL_SSL", protocol, chosen)
	}
	return nil
}

func signsIn(values option.Values) bool { return values[Username] != "" || values[jaas] != "" }

func hasCertificate(values option.Values) bool {
	return values[Authority.Name] != "" || values[clientPEM] != ""
}

// securityProtocol never sends a password unencrypted unless told to.
func securityProtocol(values option.Values) string {
	switch {
	case values[protocol] != "":
		return strings.ToUpper(values[protocol])
	case signsIn(values):
		return "SASL_SSL"
	case hasCertificate(values):
		return "SSL"
	}
	return "PLAINTEXT"
}

// Client returns the settings that a consumer or producer starts from. Secrets
// must have been read into values. Values that are not among Options are ignored.
func Client(values option.Values) (kafka.ConfigMap, error) {
	if err := checkCombination(values); err != nil {
		return nil, err
	}
	config := kafka.ConfigMap{
		"client.id":            "sluice",
		"log_level":            0, // the same errors come as events
		"socket.nagle.disable": true,
		"enable.metrics.push":  false,
		// Event Hubs and cloud load balancers silently cut connections after four idle minutes.
		"socket.keepalive.enable":            true,
		"topic.metadata.refresh.interval.ms": 60_000,
	}
	for _, spec := range Options {
		if name, passed := strings.CutPrefix(spec.Name, "kafka."); passed && spec.Name != jaas && values[spec.Name] != "" {
			config[name] = values[spec.Name]
		}
	}
	config["bootstrap.servers"], config["security.protocol"] = values[Servers], securityProtocol(values)
	if !signsIn(values) {
		return config, nil
	}
	return config, addSASL(config, values)
}

func addSASL(config kafka.ConfigMap, values option.Values) (err error) {
	chosen := cmp.Or(strings.ToUpper(values[mechanism]), mechanisms[0])
	if !slices.Contains(mechanisms, chosen) { // a secret's value has passed no check yet
		return fault.Userf("option %s must be one of %s", mechanism, strings.Join(mechanisms, ", "))
	}
	config["sasl.mechanism"] = chosen
	if values[jaas] != "" {
		config["sasl.username"], config["sasl.password"], err = parseJAAS(values[jaas])
	}
	return err
}

// Classify marks as the user's the client errors that no retry can cure: bad
// settings, refused credentials, missing rights and untrusted certificates.
func Classify(err error) error {
	failure, ok := errors.AsType[kafka.Error](err)
	if !ok {
		return err
	}
	lasting := false
	switch failure.Code() {
	case kafka.ErrInvalidArg, kafka.ErrSaslAuthenticationFailed, kafka.ErrUnsupportedSaslMechanism,
		kafka.ErrTopicAuthorizationFailed, kafka.ErrClusterAuthorizationFailed, kafka.ErrTopicException:
		lasting = true
	case kafka.ErrAuthentication:
		// A connection that breaks while signing in has this code too.
		lasting = !strings.Contains(failure.Error(), "Local: ")
	case kafka.ErrSsl:
		lasting = strings.Contains(failure.Error(), "certificate")
	}
	if lasting {
		return fault.As(fault.User, err)
	}
	return err
}

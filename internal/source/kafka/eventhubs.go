package kafka

import (
	"cmp"
	"context"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"sluice/internal/fault"
	"sluice/internal/kafkaconfig"
	"sluice/internal/netaddr"
	"sluice/internal/option"
	"sluice/internal/source"
)

const (
	optConnection = "connection"
	optHub        = "name"
	eventHubsPort = "9093"
)

var hubOptions = []option.Spec{
	{Name: optConnection, Required: true, Doc: "The connection string of a shared access policy with the Listen right."},
	{Name: optHub, Doc: "The event hub, unless the connection string has an `EntityPath`."},
}

// EventHubsKind is read_eventhubs.
var EventHubsKind = source.Kind{
	Name:    "read_eventhubs",
	Options: slices.Concat(hubOptions, readOptions, []option.Spec{kafkaconfig.Authority}),
	Check: func(options option.Checked, streaming bool) error {
		_, secretConnection := options.Secrets[optConnection]
		if _, secretHub := options.Secrets[optHub]; !secretConnection && !secretHub {
			if _, err := asKafkaOptions(options.Values); err != nil {
				return err
			}
		}
		return checkRange(options, streaming)
	},
	Addresses: func(options option.Checked) []string {
		if _, address := parseConnection(options.Values[optConnection]); address != "" {
			return []string{address}
		}
		return nil
	},
	Describe: describe,
	OpenStream: func(ctx context.Context, env source.Env, options option.Values, from source.Start) (source.Stream, error) {
		options, err := asKafkaOptions(options)
		if err != nil {
			return nil, err
		}
		return openStream(ctx, env, options, from)
	},
	OpenBatch: func(ctx context.Context, env source.Env, options option.Values) (source.Batch, error) {
		options, err := asKafkaOptions(options)
		if err != nil {
			return nil, err
		}
		return openBatch(ctx, env, options)
	},
}

// asKafkaOptions spells read_eventhubs' options as read_kafka's. Its errors do
// not repeat the connection string, which holds a key.
func asKafkaOptions(hub option.Values) (option.Values, error) {
	connection := strings.TrimSpace(hub[optConnection])
	fields, address := parseConnection(connection)
	entity := fields["entitypath"]
	name := cmp.Or(hub[optHub], entity)
	switch {
	case fields["sharedaccesssignature"] != "":
		return nil, fault.Userf("option %s has a SharedAccessSignature, which Event Hubs' Kafka endpoint refuses: use a policy's connection string", optConnection)
	case address == "" || fields["sharedaccesskeyname"] == "" || fields["sharedaccesskey"] == "":
		return nil, fault.Userf("option %s must look like Endpoint=sb://NAMESPACE.servicebus.windows.net/;SharedAccessKeyName=...;SharedAccessKey=KEY", optConnection)
	case name == "":
		return nil, fault.Userf("give the option %s, as the connection string has no EntityPath", optHub)
	case entity != "" && !strings.EqualFold(entity, name):
		return nil, fault.Userf("option %s is %q, but the connection string is for the event hub %q", optHub, name, entity)
	}
	options := maps.Clone(hub)
	options[optSubscribe] = name
	options[kafkaconfig.Servers] = address
	// An emulator on this machine speaks plain Kafka, and is sent no key.
	if host, _, _ := net.SplitHostPort(address); strings.EqualFold(fields["usedevelopmentemulator"], "true") {
		if !netaddr.IsLoopback(host) {
			return nil, fault.Userf("option %s has UseDevelopmentEmulator, which turns off TLS and is only for this machine", optConnection)
		}
		return options, nil
	}
	options[kafkaconfig.Username], options[kafkaconfig.Password] = "$ConnectionString", connection
	return options, nil
}

// parseConnection returns a connection string's fields, under lower-case names,
// and the host:port of its Kafka endpoint, or "" if it names none.
func parseConnection(connection string) (fields map[string]string, address string) {
	fields = map[string]string{}
	for field := range strings.SplitSeq(connection, ";") {
		key, value, _ := strings.Cut(field, "=")
		fields[strings.ToLower(strings.TrimSpace(key))] = strings.TrimSpace(value)
	}
	// A comma would make a list of brokers out of one address.
	if endpoint, err := url.Parse(fields["endpoint"]); err == nil && endpoint.Hostname() != "" && !strings.Contains(endpoint.Host, ",") {
		address = net.JoinHostPort(strings.ToLower(endpoint.Hostname()), cmp.Or(endpoint.Port(), eventHubsPort))
	}
	return fields, address
}

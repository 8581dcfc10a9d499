package kafkaconfig

import (
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"sluice/internal/fault"
	"sluice/internal/option"
)

const plainModule = "kafkashaded.org.apache.kafka.common.security.plain.PlainLoginModule required "

func TestClient(t *testing.T) {
	for name, c := range map[string]struct {
		values  option.Values
		want    kafka.ConfigMap
		refusal string
	}{
		"bare":                  {values: option.Values{}, want: kafka.ConfigMap{"security.protocol": "PLAINTEXT"}},
		"a password brings TLS": {values: option.Values{Username: "u", Password: "p"}, want: kafka.ConfigMap{"security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN"}},
		"JAAS": {values: option.Values{jaas: plainModule + `username='$ConnectionString' password="a;username=\"b\" \\";`},
			want: kafka.ConfigMap{"sasl.username": "$ConnectionString", "sasl.password": `a;username="b" \`, "sasl.jaas.config": nil}},
		"undeclared settings stay out": {values: option.Values{"kafka.plugin.library.paths": "x", "kafka.ssl.ca.location": "x"},
			want: kafka.ConfigMap{"plugin.library.paths": nil, "ssl.ca.location": nil}},
		"other login module":  {values: option.Values{jaas: `Krb5LoginModule required username="u" password="hidden";`}, refusal: "must name PlainLoginModule"},
		"other mechanism":     {values: option.Values{Username: "u", Password: "hidden", mechanism: "GSSAPI"}, refusal: "must be one of"},
		"half of credentials": {values: option.Values{Password: "hidden"}, refusal: "go together"},
		"unused credentials":  {values: option.Values{Username: "u", Password: "hidden", protocol: "SSL"}, refusal: "sends no user name"},
		"no credentials":      {values: option.Values{protocol: "SASL_SSL"}, refusal: "SASL needs"},
		"unused certificate":  {values: option.Values{Authority.Name: "pem", protocol: "PLAINTEXT"}, refusal: "uses no certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			c.values[Servers] = "127.0.0.1:1"
			got, err := Client(c.values)
			if c.refusal != "" {
				if fault.ClassOf(err) != fault.User || !strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "hidden") {
					t.Fatalf("got %v, want a refusal with %q and no password", err, c.refusal)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			for key, want := range c.want {
				if got[key] != want {
					t.Errorf("%s is %v, want %v", key, got[key], want)
				}
			}
		})
	}
}

func TestCheck_CountsSecretsAsGiven(t *testing.T) {
	options := option.Checked{Values: option.Values{protocol: "SASL_SSL"}, Secrets: map[string]option.SecretRef{Servers: {}, jaas: {}}}
	if err := Check(options); err != nil {
		t.Error(err)
	}
	delete(options.Secrets, jaas)
	if Check(options) == nil {
		t.Error("SASL with no credentials was accepted")
	}
}

func TestAddresses(t *testing.T) {
	got := Addresses(option.Checked{Values: option.Values{Servers: "A.example:1, b.example SSL://c.example:2/x,[::1],[::1]:3"}})
	if want := "a.example:1 b.example:9092 c.example:2 [::1]:9092 [::1]:3"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestLibrdkafka_HasTheFeaturesThatTheDocsPromise(t *testing.T) {
	// Setting builtin.features fails if one of them is missing.
	producer, err := kafka.NewProducer(&kafka.ConfigMap{"builtin.features": "ssl,sasl_plain,sasl_scram,gzip,snappy,lz4,zstd", "log_level": 0})
	if err != nil {
		t.Fatal(err)
	}
	producer.Close()
}

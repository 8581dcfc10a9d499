//go:build conformance

package kafka

import (
	"testing"

	"sluice/internal/judge"
	"sluice/internal/option"
)

func TestConformanceSink(t *testing.T) {
	broker := judge.Kafka(t)
	t.Run("plaintext", func(t *testing.T) {
		suite(t, broker.Brokers, option.Values{"bootstrapServers": broker.Brokers})
	})
	t.Run("sasl_ssl", func(t *testing.T) {
		suite(t, broker.Brokers, option.Values{"bootstrapServers": broker.SecureBrokers, "kafka.ssl.ca.pem": broker.Certificate,
			"kafka.sasl.mechanism": "SCRAM-SHA-512", "kafka.sasl.username": broker.Username, "kafka.sasl.password": broker.Password})
	})
}

//go:build conformance

package kafka

import (
	"testing"

	"sluice/internal/fault"
	"sluice/internal/judge"
	"sluice/internal/kafkaconfig"
	"sluice/internal/option"
)

func TestConformanceApacheKafka(t *testing.T) {
	broker := judge.Kafka(t)
	secure := func(password string) option.Values {
		return signedIn(broker.SecureBrokers, broker.Certificate, "PLAIN", broker.Username, password)
	}
	t.Run("PLAINTEXT", func(t *testing.T) { runSuite(t, option.Values{kafkaconfig.Servers: broker.Brokers}) })
	t.Run("SASL_SSL", func(t *testing.T) { runSuite(t, secure(broker.Password)) })
	t.Run("sign-in", func(t *testing.T) {
		testSignIn(t, broker.SecureBrokers, broker.Certificate, broker.Username, broker.Password)
	})
	t.Run("wrong password", func(t *testing.T) {
		_, err := newHarness(t, secure("wrong")).tryOpen(true)
		expectError(t, err, fault.User, "Invalid username or password")
	})
}

package judge

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"sluice/internal/stacktest/testcert"
)

const secureProperties = `sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%[2]s="%[3]s";
listener.name.secure.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.secure.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
ssl.keystore.type=PEM
ssl.keystore.location=%[1]s
`

// KafkaBroker is a running Apache Kafka. Both addresses reach the same topics,
// which are created, with three partitions, when a producer first names them.
type KafkaBroker struct {
	Brokers string
	// SecureBrokers speaks SASL_SSL, with PLAIN and both sizes of SCRAM.
	SecureBrokers      string
	Username, Password string
	Certificate        string // PEM, to trust
	// Crash kills the broker and returns once it serves again. Calls must not overlap.
	Crash func() error
}

// Kafka runs Apache Kafka, from Maven Central, as one KRaft node until the test
// ends. It needs mvn and Java 17, and takes several seconds to start.
func Kafka(t testing.TB) KafkaBroker {
	t.Helper()
	dir := t.TempDir()
	certificate := testcert.New(t)
	port, err := SteadyPort()
	must(t, err)
	broker := KafkaBroker{SecureBrokers: fmt.Sprintf("127.0.0.1:%d", port), Username: "reader", Password: rand.Text(), Certificate: certificate.PEM}
	keystore := filepath.Join(dir, "keystore.pem")
	must(t, os.WriteFile(keystore, []byte(certificate.KeyPEM+certificate.PEM), 0o600))
	credential := fmt.Sprintf("=[name=%s,password=%s]", broker.Username, broker.Password)
	node := &kafkaNode{
		dir: dir, partitions: 3, listeners: ",SECURE://" + broker.SecureBrokers,
		properties: fmt.Sprintf(secureProperties, keystore, broker.Username, broker.Password),
		formatArgs: []string{"--add-scram", "SCRAM-SHA-256" + credential, "--add-scram", "SCRAM-SHA-512" + credential},
	}
	brokers, stop, err := node.start(t.Context())
	must(t, err)
	t.Cleanup(stop)
	broker.Brokers, broker.Crash = brokers, func() error { return node.restart(t.Context()) }
	return broker
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

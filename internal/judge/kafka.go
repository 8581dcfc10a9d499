package judge

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"sluice/internal/localstack"
	"sluice/internal/localstack/usercache"
	"sluice/internal/stacktest/testcert"
)

const kafkaVersion = "4.1.1"

const kafkaProperties = `process.roles=broker,controller
node.id=1
log.dirs=%[1]s
listeners=PLAIN://127.0.0.1:%[2]d,SECURE://127.0.0.1:%[3]d,CONTROLLER://127.0.0.1:%[4]d
listener.security.protocol.map=PLAIN:PLAINTEXT,SECURE:SASL_SSL,CONTROLLER:PLAINTEXT
inter.broker.listener.name=PLAIN
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:%[4]d
num.partitions=3
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
log.retention.ms=-1
log.message.timestamp.after.max.ms=9223372036854775807
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%[6]s="%[7]s";
listener.name.secure.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.secure.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
ssl.keystore.type=PEM
ssl.keystore.location=%[5]s
`

// KafkaBroker is a running Apache Kafka. Both addresses reach the same topics,
// which are created, with three partitions, when a producer first names them.
type KafkaBroker struct {
	Brokers string
	// SecureBrokers speaks SASL_SSL, with PLAIN and both sizes of SCRAM.
	SecureBrokers      string
	Username, Password string
	Certificate        string // PEM, to trust
}

// Kafka runs Apache Kafka, from Maven Central, as one KRaft node until the test
// ends. It needs mvn and Java 17, and takes several seconds to start.
func Kafka(t testing.TB) KafkaBroker {
	t.Helper()
	dir := t.TempDir()
	certificate := testcert.New(t)
	plain, secure, controller := freePort(t), freePort(t), freePort(t)
	broker := KafkaBroker{Brokers: fmt.Sprintf("127.0.0.1:%d", plain), SecureBrokers: fmt.Sprintf("127.0.0.1:%d", secure),
		Username: "reader", Password: rand.Text(), Certificate: certificate.PEM}
	keystore, properties := filepath.Join(dir, "keystore.pem"), filepath.Join(dir, "server.properties")
	must(t, os.WriteFile(keystore, []byte(certificate.KeyPEM+certificate.PEM), 0o600))
	must(t, os.WriteFile(properties, fmt.Appendf(nil, kafkaProperties,
		filepath.Join(dir, "data"), plain, secure, controller, keystore, broker.Username, broker.Password), 0o600))

	classPath := ClassPath(t, "org.apache.kafka:kafka_2.13:"+kafkaVersion, "org.slf4j:slf4j-simple:1.7.36")
	java := []string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classPath}
	credential := fmt.Sprintf("=[name=%s,password=%s]", broker.Username, broker.Password)
	must(t, usercache.Run(t.Context(), "java", append(java, "kafka.tools.StorageTool", "format", "--config", properties,
		"--cluster-id", "c2x1aWNlLWNvbmZvcm1zIQ", "--add-scram", "SCRAM-SHA-256"+credential, "--add-scram", "SCRAM-SHA-512"+credential)...))
	stop, err := localstack.StartDisposable(t.Context(), exec.Command("java", append(java, "kafka.Kafka", properties)...),
		filepath.Join(dir, "kafka.log"), "Kafka Server started")
	must(t, err)
	t.Cleanup(stop)
	return broker
}

func freePort(t testing.TB) int {
	port, err := localstack.FreePort(0)
	must(t, err)
	return port
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

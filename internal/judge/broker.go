package judge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"sluice/internal/localstack"
	"sluice/internal/localstack/usercache"
)

const kafkaVersion = "4.1.1"

const kafkaProperties = `process.roles=broker,controller
node.id=1
log.dirs=%[1]s
listeners=PLAIN://127.0.0.1:%[2]d,CONTROLLER://127.0.0.1:%[3]d%[4]s
listener.security.protocol.map=PLAIN:PLAINTEXT,SECURE:SASL_SSL,CONTROLLER:PLAINTEXT
inter.broker.listener.name=PLAIN
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:%[3]d
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
log.retention.ms=-1
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
log.message.timestamp.after.max.ms=9223372036854775807
num.partitions=%[5]d
`

// kafkaNode is one KRaft node with a plain listener.
type kafkaNode struct {
	dir        string
	partitions int
	// Each of these is added to what every node has.
	listeners, properties string
	formatArgs            []string

	// Both are set by start.
	arguments []string
	kill      func()
}

// StartKafka runs Apache Kafka without sign-in, with its data in dir. A topic is
// created, with so many partitions, when a producer first names it.
func StartKafka(ctx context.Context, dir string, partitions int) (brokers string, stop func(), err error) {
	return (&kafkaNode{dir: dir, partitions: partitions}).start(ctx)
}

func (n *kafkaNode) start(ctx context.Context) (brokers string, stop func(), err error) {
	classPath, err := InstallClassPath(ctx, "org.apache.kafka:kafka_2.13:"+kafkaVersion, "org.slf4j:slf4j-simple:1.7.36")
	if err != nil {
		return "", nil, err
	}
	plain, plainErr := SteadyPort()
	controller, controllerErr := SteadyPort()
	properties := filepath.Join(n.dir, "server.properties")
	text := fmt.Sprintf(kafkaProperties, filepath.Join(n.dir, "data"), plain, controller, n.listeners, n.partitions) + n.properties
	if err := errors.Join(plainErr, controllerErr, os.WriteFile(properties, []byte(text), 0o600)); err != nil {
		return "", nil, err
	}
	java := []string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classPath}
	format := []string{"kafka.tools.StorageTool", "format", "--config", properties, "--cluster-id", "c2x1aWNlLWNvbmZvcm1zIQ"}
	if err := usercache.Run(ctx, "java", slices.Concat(java, format, n.formatArgs)...); err != nil {
		return "", nil, err
	}
	n.arguments, n.kill = append(java, "kafka.Kafka", properties), func() {}
	return fmt.Sprintf("127.0.0.1:%d", plain), func() { n.kill() }, n.restart(ctx)
}

// restart kills the node if it runs, and returns once it serves.
func (n *kafkaNode) restart(ctx context.Context) error {
	n.kill()
	kill, err := localstack.StartDisposable(ctx, exec.Command("java", n.arguments...), filepath.Join(n.dir, "kafka.log"), "Kafka Server started")
	if err == nil {
		n.kill = kill
	}
	return err
}

// Package broker is the local stack's Kafka-protocol broker. It is for
// development: one node on loopback, with no authentication or replication.
package broker

import (
	"fmt"
	"net"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sluice/internal/localstack"
)

const (
	usualPort         = 9092
	defaultPartitions = 6
	retentionMillis   = "604800000" // seven days
)

// Broker is a running broker.
type Broker struct {
	Address string // host:port
	cluster *kfake.Cluster
}

// Start runs a broker that keeps its topics in dir, and creates a topic when a
// producer first names it.
func Start(dir string) (*Broker, error) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DataDir(dir), kfake.DefaultNumPartitions(defaultPartitions),
		kfake.ListenFn(func(_, _ string) (net.Listener, error) { return localstack.ListenAgain(dir, usualPort) }))
	if err != nil {
		return nil, fmt.Errorf("start the Kafka broker in %s: %w", dir, err)
	}
	b := &Broker{Address: cluster.ListenAddrs()[0], cluster: cluster}
	cluster.ControlKey(kmsg.Metadata.Int16(), b.createNamedTopics)
	return b, nil
}

// createNamedTopics stands in for kfake's own automatic creation, whose topics
// reach the disk only at a clean stop and never expire a message.
func (b *Broker) createNamedTopics(request kmsg.Request) (kmsg.Response, error, bool) { //nolint:staticcheck // kfake's signature
	b.cluster.KeepControl()
	if metadata := request.(*kmsg.MetadataRequest); metadata.AllowAutoTopicCreation && len(metadata.Topics) > 0 {
		b.cluster.SleepControl(func() {
			for _, topic := range metadata.Topics {
				if topic.Topic != nil {
					// Mostly it exists. If it still does not, the answer says so.
					_ = b.cluster.CreateTopic(*topic.Topic, defaultPartitions, map[string]string{"retention.ms": retentionMillis})
				}
			}
		})
	}
	return nil, nil, false
}

// Stop saves the broker's state and ends it.
func (b *Broker) Stop() { b.cluster.Close() }

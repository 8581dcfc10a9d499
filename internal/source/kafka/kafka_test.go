package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sluice/internal/duck"
	"sluice/internal/fault"
	"sluice/internal/kafkaconfig"
	"sluice/internal/localstack"
	"sluice/internal/option"
	"sluice/internal/source"
	"sluice/internal/stacktest/kafkatest"
	"sluice/internal/stacktest/testcert"
)

func TestSuite(t *testing.T) {
	t.Parallel()
	runSuite(t, option.Values{kafkaconfig.Servers: kafkatest.Start(t, kfake.NumBrokers(2))})
}

var mechanisms = []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}

func signedIn(brokers, certificate, mechanism, username, password string) option.Values {
	return option.Values{kafkaconfig.Servers: brokers, kafkaconfig.Authority.Name: certificate, "kafka.sasl.mechanism": mechanism,
		"kafka.sasl.jaas.config": fmt.Sprintf(`org.apache.kafka.common.security.plain.PlainLoginModule required username=%q password=%q;`, username, password)}
}

// testSignIn reads with each mechanism, and from a broker that is not trusted.
func testSignIn(t *testing.T, brokers, certificate, username, password string) {
	for _, mechanism := range mechanisms {
		t.Run(mechanism, func(t *testing.T) {
			h := newHarness(t, signedIn(brokers, certificate, mechanism, username, password))
			h.create(h.topic, 1)
			h.send(0, "private")
			h.expectRun([]string{"private"})
		})
	}
	h := newHarness(t, signedIn(brokers, testcert.New(t).PEM, "PLAIN", username, password))
	_, err := h.tryOpen(true)
	expectError(t, err, fault.User, "certificate")
}

func TestSignIn(t *testing.T) {
	t.Parallel()
	certificate := testcert.New(t)
	options := []kfake.Opt{kfake.TLS(certificate.Server), kfake.EnableSASL()}
	for _, mechanism := range mechanisms {
		options = append(options, kfake.Superuser(mechanism, "reader", `pa"ss`))
	}
	testSignIn(t, kafkatest.Start(t, options...), certificate.PEM, "reader", `pa"ss`)
}

func TestEventHubs_SignsInWithTheConnectionString(t *testing.T) {
	t.Parallel()
	certificate := testcert.New(t)
	port, err := localstack.FreePort(0)
	if err != nil {
		t.Fatal(err)
	}
	connection := fmt.Sprintf("Endpoint=sb://127.0.0.1:%d/;SharedAccessKeyName=listen;SharedAccessKey=a2V5=;EntityPath=hub", port)
	brokers := kafkatest.Start(t, kfake.Ports(port), kfake.SeedTopics(1, "hub"), kfake.TLS(certificate.Server),
		kfake.EnableSASL(), kfake.Superuser("PLAIN", "$ConnectionString", connection))
	h := newHarness(t, signedIn(brokers, certificate.PEM, "PLAIN", "$ConnectionString", connection))
	kafkatest.Send(t, h.producer, messages("hub", 0, "event")...)
	options, err := checkOptions(EventHubsKind, option.Values{optConnection: connection + "\n", kafkaconfig.Authority.Name: certificate.PEM}, true)
	h.must(err)
	stream, err := EventHubsKind.OpenStream(h.ctx, h.env(), options, source.Start{})
	h.must(err)
	defer stream.Close()
	h.expect(stream, "event")
}

func TestEventHubs_NamesItsAddressUnlessItIsSecret(t *testing.T) {
	written := option.Checked{Values: option.Values{optConnection: "Endpoint=sb://Shop.example.invalid/;SharedAccessKey=k"}}
	if got := EventHubsKind.Addresses(written); !slices.Equal(got, []string{"shop.example.invalid:9093"}) {
		t.Errorf("got %q", got)
	}
	if got := EventHubsKind.Addresses(option.Checked{Secrets: map[string]option.SecretRef{optConnection: {}}}); got != nil {
		t.Errorf("got %q", got)
	}
}

func startFake(t *testing.T, options ...kfake.Opt) (*kfake.Cluster, *harness) {
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	h := newHarness(t, option.Values{kafkaconfig.Servers: cluster.ListenAddrs()[0]})
	h.create(h.topic, 2)
	return cluster, h
}

func TestStream_AnOutageIsNotIdleness(t *testing.T) {
	t.Parallel()
	cluster, h := startFake(t)
	h.send(0, "one")
	stream := h.open(false)
	h.expect(stream, "one")
	cluster.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return nil, errors.New("down"), true
	})
	ctx, cancel := context.WithTimeout(h.ctx, 3*source.PollInterval)
	defer cancel()
	if slice, err := stream.Next(ctx); err == nil || fault.ClassOf(err) != fault.Passing {
		t.Errorf("got %v, %v; want a passing error", slice, err)
	}
}

func TestStream_HoldsBackAFastPartitionInBoundedMemory(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(2, "orders"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	h := newHarness(t, option.Values{kafkaconfig.Servers: cluster.ListenAddrs()[0]})
	h.topic = "orders"
	h.must(errors.Join(cluster.MoveTopicPartition(h.topic, 0, 0), cluster.MoveTopicPartition(h.topic, 1, 1)))
	h.reconnect()
	h.send(1, "slow")
	opened := h.open(false)
	fast := numbered(strings.Repeat("x", 1<<19), 2*maxAheadBytes>>19)
	h.send(0, fast...)

	released := make(chan struct{})
	cluster.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if cluster.KeepControl(); cluster.CurrentNode() == 1 {
			cluster.SleepControl(func() { <-released })
		}
		return nil, nil, false
	})
	s := opened.(*stream)
	for s.fetcher == nil || s.fetcher.paused == nil {
		ctx, cancel := context.WithTimeout(h.ctx, 200*time.Millisecond)
		_, _ = opened.Next(ctx)
		cancel()
		h.must(h.ctx.Err())
	}
	close(released)
	h.expect(opened, "slow")
	if held := len(s.partitions[0].queue); held > len(fast)/2+1 {
		t.Errorf("%d of %d messages were held in memory", held, len(fast))
	}
	h.expect(opened, fast...)
}

func TestStream_MissingRightsAreTheUsersToFix(t *testing.T) {
	t.Parallel()
	cluster, h := startFake(t)
	h.send(0, "one")
	stream := h.open(false)
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	_, err := h.drain(stream, 1)
	expectError(t, err, fault.User, "authorization")
}

func TestRows_ATimestampThatNoTableHoldsIsNull(t *testing.T) {
	h := &harness{T: t, ctx: t.Context()}
	var err error
	h.db, err = duck.Open(h.ctx, duck.Config{})
	h.must(err)
	defer h.db.Close()
	rows, err := registerRows(h.ctx, h.env(), false)
	h.must(err)
	odd := messages("orders", 0, "none", "nanoseconds taken for milliseconds")
	odd[1].Timestamp = time.UnixMilli(1_700_000_000_000_000_000)
	query, _ := rows.offer(odd)
	h.same(h.texts(&source.Slice{Query: query, Rows: 2}, "timestamp"), []string{"NULL", "NULL"})
}

func TestDocs_ListEveryOption(t *testing.T) {
	page, err := os.ReadFile("../../../docs/kafka.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, specs := range [][]option.Spec{slices.Concat(topicOptions, readOptions), kafkaconfig.Options, hubOptions} {
		table := "| Option | Default | Meaning |\n|---|---|---|\n"
		for _, spec := range specs {
			initial, meaning := "", spec.Doc
			if spec.Required {
				initial = "required"
			} else if spec.Default != "" {
				initial = "`" + spec.Default + "`"
			}
			if len(spec.Choices) > 0 {
				meaning = "One of `" + strings.Join(spec.Choices, "`, `") + "`. " + meaning
			}
			table += fmt.Sprintf("| `%s` | %s | %s |\n", strings.Join(append([]string{spec.Name}, spec.Aliases...), "` or `"), initial, meaning)
		}
		if !strings.Contains(string(page), table+"\n") {
			t.Errorf("docs/kafka.md lacks this table:\n%s", table)
		}
	}
}

func TestCheck(t *testing.T) {
	const policy = "Endpoint=sb://example.invalid/;SharedAccessKeyName=listen;SharedAccessKey=hidden"
	for want, options := range map[string]option.Values{
		"exactly one of":                      {optPattern: "a.*"},
		"is no topic name":                    {optSubscribe: "a,,b"},
		"missing closing":                     {optSubscribe: "", optPattern: "(a"},
		"names no partition":                  {optSubscribe: "", optAssign: `{"a": []}`},
		"must be earliest, latest":            {optStarting: "first"},
		"the only negative ones":              {optStarting: `{"a": {"0": -3}}`},
		"give either":                         {optStarting: "latest", optTimestamp: "1"},
		"milliseconds since 1970":             {optTimestamp: "yesterday"},
		"a stream has no end":                 {optEnding: "latest"},
		"has no option kafka.ssl.ca.location": {"kafka.ssl.ca.location": "ca.pem"},
		"must look like Endpoint":             {optConnection: "SharedAccessKey=hidden"},
		"has no EntityPath":                   {optConnection: policy},
		"is for the event hub":                {optConnection: policy + ";EntityPath=a", optHub: "b"},
		"has a SharedAccessSignature":         {optConnection: "Endpoint=sb://example.invalid/;SharedAccessSignature=hidden"},
	} {
		t.Run(want, func(t *testing.T) {
			kind, values := EventHubsKind, option.Values{}
			if options[optConnection] == "" {
				kind, values = Kind, option.Values{kafkaconfig.Servers: "example.invalid:9092", optSubscribe: "a"}
			}
			maps.Copy(values, options)
			_, err := checkOptions(kind, values, true)
			expectError(t, err, fault.User, want)
			if strings.Contains(err.Error(), "hidden") {
				t.Errorf("%q shows the key", err)
			}
		})
	}
}

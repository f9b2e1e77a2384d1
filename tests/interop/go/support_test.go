// Examples for rocketmq-client-go. Each test has a topic and groups of its own, named after it.
package interop

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/admin"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"
	"github.com/stretchr/testify/require"
)

// Nothing here judges speed: the deadline only turns a hang into a failure.
const patience = 90 * time.Second

var (
	ctx       = context.Background()
	namesrv   = primitive.NewPassthroughResolver([]string{os.Getenv("NAMESRV_ADDR")})
	instances atomic.Int32
	operator  admin.Admin
)

func TestMain(m *testing.M) {
	if os.Getenv("NAMESRV_ADDR") == "" {
		fmt.Fprintln(os.Stderr, "NAMESRV_ADDR is not set; tests/interop/run starts the servers and sets it")
		os.Exit(2)
	}
	rlog.SetLogLevel("fatal")
	var err error
	if operator, err = admin.NewAdmin(admin.WithResolver(namesrv)); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// instance gives a client its own id and connection, as if it were a process of its own.
func instance() string {
	return fmt.Sprintf("go-%d", instances.Add(1))
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, patience, 100*time.Millisecond, "gave up waiting for %s", what)
}

func awaitRoute(t *testing.T, topic string) {
	t.Helper()
	await(t, "a route to "+topic, func() bool {
		_, err := operator.FetchPublishMessageQueues(ctx, topic)
		return err == nil
	})
}

func createTopic(t *testing.T, topic string, queues int) {
	t.Helper()
	require.NoError(t, operator.CreateTopic(ctx, admin.WithTopicCreate(topic),
		admin.WithBrokerAddrCreate(os.Getenv("BROKER_ADDR")),
		admin.WithReadQueueNums(queues), admin.WithWriteQueueNums(queues)))
	awaitRoute(t, topic)
}

// begin lets the test run beside the others and creates its topic.
func begin(t *testing.T, queues int) (topic string) {
	t.Parallel()
	createTopic(t, t.Name(), queues)
	return t.Name()
}

func producerOptions(t *testing.T, more ...producer.Option) []producer.Option {
	return append([]producer.Option{
		producer.WithNsResolver(namesrv), producer.WithGroupName(t.Name()),
		producer.WithInstanceName(instance()), producer.WithSendMsgTimeout(patience),
	}, more...)
}

func startProducer(t *testing.T, options ...producer.Option) rocketmq.Producer {
	t.Helper()
	p, err := rocketmq.NewProducer(producerOptions(t, options...)...)
	require.NoError(t, err)
	require.NoError(t, p.Start())
	t.Cleanup(func() { _ = p.Shutdown() })
	return p
}

func message(topic, text string) *primitive.Message {
	return primitive.NewMessage(topic, []byte(text))
}

func send(t *testing.T, p rocketmq.Producer, messages ...*primitive.Message) *primitive.SendResult {
	t.Helper()
	result, err := p.SendSync(ctx, messages...)
	require.NoError(t, err)
	require.Equal(t, primitive.SendOK, result.Status)
	return result
}

// A listener is a push consumer that remembers what it is given.
type listener struct {
	selector consumer.MessageSelector
	// verdict decides each message; without one, all succeed.
	verdict func(*primitive.MessageExt) consumer.ConsumeResult

	mutex    sync.Mutex
	received []*primitive.MessageExt
}

func (l *listener) start(t *testing.T, topic string, options ...consumer.Option) *listener {
	t.Helper()
	c, err := rocketmq.NewPushConsumer(append([]consumer.Option{
		consumer.WithNsResolver(namesrv), consumer.WithGroupName(t.Name()), consumer.WithInstance(instance()),
		consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset),
		// With one goroutine, a queue's messages are seen in the order stored.
		consumer.WithConsumeGoroutineNums(1),
	}, options...)...)
	require.NoError(t, err)
	require.NoError(t, c.Subscribe(topic, l.selector, l.consume))
	require.NoError(t, c.Start())
	t.Cleanup(func() { _ = c.Shutdown() })
	return l
}

func (l *listener) consume(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
	l.mutex.Lock()
	l.received = append(l.received, messages...)
	l.mutex.Unlock()
	if l.verdict == nil {
		return consumer.ConsumeSuccess, nil
	}
	return l.verdict(messages[0]), nil
}

func listen(t *testing.T, topic string, options ...consumer.Option) *listener {
	t.Helper()
	return new(listener).start(t, topic, options...)
}

func (l *listener) messages() []*primitive.MessageExt {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clone(l.received)
}

// atLeast returns everything received, once there are that many.
func (l *listener) atLeast(t *testing.T, count int) []*primitive.MessageExt {
	t.Helper()
	await(t, fmt.Sprint(count, " messages"), func() bool { return len(l.messages()) >= count })
	return l.messages()
}

// through returns every body received, once this one has come. A queue is read in order, so waiting
// for its last message shows that the missing ones will never come, without a sleep.
func (l *listener) through(t *testing.T, text string) []string {
	t.Helper()
	await(t, "the message "+text, func() bool { return slices.Contains(bodies(l.messages()), text) })
	return bodies(l.messages())
}

func bodies(messages []*primitive.MessageExt) (texts []string) {
	for _, m := range messages {
		texts = append(texts, string(m.Body))
	}
	return texts
}

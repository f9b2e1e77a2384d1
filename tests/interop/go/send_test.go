package interop

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/admin"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/stretchr/testify/require"
)

func TestSyncSendReturnsThePlace(t *testing.T) {
	topic := begin(t, 1)
	order := message(topic, "一杯咖啡 ☕").WithTag("paid").WithKeys([]string{"order-1"})
	order.WithProperty("city", "杭州")
	p := startProducer(t)
	sent := send(t, p, order)
	require.EqualValues(t, 0, sent.QueueOffset)
	require.EqualValues(t, 1, send(t, p, message(topic, "second")).QueueOffset)

	received := listen(t, topic).atLeast(t, 2)[0]
	require.Equal(t, sent.MsgID, received.MsgId)
	require.Equal(t, "一杯咖啡 ☕", string(received.Body))
	require.Equal(t, "paid", received.GetTags())
	require.Equal(t, "杭州", received.GetProperty("city"))
}

func TestAsyncAndOneWaySendsAreStored(t *testing.T) {
	topic := begin(t, 1)
	p := startProducer(t)
	outcome := make(chan error, 1)
	callback := func(_ context.Context, _ *primitive.SendResult, err error) { outcome <- err }
	require.NoError(t, p.SendAsync(ctx, callback, message(topic, "async")))
	require.NoError(t, <-outcome)
	// This client leaves the one-way bit unset, and drops the reply that it therefore gets.
	require.NoError(t, p.SendOneWay(ctx, message(topic, "one-way")))

	require.Equal(t, []string{"async", "one-way"}, listen(t, topic).through(t, "one-way"))
}

func TestBatchLandsInOneQueue(t *testing.T) {
	topic := begin(t, 4)
	sent := send(t, startProducer(t), message(topic, "one"), message(topic, "two"), message(topic, "three"))

	received := listen(t, topic).atLeast(t, 3)
	require.Equal(t, []string{"one", "two", "three"}, bodies(received))
	for offset, m := range received {
		require.Equal(t, sent.MessageQueue.QueueId, m.Queue.QueueId)
		require.EqualValues(t, offset, m.QueueOffset)
	}
}

func TestCompressedBodyIsStoredSmall(t *testing.T) {
	topic := begin(t, 1)
	text := strings.Repeat("z", 1<<20)
	send(t, startProducer(t), message(topic, text))

	received := listen(t, topic).atLeast(t, 1)[0]
	require.True(t, string(received.Body) == text, "the body comes back whole")
	require.Less(t, int(received.StoreSize), len(text)/100)
}

func TestFirstSendCreatesTheTopicAndAdminDeletesIt(t *testing.T) {
	t.Parallel()
	topic := t.Name()
	awaitRoute(t, "TBW102")
	send(t, startProducer(t), message(topic, "first"))
	awaitRoute(t, topic)
	queues, err := operator.FetchPublishMessageQueues(ctx, topic)
	require.NoError(t, err)
	require.Len(t, queues, 4)

	require.NoError(t, operator.DeleteTopic(ctx, admin.WithTopicDelete(topic),
		admin.WithBrokerAddrDelete(os.Getenv("BROKER_ADDR"))))
	topics, err := operator.FetchAllTopicList(ctx)
	require.NoError(t, err)
	require.Contains(t, topics.TopicList, "TBW102")
	require.NotContains(t, topics.TopicList, topic)
}

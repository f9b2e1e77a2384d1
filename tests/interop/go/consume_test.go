package interop

import (
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/stretchr/testify/require"
)

func TestStepsOfAnOrderStayInOrder(t *testing.T) {
	topic := begin(t, 4)
	steps := []string{"created", "paid", "shipped"}
	orders := []string{"a", "b", "c", "d", "e"}
	p := startProducer(t, producer.WithQueueSelector(producer.NewHashQueueSelector()))
	for _, step := range steps {
		for _, order := range orders {
			send(t, p, message(topic, step).WithShardingKey(order))
		}
	}

	l := listen(t, topic, consumer.WithConsumerOrder(true), consumer.WithRebalanceLockInterval(time.Second))
	seen := map[string][]string{}
	for _, m := range l.atLeast(t, len(steps)*len(orders)) {
		seen[m.GetShardingKey()] = append(seen[m.GetShardingKey()], string(m.Body))
	}
	for _, order := range orders {
		require.Equal(t, steps, seen[order])
	}
}

func TestBroadcastReachesEveryMember(t *testing.T) {
	topic := begin(t, 1)
	p := startProducer(t)
	send(t, p, message(topic, "one"))
	send(t, p, message(topic, "two"))

	broadcast := consumer.WithConsumerModel(consumer.BroadCasting)
	for _, member := range []*listener{listen(t, topic, broadcast), listen(t, topic, broadcast)} {
		require.Equal(t, []string{"one", "two"}, member.through(t, "two"))
	}
}

func TestTwoRetriesMakeThreeDeliveries(t *testing.T) {
	topic := begin(t, 1)
	// The first heartbeat would create it, but the client would look for its route only 30 s later.
	createTopic(t, "%RETRY%"+t.Name(), 1)
	sent := send(t, startProducer(t), message(topic, "poison"))
	failing := listener{verdict: func(*primitive.MessageExt) consumer.ConsumeResult { return consumer.ConsumeRetryLater }}
	failing.start(t, topic, consumer.WithMaxReconsumeTimes(2))

	deadLetters := "%DLQ%" + t.Name()
	awaitRoute(t, deadLetters)
	dead := listen(t, deadLetters, consumer.WithGroupName(t.Name()+"-reader")).atLeast(t, 1)[0]
	require.Equal(t, sent.MsgID, dead.MsgId)
	require.EqualValues(t, 3, dead.ReconsumeTimes)
	require.Equal(t, []string{"poison", "poison", "poison"}, bodies(failing.messages()))
}

func TestPullConsumerReadsFromAnOffset(t *testing.T) {
	topic := begin(t, 1)
	p := startProducer(t)
	send(t, p, message(topic, "skipped"))
	sent := send(t, p, message(topic, "sought"))

	c, err := rocketmq.NewPullConsumer(
		consumer.WithNsResolver(namesrv), consumer.WithGroupName(t.Name()), consumer.WithInstance(instance()))
	require.NoError(t, err)
	require.NoError(t, c.Subscribe(topic, consumer.MessageSelector{}))
	require.NoError(t, c.Start())
	t.Cleanup(func() { _ = c.Shutdown() })

	var result *primitive.PullResult
	await(t, "the message to be readable", func() bool {
		result, err = c.PullFrom(ctx, sent.MessageQueue, 1, 32)
		return err == nil && result.Status == primitive.PullFound
	})
	require.Equal(t, []string{"sought"}, bodies(result.GetMessageExts()))
	require.EqualValues(t, 2, result.NextBeginOffset)
}

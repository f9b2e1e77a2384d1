package interop

import (
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRequestGetsItsOwnReply(t *testing.T) {
	topic := begin(t, 1)
	replier := startProducer(t, producer.WithGroupName(t.Name()+"-replier"))
	server := listener{verdict: func(request *primitive.MessageExt) consumer.ConsumeResult {
		// The broker refuses a reply until a heartbeat has introduced the requester, and this client,
		// unlike Java's, sends its request without waiting for one.
		assert.Eventually(t, func() bool { return answer(replier, request) == nil }, patience, 100*time.Millisecond)
		return consumer.ConsumeSuccess
	}}
	server.start(t, topic)

	requester := startProducer(t)
	for _, text := range []string{"one", "two"} {
		reply, err := requester.Request(ctx, patience, message(topic, text))
		require.NoError(t, err)
		require.Equal(t, "re: "+text, string(reply.Body))
	}
}

func answer(replier rocketmq.Producer, request *primitive.MessageExt) error {
	reply, err := consumer.CreateReplyMessage(request, nil)
	if err != nil {
		return err
	}
	// CreateReplyMessage loses the body that it is given.
	reply.Body = []byte("re: " + string(request.Body))
	_, err = replier.SendSync(ctx, reply)
	return err
}

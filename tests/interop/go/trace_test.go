package interop

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
)

// The client writes a trace only if the broker's reply to the send says TRACE_ON.
func TestSendIsTraced(t *testing.T) {
	topic := begin(t, 1)
	p := startProducer(t, producer.WithTrace(&primitive.TraceConfig{Access: primitive.Local, Resolver: namesrv}))
	sent := send(t, p, message(topic, "traced"))

	traces := listen(t, "RMQ_SYS_TRACE_TOPIC")
	await(t, "a Pub record", func() bool {
		return slices.ContainsFunc(bodies(traces.messages()), func(trace string) bool {
			return strings.HasPrefix(trace, "Pub\x01") && strings.Contains(trace, sent.MsgID)
		})
	})
}

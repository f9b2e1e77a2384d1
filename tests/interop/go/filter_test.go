package interop

import (
	"testing"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/stretchr/testify/require"
)

func TestTagsSelectMessages(t *testing.T) {
	topic := begin(t, 1)
	p := startProducer(t)
	send(t, p, message(topic, "untagged"))
	// "BB" has the hash of "Aa", so the broker lets it through and the client drops it.
	for _, tag := range []string{"Aa", "BB", "shipped", "paid"} {
		send(t, p, message(topic, tag).WithTag(tag))
	}

	l := listener{selector: consumer.MessageSelector{Type: consumer.TAG, Expression: "Aa || paid"}}
	require.Equal(t, []string{"Aa", "paid"}, l.start(t, topic).through(t, "paid"))
}

func TestSqlSelectsByProperties(t *testing.T) {
	topic := begin(t, 1)
	p := startProducer(t)
	send(t, p, message(topic, "no amount"))
	for _, amount := range []string{"5", "150", "many", "100"} {
		order := message(topic, amount)
		order.WithProperty("amount", amount)
		send(t, p, order)
	}

	l := listener{selector: consumer.MessageSelector{Type: consumer.SQL92, Expression: "amount >= 100"}}
	require.Equal(t, []string{"150", "100"}, l.start(t, topic).through(t, "100"))
}

// The Go client hashes a tag's UTF-8 bytes and Java its UTF-16 units, so on Apache this message never arrives.
func TestBuiltinDeliversNonAsciiTags(t *testing.T) {
	topic := begin(t, 1)
	p := startProducer(t)
	send(t, p, message(topic, "unpaid").WithTag("未付款"))
	send(t, p, message(topic, "paid").WithTag("已付款"))

	l := listener{selector: consumer.MessageSelector{Type: consumer.TAG, Expression: "已付款"}}
	require.Equal(t, []string{"paid"}, l.start(t, topic).through(t, "paid"))
}

package interop

import (
	"slices"
	"testing"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/stretchr/testify/require"
)

// till decides by the message's text, and commits "checked" only when the broker asks.
type till struct{}

func (till) ExecuteLocalTransaction(m *primitive.Message) primitive.LocalTransactionState {
	switch string(m.Body) {
	case "committed":
		return primitive.CommitMessageState
	case "rolled back":
		return primitive.RollbackMessageState
	}
	return primitive.UnkonwnState
}

func (t till) CheckLocalTransaction(m *primitive.MessageExt) primitive.LocalTransactionState {
	if string(m.Body) == "checked" {
		return primitive.CommitMessageState
	}
	return t.ExecuteLocalTransaction(&m.Message)
}

func TestOnlyCommitsAreDelivered(t *testing.T) {
	topic := begin(t, 1)
	p, err := rocketmq.NewTransactionProducer(till{}, producerOptions(t)...)
	require.NoError(t, err)
	require.NoError(t, p.Start())
	t.Cleanup(func() { _ = p.Shutdown() })
	for _, text := range []string{"rolled back", "undecided", "committed", "checked"} {
		_, err := p.SendMessageInTransaction(ctx, message(topic, text))
		require.NoError(t, err)
	}

	l := listen(t, topic)
	l.through(t, "committed")
	// Without repeats, because Apache may deliver a commit twice when a check crosses it.
	delivered := slices.Compact(slices.Sorted(slices.Values(l.through(t, "checked"))))
	require.Equal(t, []string{"checked", "committed"}, delivered)
}

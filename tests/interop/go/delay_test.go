package interop

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Level 2 is set to two seconds here.
func TestDelayLevelIsNeverEarly(t *testing.T) {
	topic := begin(t, 1)
	send(t, startProducer(t), message(topic, "later").WithDelayTimeLevel(2))

	received := listen(t, topic).atLeast(t, 1)[0]
	require.GreaterOrEqual(t, received.StoreTimestamp-received.BornTimestamp, int64(2000))
}

func TestTimerIsNeverEarly(t *testing.T) {
	topic := begin(t, 1)
	p := startProducer(t)
	due := time.Now().Add(2 * time.Second)
	send(t, p, message(topic, "tomorrow").WithDelayTimestamp(due.Add(24*time.Hour)))
	send(t, p, message(topic, "soon").WithDelayTimestamp(due))

	received := listen(t, topic).atLeast(t, 1)
	require.Equal(t, []string{"soon"}, bodies(received))
	require.GreaterOrEqual(t, received[0].StoreTimestamp, due.UnixMilli())
}

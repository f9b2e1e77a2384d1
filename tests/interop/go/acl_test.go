package interop

import (
	"testing"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/stretchr/testify/require"
)

// These run on a broker with access control, where java/acl/Users.java has let `shop` use `orders`.
var shop = primitive.Credentials{AccessKey: "shop", SecretKey: "shop-secret"}

func TestAclLetsTheRightUserThrough(t *testing.T) {
	awaitRoute(t, "orders")
	send(t, startProducer(t, producer.WithCredentials(shop)), message("orders", "from Go"))

	l := listen(t, "orders", consumer.WithGroupName("shop-go"), consumer.WithCredentials(shop))
	require.NotContains(t, l.through(t, "from Go"), "intruder")
}

func TestAclRefusesEveryoneElse(t *testing.T) {
	for _, attempt := range []struct {
		credentials primitive.Credentials
		topic       string
	}{
		{primitive.Credentials{}, "orders"},
		{primitive.Credentials{AccessKey: "shop", SecretKey: "wrong-secret"}, "orders"},
		{shop, "payroll"},
	} {
		awaitRoute(t, attempt.topic)
		p := startProducer(t, producer.WithCredentials(attempt.credentials))
		_, err := p.SendSync(ctx, message(attempt.topic, "intruder"))
		require.ErrorContains(t, err, "CODE: 16")
	}
}

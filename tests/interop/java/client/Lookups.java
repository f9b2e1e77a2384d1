package client;

import static support.Check.await;
import static support.Check.equal;
import static support.Check.refused;
import static support.Messages.bodies;
import static support.Messages.body;
import static support.Messages.message;

import java.util.List;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import support.Scene;

/** Finding one message without consuming: by business key, by the client's id and by the broker's. */
public final class Lookups {
    public static void messageIsFoundThreeWays(Scene scene) throws Exception {
        String topic = scene.topic(1);
        DefaultMQProducer producer = scene.producer();
        // The keys "Aa" and "BB" have one hash, and so share a chain of the index.
        producer.send(keyed(topic, "other", "BB"));
        producer.send(keyed(scene.topic(1), "other topic", "Aa"));
        SendResult sent = producer.send(keyed(topic, "wanted", "Aa", "customer-7"));

        // Apache builds its index after acknowledging the send.
        await("the index", () -> !byKey(producer, topic, "customer-7").isEmpty());
        equal(List.of("wanted"), byKey(producer, topic, "customer-7"));
        equal(List.of("wanted"), byKey(producer, topic, "Aa"));
        equal("wanted", body(producer.getDefaultMQProducerImpl().queryMessageByUniqKey(topic, sent.getMsgId())));
        equal("wanted", body(producer.viewMessage(topic, sent.getOffsetMsgId())));

        int noMessage = 208;
        refused(noMessage, () -> byKey(producer, topic, "customer-8"));
    }

    private static Message keyed(String topic, String text, String... keys) {
        Message message = message(topic, text);
        message.setKeys(List.of(keys));
        return message;
    }

    private static List<String> byKey(DefaultMQProducer producer, String topic, String key) throws Exception {
        return bodies(producer.queryMessage(topic, key, 32, 0, Long.MAX_VALUE).getMessageList());
    }
}

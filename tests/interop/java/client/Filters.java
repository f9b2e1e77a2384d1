package client;

import static support.Check.equal;
import static support.Check.refused;
import static support.Messages.message;

import java.util.List;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;
import support.Scene;

/** A subscription chooses messages by tag, or by an SQL92 expression over their properties. */
public final class Filters {
    private static final int SUBSCRIPTION_PARSE_FAILED = 23;

    public static void tagsSelectMessages(Scene scene) throws Exception {
        String topic = scene.topic(1);
        DefaultMQProducer producer = scene.producer();
        producer.send(message(topic, "untagged"));
        // "BB" has the hash of "Aa", so the broker lets it through and the client drops it.
        for (String tag : List.of("Aa", "BB", "aa", "shipped", "已付款")) {
            producer.send(message(topic, tag, tag));
        }
        equal(List.of("Aa", "已付款"), scene.listen(topic, "Aa || 已付款").through("已付款"));
    }

    public static void sqlSelectsByProperties(Scene scene) throws Exception {
        String topic = scene.topic(1);
        DefaultMQProducer producer = scene.producer();
        producer.send(message(topic, "paid", "no amount"));
        for (String amount : List.of("5", "150", "many", "999", "100")) {
            Message order = message(topic, "paid", amount);
            order.putUserProperty("amount", amount);
            producer.send(order);
        }

        var consumer = new DefaultMQPushConsumer(scene.name);
        consumer.subscribe(topic, MessageSelector.bySql("TAGS = 'paid' AND amount BETWEEN 100 AND 200"));
        equal(List.of("150", "100"), scene.listen(consumer).through("100"));
    }

    public static void badSqlStopsTheStart(Scene scene) throws Exception {
        var consumer = new DefaultMQPushConsumer(scene.name);
        consumer.subscribe(scene.topic(1), MessageSelector.bySql("amount != 5"));
        refused(SUBSCRIPTION_PARSE_FAILED, () -> scene.listen(consumer));
    }
}

package client;

import static support.Check.equal;
import static support.Messages.body;
import static support.Messages.message;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.MessageExt;
import support.Cluster;
import support.Scene;

/** A message that fails comes back through the group's retry topic, and ends in its dead-letter topic. */
public final class Retries {
    public static void twoRetriesMakeThreeDeliveries(Scene scene) throws Exception {
        String topic = scene.topic(1);
        // The first heartbeat would create it, but the client would look for its route only 30 s later.
        Cluster.createTopic("%RETRY%" + scene.name, 1);
        DefaultMQProducer producer = scene.producer();
        producer.send(message(topic, "healthy"));
        SendResult poison = producer.send(message(topic, "poison"));

        List<String> deliveries = new CopyOnWriteArrayList<>();
        var consumer = new DefaultMQPushConsumer(scene.name);
        consumer.subscribe(topic, "*");
        consumer.setMaxReconsumeTimes(2);
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
            MessageExt delivery = messages.get(0);
            deliveries.add(body(delivery) + " " + delivery.getReconsumeTimes());
            return body(delivery).equals("poison")
                    ? ConsumeConcurrentlyStatus.RECONSUME_LATER
                    : ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        });
        scene.start(consumer);

        MessageExt dead = deadLetters(scene).get(0);
        equal(List.of("healthy 0", "poison 0", "poison 1", "poison 2"), deliveries.stream().sorted().toList());
        equal(poison.getMsgId(), dead.getMsgId());
        equal(3, dead.getReconsumeTimes());
        equal(topic, dead.getProperty("RETRY_TOPIC"));
    }

    /** The first dead letter creates the topic, and any other group can read it. */
    static List<MessageExt> deadLetters(Scene scene) throws Exception {
        String topic = "%DLQ%" + scene.name;
        Cluster.awaitRoute(topic);
        var reader = new DefaultMQPushConsumer(scene.name + "-reader");
        reader.subscribe(topic, "*");
        return scene.listen(reader).atLeast(1);
    }
}

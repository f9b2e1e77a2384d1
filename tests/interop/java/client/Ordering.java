package client;

import static support.Check.await;
import static support.Check.equal;
import static support.Messages.bodies;
import static support.Messages.body;
import static support.Messages.message;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.MessageQueueSelector;
import org.apache.rocketmq.common.message.MessageExt;
import support.Cluster;
import support.Scene;

/** Order holds within a queue: the producer picks it by key, and the consumer locks it. */
public final class Ordering {
    private static final List<String> STEPS = List.of("created", "paid", "shipped");
    private static final MessageQueueSelector BY_ORDER =
            (queues, message, order) -> queues.get((Integer) order % queues.size());

    public static void stepsOfAnOrderStayInOrder(Scene scene) throws Exception {
        String topic = scene.topic(4);
        DefaultMQProducer producer = scene.producer();
        for (String step : STEPS) {
            for (int order = 0; order < 6; order++) {
                producer.send(message(topic, "order-" + order, step), BY_ORDER, order);
            }
        }

        List<MessageExt> seen = new CopyOnWriteArrayList<>();
        var consumer = new DefaultMQPushConsumer(scene.name);
        consumer.subscribe(topic, "*");
        consumer.registerMessageListener((MessageListenerOrderly) (messages, context) -> {
            seen.addAll(messages);
            return ConsumeOrderlyStatus.SUCCESS;
        });
        scene.start(consumer);

        await("every step", () -> seen.size() >= 18);
        for (List<MessageExt> order : seen.stream().collect(Collectors.groupingBy(MessageExt::getTags)).values()) {
            equal(STEPS, bodies(order));
        }
    }

    public static void failingStepBlocksItsQueueUntilTheLimit(Scene scene) throws Exception {
        String topic = scene.topic(1);
        Cluster.createTopic("%RETRY%" + scene.name, 1);
        DefaultMQProducer producer = scene.producer();
        for (String step : STEPS) {
            producer.send(message(topic, step));
        }

        List<String> attempts = new CopyOnWriteArrayList<>();
        var consumer = new DefaultMQPushConsumer(scene.name);
        consumer.subscribe(topic, "*");
        consumer.setMaxReconsumeTimes(2);
        consumer.setSuspendCurrentQueueTimeMillis(50);
        consumer.registerMessageListener((MessageListenerOrderly) (messages, context) -> {
            String step = body(messages.get(0));
            attempts.add(step);
            return step.equals("paid")
                    ? ConsumeOrderlyStatus.SUSPEND_CURRENT_QUEUE_A_MOMENT
                    : ConsumeOrderlyStatus.SUCCESS;
        });
        scene.start(consumer);

        await("the last step", () -> attempts.contains("shipped"));
        equal(List.of("created", "paid", "paid", "paid", "shipped"), attempts);
        equal(List.of("paid"), bodies(Retries.deadLetters(scene)));
    }
}

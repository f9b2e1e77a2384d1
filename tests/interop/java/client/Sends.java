package client;

import static support.Check.await;
import static support.Check.equal;
import static support.Messages.body;
import static support.Messages.message;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import support.Cluster;
import support.Scene;

/** The ways to send, and what each tells the sender. */
public final class Sends {
    public static void syncSendReturnsThePlace(Scene scene) throws Exception {
        String topic = scene.topic(1);
        Message order = message(topic, "订单", "一杯咖啡 ☕");
        order.setKeys("order-1");
        order.setFlag(7);
        order.putUserProperty("city", "杭州");

        DefaultMQProducer producer = scene.producer();
        SendResult first = producer.send(order);
        SendResult second = producer.send(message(topic, "second"));
        equal(SendStatus.SEND_OK, first.getSendStatus());
        equal(List.of(0L, 1L), List.of(first.getQueueOffset(), second.getQueueOffset()));

        MessageExt received = scene.listen(topic, "*").atLeast(2).get(0);
        equal(first.getMsgId(), received.getMsgId());
        equal("一杯咖啡 ☕", body(received));
        equal("订单", received.getTags());
        equal("order-1", received.getKeys());
        equal(7, received.getFlag());
        equal("杭州", received.getUserProperty("city"));
    }

    public static void asyncSendCallsBack(Scene scene) throws Exception {
        String topic = scene.topic(1);
        var outcome = new CompletableFuture<SendResult>();
        scene.producer().send(message(topic, "async"), new SendCallback() {
            @Override
            public void onSuccess(SendResult result) {
                outcome.complete(result);
            }

            @Override
            public void onException(Throwable failure) {
                outcome.completeExceptionally(failure);
            }
        });
        await("the callback", outcome::isDone);
        equal(outcome.get().getMsgId(), scene.listen(topic, "*").atLeast(1).get(0).getMsgId());
    }

    public static void oneWaySendIsStored(Scene scene) throws Exception {
        String topic = scene.topic(1);
        scene.producer().sendOneway(message(topic, "one-way"));
        equal(List.of("one-way"), scene.listen(topic, "*").through("one-way"));
    }

    public static void firstSendCreatesFourQueues(Scene scene) throws Exception {
        String topic = scene.name;
        scene.producer().send(message(topic, "first"));
        equal(4, Cluster.awaitRoute(topic));
        equal(List.of("first"), scene.listen(topic, "*").through("first"));
    }

    /** The VIP channel is the broker's port minus two. */
    public static void vipPortTakesSends(Scene scene) throws Exception {
        String topic = scene.topic(1);
        var producer = new DefaultMQProducer(scene.name);
        producer.setVipChannelEnabled(true);
        scene.start(producer).send(message(topic, "vip"));

        var consumer = new DefaultMQPushConsumer(scene.name);
        consumer.setVipChannelEnabled(true);
        consumer.subscribe(topic, "*");
        equal(List.of("vip"), scene.listen(consumer).through("vip"));
    }
}

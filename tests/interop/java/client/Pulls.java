package client;

import static support.Check.await;
import static support.Check.equal;
import static support.Messages.bodies;
import static support.Messages.message;

import java.util.List;
import org.apache.rocketmq.client.consumer.DefaultLitePullConsumer;
import org.apache.rocketmq.client.consumer.DefaultMQPullConsumer;
import org.apache.rocketmq.client.consumer.PullResult;
import org.apache.rocketmq.client.consumer.PullStatus;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.MessageQueue;
import support.Check;
import support.Cluster;
import support.Scene;

/** Consumers that ask for messages themselves. */
public final class Pulls {
    public static void pullAnswersWithAStatus(Scene scene) throws Exception {
        String topic = scene.topic(1);
        DefaultMQProducer producer = scene.producer();
        producer.send(message(topic, "A", "one"));
        MessageQueue queue = producer.send(message(topic, "A", "two")).getMessageQueue();
        DefaultMQPullConsumer consumer = scene.start(new DefaultMQPullConsumer(scene.name));
        await("both messages to be readable", () -> consumer.maxOffset(queue) == 2);

        PullResult found = consumer.pull(queue, "*", 0, 32);
        equal(List.of("one", "two"), bodies(found.getMsgFoundList()));
        equal(2L, found.getNextBeginOffset());
        equal(PullStatus.NO_NEW_MSG, consumer.pull(queue, "*", 2, 32).getPullStatus());
        equal(PullStatus.NO_MATCHED_MSG, consumer.pull(queue, "B", 0, 32).getPullStatus());
        equal(PullStatus.OFFSET_ILLEGAL, consumer.pull(queue, "*", 99, 32).getPullStatus());

        equal(0L, consumer.minOffset(queue));
        equal(0L, consumer.searchOffset(queue, 0));
        equal(found.getMsgFoundList().get(0).getStoreTimestamp(), consumer.earliestMsgStoreTime(queue));
    }

    public static void litePullPollsAndCommits(Scene scene) throws Exception {
        String topic = scene.topic(1);
        var consumer = new DefaultLitePullConsumer(scene.name);
        consumer.setAutoCommit(false);
        consumer.subscribe(topic, "A");
        scene.start(consumer);

        DefaultMQProducer producer = scene.producer();
        producer.send(message(topic, "B", "unwanted"));
        producer.send(message(topic, "A", "wanted"));
        equal(List.of("wanted"), bodies(consumer.poll(Check.PATIENCE_MS)));

        consumer.commitSync();
        await("the broker to hold the offset", () -> Cluster.committed(scene.name, topic) == 2);
    }

    public static void litePullSeeks(Scene scene) throws Exception {
        String topic = scene.topic(1);
        DefaultMQProducer producer = scene.producer();
        producer.send(message(topic, "skipped"));
        MessageQueue queue = producer.send(message(topic, "sought")).getMessageQueue();
        await("both messages to be readable", () -> producer.maxOffset(queue) == 2);

        DefaultLitePullConsumer consumer = scene.start(new DefaultLitePullConsumer(scene.name));
        consumer.assign(List.of(queue));
        equal(List.of("skipped", "sought"), bodies(consumer.poll(Check.PATIENCE_MS)));
        consumer.seek(queue, 1);
        equal(List.of("sought"), bodies(consumer.poll(Check.PATIENCE_MS)));
    }
}

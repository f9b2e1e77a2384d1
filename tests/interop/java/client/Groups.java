package client;

import static support.Check.await;
import static support.Check.equal;
import static support.Messages.message;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import support.Cluster;
import support.Inbox;
import support.Scene;

/** The members of a group share its queues and its offsets, unless they broadcast. */
public final class Groups {
    public static void membersShareTheQueues(Scene scene) throws Exception {
        String topic = scene.topic(4);
        DefaultMQProducer producer = scene.producer();
        DefaultMQPushConsumer stayer = member(scene, topic);
        Inbox stayerInbox = scene.listen(stayer);
        await("one member to take every queue", () -> share(stayer, topic).size() == 4);

        DefaultMQPushConsumer visitor = member(scene, topic);
        Inbox visitorInbox = scene.listen(visitor);
        await("an even split", () -> share(stayer, topic).size() == 2 && share(visitor, topic).size() == 2);
        for (MessageQueue queue : producer.fetchPublishMessageQueues(topic)) {
            producer.send(message(topic, "shared"), queue);
        }
        equal(share(stayer, topic), queueIds(stayerInbox.atLeast(2)));
        equal(share(visitor, topic), queueIds(visitorInbox.atLeast(2)));

        visitor.shutdown();
        for (MessageQueue queue : producer.fetchPublishMessageQueues(topic)) {
            producer.send(message(topic, "alone " + queue.getQueueId()), queue);
        }
        stayerInbox.through("alone 0", "alone 1", "alone 2", "alone 3");
    }

    public static void groupResumesWhereItStopped(Scene scene) throws Exception {
        String topic = scene.topic(1);
        DefaultMQProducer producer = scene.producer();
        producer.send(message(topic, "before"));
        DefaultMQPushConsumer first = member(scene, topic);
        scene.listen(first).through("before");
        await("the periodic commit", () -> Cluster.committed(scene.name, topic) == 1);
        first.shutdown();

        producer.send(message(topic, "after"));
        equal(List.of("after"), scene.listen(topic, "*").through("after"));
    }

    public static void broadcastReachesEveryMember(Scene scene) throws Exception {
        String topic = scene.topic(1);
        List<Inbox> inboxes = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            DefaultMQPushConsumer consumer = member(scene, topic);
            // MessageModel.BROADCASTING, spelt so because the enum changed its package between 4.9 and 5.
            consumer.setMessageModel(Enum.valueOf(consumer.getMessageModel().getDeclaringClass(), "BROADCASTING"));
            inboxes.add(scene.listen(consumer));
        }
        DefaultMQProducer producer = scene.producer();
        producer.send(message(topic, "one"));
        producer.send(message(topic, "two"));
        for (Inbox inbox : inboxes) {
            equal(List.of("one", "two"), inbox.through("two"));
        }
    }

    private static DefaultMQPushConsumer member(Scene scene, String topic) throws MQClientException {
        var consumer = new DefaultMQPushConsumer(scene.name);
        consumer.subscribe(topic, "*");
        return consumer;
    }

    private static Set<Integer> share(DefaultMQPushConsumer member, String topic) {
        return member.getDefaultMQPushConsumerImpl().getRebalanceImpl().getProcessQueueTable().keySet().stream()
                .filter(queue -> queue.getTopic().equals(topic))
                .map(MessageQueue::getQueueId)
                .collect(Collectors.toSet());
    }

    private static Set<Integer> queueIds(List<MessageExt> messages) {
        return messages.stream().map(MessageExt::getQueueId).collect(Collectors.toSet());
    }
}

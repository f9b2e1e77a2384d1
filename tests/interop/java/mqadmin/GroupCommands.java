package mqadmin;

import static support.Check.await;
import static support.Check.equal;
import static support.Check.refused;
import static support.Messages.bodies;
import static support.Messages.message;

import java.util.List;
import org.apache.rocketmq.client.consumer.DefaultMQPullConsumer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.MessageQueue;
import support.Cluster;
import support.Inbox;
import support.Scene;

/** Consumer groups, their progress and their connections. */
public final class GroupCommands {
    public static void groupIsSwitchedOffAndDeleted(Scene scene) throws Exception {
        String topic = scene.topic(1);
        DefaultMQProducer producer = scene.producer();
        MessageQueue queue = producer.send(message(topic, "one")).getMessageQueue();
        await("the message to be readable", () -> producer.maxOffset(queue) == 1);
        DefaultMQPullConsumer consumer = scene.start(new DefaultMQPullConsumer(scene.name));

        Mqadmin.run("updateSubGroup -c DefaultCluster -g %s -s false", scene.name).has("success");
        int noPermission = 16;
        refused(noPermission, () -> consumer.pull(queue, "*", 0, 1));

        // The next pull creates the group anew, with the default settings.
        Mqadmin.run("deleteSubGroup -c DefaultCluster -g %s", scene.name).has("delete subscription group .* success");
        equal(List.of("one"), bodies(consumer.pull(queue, "*", 0, 1).getMsgFoundList()));
    }

    public static void connectionsAreListed(Scene scene) throws Exception {
        String topic = scene.topic(1);
        DefaultMQProducer producer = scene.producer();
        producer.send(message(topic, "paid", "one"));
        var consumer = new DefaultMQPushConsumer(scene.name);
        consumer.subscribe(topic, "paid");
        scene.listen(consumer).through("one");
        Cluster.awaitRoute("%RETRY%" + scene.name);

        Mqadmin.run("consumerConnection -g %s", scene.name)
                .has(consumer.getInstanceName() + " 127.0.0.1:\\d+ JAVA V5_5_1")
                .has("^" + topic + " paid")
                .has("MessageModel: CLUSTERING");
        Mqadmin.awaitLine(producer.getInstanceName() + " 127.0.0.1:\\d+ JAVA V5_5_1",
                "producerConnection -g %s -t %s", scene.name, topic);

        consumer.shutdown();
        Mqadmin.awaitLine("CODE: 206", "consumerConnection -g %s", scene.name);
    }

    public static void progressShowsTheLagAndAnOfflineGroupIsReset(Scene scene) throws Exception {
        String topic = scene.topic(1);
        DefaultMQProducer producer = scene.producer();
        producer.send(message(topic, "old"));
        var consumer = new DefaultMQPushConsumer(scene.name);
        consumer.subscribe(topic, "*");
        scene.listen(consumer).through("old");
        await("the periodic commit", () -> Cluster.committed(scene.name, topic) == 1);
        consumer.shutdown();

        producer.send(message(topic, "skipped"));
        long cut = cut();
        MessageQueue queue = producer.send(message(topic, "new")).getMessageQueue();
        await("the messages to be readable", () -> producer.maxOffset(queue) == 3);
        // Topic, broker, queue, broker offset, consumer offset, lag.
        Mqadmin.run("consumerProgress -g %s", scene.name)
                .has("^" + topic + " broker-a 0 3 1 2 ")
                .has("Diff Total: 2$");

        Mqadmin.run("resetOffsetByTime -g %s -t %s -s %d", scene.name, topic, cut).has("^broker-a 0 2 $");
        equal(List.of("new"), scene.listen(topic, "*").through("new"));
    }

    public static void onlineGroupIsReset(Scene scene) throws Exception {
        String topic = scene.topic(1);
        DefaultMQProducer producer = scene.producer();
        producer.send(message(topic, "old"));
        long cut = cut();
        producer.send(message(topic, "new"));
        Inbox inbox = scene.listen(topic, "*");
        inbox.through("new");

        // With -s the broker asks each member which queues it holds.
        Mqadmin.awaitLine("^" + topic + " broker-a 0 2 2 \\S+ 0 ", "consumerProgress -g %s -s true", scene.name);
        Mqadmin.run("resetOffsetByTime -g %s -t %s -s %d", scene.name, topic, cut).has("^broker-a 0 1 $");
        equal(List.of("old", "new", "new"), bodies(inbox.atLeast(3)));
    }

    /** A time that is after everything stored so far, and before everything stored from now on. */
    private static long cut() throws InterruptedException {
        long cut = System.currentTimeMillis() + 1;
        await("the clock", () -> System.currentTimeMillis() > cut);
        return cut;
    }
}

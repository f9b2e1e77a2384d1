package mqadmin;

import static support.Check.await;
import static support.Messages.message;

import java.util.List;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.MessageQueue;
import support.Cluster;
import support.Scene;

/** Creating, inspecting and deleting a topic. */
public final class TopicCommands {
    public static void topicIsCreatedShownAndDeleted(Scene scene) throws Exception {
        String topic = scene.name;
        Mqadmin.run("updateTopic -c DefaultCluster -t %s -r 2 -w 2", topic).has("create topic to .* success");
        Cluster.awaitRoute(topic);
        Mqadmin.run("topicList").has("^" + topic + "$");
        Mqadmin.run("topicRoute -t %s", topic)
                .has(Cluster.master())
                .has("\"readQueueNums\":2")
                .has("\"perm\":6");

        DefaultMQProducer producer = scene.producer();
        var queue = new MessageQueue(topic, "broker-a", 1);
        producer.send(message(topic, "one"), queue);
        await("the message to be readable", () -> producer.maxOffset(queue) == 1);
        // Broker, queue, minimum offset, maximum offset, last update.
        Mqadmin.run("topicStatus -t %s", topic).has("^broker-a 0 0 0 $").has("^broker-a 1 0 1 20\\d\\d-");

        Mqadmin.run("deleteTopic -c DefaultCluster -t %s", topic).has("from NameServer success");
        Mqadmin.run("topicList").lacks("^" + topic + "$");
        Mqadmin.attempt(null, "topicRoute -t %s", topic).has("CODE: 17");
    }

    public static void systemTopicsHaveRoutes(Scene scene) throws Exception {
        for (String topic : List.of("TBW102", "DefaultCluster", "broker-a", "DefaultCluster_REPLY_TOPIC",
                "SCHEDULE_TOPIC_XXXX", "RMQ_SYS_TRANS_HALF_TOPIC", "RMQ_SYS_TRACE_TOPIC")) {
            Mqadmin.run("topicRoute -t %s", topic).has(Cluster.master());
        }
    }
}

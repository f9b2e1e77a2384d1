package builtin;

import static support.Check.await;
import static support.Messages.message;

import support.Cluster;
import support.Scene;

/** Topics and offsets are not in the log. Our slave asks for them every second; Apache's would take a minute. */
public final class SlaveFollows {
    public static void topicAndOffsetReachTheSlave(Scene scene) throws Exception {
        String topic = scene.topic(1);
        scene.producer().send(message(topic, "consumed"));
        scene.listen(topic, "*").through("consumed");
        await("the slave to hold the offset",
                () -> Cluster.committedOn(Cluster.brokers().get(1L), scene.name, topic) == 1);
    }
}

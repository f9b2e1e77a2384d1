package client;

import static support.Check.await;
import static support.Messages.bodies;
import static support.Messages.message;

import java.util.List;
import java.util.stream.Stream;
import org.apache.rocketmq.client.QueryResult;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import support.Inbox;
import support.Scene;

/** Clients that opt in write their own trace, as messages keyed by the id of the message traced. */
public final class Traces {
    private static final String TRACE_TOPIC = "RMQ_SYS_TRACE_TOPIC";

    public static void sendAndConsumptionAreTraced(Scene scene) throws Exception {
        String id = tracedMessage(scene);
        DefaultMQProducer reader = scene.producer();
        for (String kind : List.of("Pub", "SubBefore", "SubAfter")) {
            await("a " + kind + " record", () -> {
                QueryResult found = reader.queryMessage(TRACE_TOPIC, id, 32, 0, Long.MAX_VALUE);
                // A record ends with byte 2, and its fields with byte 1.
                return Stream.of(String.join("", bodies(found.getMessageList())).split("\2"))
                        .anyMatch(record -> record.startsWith(kind + "\1") && record.contains(id));
            });
        }
    }

    /** Sends and consumes one message with tracing on, and returns its id. */
    public static String tracedMessage(Scene scene) throws Exception {
        String topic = scene.topic(1);
        var consumer = new DefaultMQPushConsumer(scene.name, true, TRACE_TOPIC);
        consumer.subscribe(topic, "*");
        Inbox inbox = scene.listen(consumer);
        DefaultMQProducer producer = scene.start(new DefaultMQProducer(scene.name, true, TRACE_TOPIC));
        SendResult sent = producer.send(message(topic, "traced"));
        inbox.through("traced");
        return sent.getMsgId();
    }
}

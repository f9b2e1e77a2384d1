package mqadmin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static support.Check.equal;

import client.Traces;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import support.Cluster;
import support.Scene;

/** Sending, printing and finding messages. */
public final class MessageCommands {
    public static void sentMessageIsPrinted(Scene scene) throws Exception {
        String topic = scene.topic(1);
        Mqadmin.run("sendMessage -t %s -c paid -p first", topic).has("^broker-a 0 SEND_OK \\w+$");
        Mqadmin.run("sendMessage -t %s -c shipped -p second", topic).has("SEND_OK");
        Mqadmin.awaitLine("BODY: second", "printMsg -t %s", topic);
        Mqadmin.run("printMsg -t %s -s paid", topic).has("BODY: first").lacks("BODY: second");
    }

    public static void messageIsQueriedThreeWays(Scene scene) throws Exception {
        String topic = scene.topic(1);
        DefaultMQProducer producer = scene.producer();
        SendResult other = producer.send(new Message(topic, "paid", "order-1", "other".getBytes(UTF_8)));
        SendResult wanted = producer.send(new Message(topic, "paid", "order-2", "wanted".getBytes(UTF_8)));

        // Apache builds its index after acknowledging the send.
        Mqadmin.awaitLine(wanted.getMsgId(), "queryMsgByKey -t %s -k order-2", topic);
        Mqadmin.run("queryMsgByKey -t %s -k order-2", topic).has(wanted.getMsgId() + " 0 1 ").lacks(other.getMsgId());
        equal("wanted", savedBody(Mqadmin.run("queryMsgByUniqueKey -t %s -i %s", topic, wanted.getMsgId())
                .has("^Keys: \\[order-2]")
                .has("^Queue Offset: 1$")));
        equal("wanted", savedBody(Mqadmin.run("queryMsgById -t %s -i %s", topic, wanted.getOffsetMsgId())
                .has("^Keys: \\[order-2]")
                .has("^Store Host: " + Cluster.master())));
    }

    /** These commands do not print the body, but leave it in a file under /tmp/rocketmq. */
    private static String savedBody(Mqadmin.Output output) throws IOException {
        Path file = Path.of(output.value("Message Body Path"));
        String body = Files.readString(file);
        Files.delete(file);
        return body;
    }

    public static void traceShowsProducerAndConsumer(Scene scene) throws Exception {
        String id = Traces.tracedMessage(scene);
        Mqadmin.awaitLine("^Pub " + scene.name + " .* success", "queryMsgTraceById -i %s", id);
        Mqadmin.awaitLine("^Sub " + scene.name + " .* success", "queryMsgTraceById -i %s", id);
    }
}

package client;

import static support.Check.check;
import static support.Check.equal;
import static support.Check.refused;
import static support.Messages.body;
import static support.Messages.message;

import java.util.Arrays;
import java.util.Random;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import support.Scene;

/** The client compresses bodies from 4 KiB up. The broker's limit of 4 MiB applies to what arrives. */
public final class LargeBodies {
    private static final int LIMIT = 4 * 1024 * 1024;
    private static final int MESSAGE_ILLEGAL = 13;

    public static void compressedBodyIsStoredSmall(Scene scene) throws Exception {
        String topic = scene.topic(1);
        String text = "z".repeat(LIMIT);
        scene.producer().send(message(topic, text));

        MessageExt received = scene.listen(topic, "*").atLeast(1).get(0);
        check(text.equals(body(received)), "the body comes back whole");
        check(received.getStoreSize() < LIMIT / 100, "the broker kept it compressed");
    }

    public static void fourMebibytesPassAndNoMore(Scene scene) throws Exception {
        String topic = scene.topic(1);
        DefaultMQProducer producer = scene.producer();
        // Take the client's compression and its own check out of the way.
        producer.setCompressMsgBodyOverHowmuch(Integer.MAX_VALUE);
        producer.setMaxMessageSize(2 * LIMIT);
        byte[] largest = new byte[LIMIT];
        new Random(1).nextBytes(largest);

        refused(MESSAGE_ILLEGAL, () -> producer.send(new Message(topic, new byte[LIMIT + 1])));
        equal(0L, producer.send(new Message(topic, largest)).getQueueOffset());
        MessageExt received = scene.listen(topic, "*").atLeast(1).get(0);
        check(Arrays.equals(largest, received.getBody()), "the body comes back whole");
    }
}

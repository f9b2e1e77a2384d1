package mixed;

import static support.Check.await;
import static support.Check.check;
import static support.Check.equal;
import static support.Messages.message;

import java.util.Arrays;
import java.util.Random;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import support.Cluster;
import support.Scene;

/** A slave copies the log of a SYNC_MASTER byte for byte, so an offset id finds the same message on both. */
public final class Replication {
    public static void slaveHoldsWhatTheMasterAcknowledged(Scene scene) throws Exception {
        String topic = scene.topic(1);
        DefaultMQProducer producer = scene.producer();
        await("the slave to register", () -> Cluster.brokers().containsKey(1L));
        // With inSyncReplicas=2 the master says SEND_OK only once a slave has confirmed the bytes.
        await("the slave to attach",
                () -> producer.send(message(topic, "probe")).getSendStatus() == SendStatus.SEND_OK);

        // Larger than a replication chunk of 32 KiB, so the record arrives in pieces.
        byte[] large = new byte[100_000];
        new Random(1).nextBytes(large);
        SendResult sent = producer.send(new Message(topic, large));
        equal(SendStatus.SEND_OK, sent.getSendStatus());

        // An offset id is address, port and CommitLog offset: put the slave's port in.
        int slavePort = Integer.parseInt(Cluster.brokers().get(1L).split(":")[1]);
        String id = sent.getOffsetMsgId();
        String idOnSlave = "%s%08X%s".formatted(id.substring(0, 8), slavePort, id.substring(16));
        await("the slave to serve it", () -> producer.viewMessage(topic, idOnSlave) != null);
        MessageExt copy = producer.viewMessage(topic, idOnSlave);
        equal(sent.getMsgId(), copy.getMsgId());
        equal(sent.getQueueOffset(), copy.getQueueOffset());
        check(Arrays.equals(large, copy.getBody()), "the slave's copy is whole");
    }
}

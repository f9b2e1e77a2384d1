package client;

import static support.Check.check;
import static support.Check.equal;
import static support.Messages.bodies;
import static support.Messages.message;

import java.util.List;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.MessageExt;
import support.Scene;

/** A batch is one request, and becomes ordinary messages at consecutive offsets of one queue. */
public final class Batches {
    public static void batchLandsInOneQueue(Scene scene) throws Exception {
        String topic = scene.topic(4);
        SendResult result = scene.producer().send(
                List.of(message(topic, "A", "one"), message(topic, "B", "two"), message(topic, "A", "three")));
        equal(3, result.getOffsetMsgId().split(",").length);

        List<MessageExt> received = scene.listen(topic, "*").atLeast(3);
        equal(List.of("one", "two", "three"), bodies(received));
        equal(List.of("A", "B", "A"), received.stream().map(MessageExt::getTags).toList());
        equal(List.of(0L, 1L, 2L), received.stream().map(MessageExt::getQueueOffset).toList());
        int queue = result.getMessageQueue().getQueueId();
        check(received.stream().allMatch(message -> message.getQueueId() == queue), "all are in queue " + queue);
    }
}

package support;

import static support.Check.await;
import static support.Messages.bodies;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyContext;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.common.message.MessageExt;

/** A listener that accepts every message and remembers the order of arrival. */
public final class Inbox implements MessageListenerConcurrently {
    private final List<MessageExt> received = new CopyOnWriteArrayList<>();

    @Override
    public ConsumeConcurrentlyStatus consumeMessage(List<MessageExt> messages, ConsumeConcurrentlyContext context) {
        received.addAll(messages);
        return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
    }

    /** Everything received, once there are at least this many. */
    public List<MessageExt> atLeast(int count) throws InterruptedException {
        await(count + " messages", () -> received.size() >= count);
        return List.copyOf(received);
    }

    /**
     * Every body received, once these have come. A queue is read in order, so waiting for its last message
     * shows that the missing ones will never come, without a sleep.
     */
    public List<String> through(String... texts) throws InterruptedException {
        await("the messages " + List.of(texts), () -> bodies(received).containsAll(List.of(texts)));
        return bodies(received);
    }
}

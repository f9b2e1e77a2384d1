package client5;

import static support.Check.check;
import static support.Check.equal;
import static support.Check.refused;
import static support.Messages.bodies;
import static support.Messages.body;
import static support.Messages.message;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import support.Scene;

/** Delivery at a chosen time, which clients have had since 5.0. */
public final class Timers {
    private static final int MESSAGE_ILLEGAL = 13;

    public static void timersAreNeverEarly(Scene scene) throws Exception {
        String topic = scene.topic(1);
        DefaultMQProducer producer = scene.producer();
        long due = System.currentTimeMillis() + 2000;
        Message at = message(topic, "at a time");
        at.setDeliverTimeMs(due);
        Message afterSeconds = message(topic, "after seconds");
        afterSeconds.setDelayTimeSec(2);
        Message afterMillis = message(topic, "after milliseconds");
        afterMillis.setDelayTimeMs(2000);
        Message tomorrow = message(topic, "tomorrow");
        tomorrow.setDelayTimeSec(Duration.ofDays(1).toSeconds());
        for (Message timer : List.of(tomorrow, at, afterSeconds, afterMillis)) {
            producer.send(timer);
        }

        List<MessageExt> received = scene.listen(topic, "*").atLeast(3);
        equal(Set.of("at a time", "after seconds", "after milliseconds"), Set.copyOf(bodies(received)));
        for (MessageExt timer : received) {
            check(timer.getStoreTimestamp() >= due, "'" + body(timer) + "' entered its queue no earlier than due");
        }
    }

    public static void timerPastTheLimitIsRefused(Scene scene) throws Exception {
        Message distant = message(scene.topic(1), "next year");
        distant.setDelayTimeSec(Duration.ofDays(365).toSeconds());
        refused(MESSAGE_ILLEGAL, () -> scene.producer().send(distant));
    }
}

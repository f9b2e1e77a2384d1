package client;

import static support.Check.check;
import static support.Check.equal;
import static support.Messages.message;

import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import support.Inbox;
import support.Scene;

/** A delay level picks a time from the broker's table, in which level 2 is set to two seconds here. */
public final class Delays {
    public static void delayedMessageIsNeverEarly(Scene scene) throws Exception {
        String topic = scene.topic(1);
        Inbox inbox = scene.listen(topic, "reminder");
        Message reminder = message(topic, "reminder", "later");
        reminder.setDelayTimeLevel(2);
        SendResult sent = scene.producer().send(reminder);

        MessageExt received = inbox.atLeast(1).get(0);
        equal(sent.getMsgId(), received.getMsgId());
        equal(topic, received.getTopic());
        long heldMs = received.getStoreTimestamp() - received.getBornTimestamp();
        check(heldMs >= 2000, "it entered its queue after 2 s, not " + heldMs + " ms");
    }
}

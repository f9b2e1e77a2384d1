package client;

import static support.Check.equal;
import static support.Messages.body;
import static support.Messages.message;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import support.Inbox;
import support.Scene;

/** A half message stays hidden until it is committed. If nobody decides, the broker asks the producer group. */
public final class Transactions {
    /** Stands for the database that the producers of a group share. */
    private record Ledger(Map<String, LocalTransactionState> outcomes, boolean decides) implements TransactionListener {
        @Override
        public LocalTransactionState executeLocalTransaction(Message message, Object outcome) {
            outcomes.put(body(message), (LocalTransactionState) outcome);
            return checkOutcome(message);
        }

        @Override
        public LocalTransactionState checkLocalTransaction(MessageExt message) {
            return checkOutcome(message);
        }

        private LocalTransactionState checkOutcome(Message message) {
            LocalTransactionState outcome = outcomes.get(body(message));
            return decides && outcome != null ? outcome : LocalTransactionState.UNKNOW;
        }
    }

    public static void onlyCommitsAreDeliveredAndAPeerAnswersCheckBack(Scene scene) throws Exception {
        String topic = scene.topic(1);
        Inbox inbox = scene.listen(topic, "*");
        Map<String, LocalTransactionState> outcomes = new ConcurrentHashMap<>();

        TransactionMQProducer peer = producer(scene, new Ledger(outcomes, true));
        peer.sendMessageInTransaction(message(topic, "rolled back"), LocalTransactionState.ROLLBACK_MESSAGE);
        peer.sendMessageInTransaction(message(topic, "undecided"), LocalTransactionState.UNKNOW);
        peer.sendMessageInTransaction(message(topic, "committed"), LocalTransactionState.COMMIT_MESSAGE);
        inbox.through("committed");

        // This one records its outcomes, and goes away without telling the broker.
        TransactionMQProducer silent = producer(scene, new Ledger(outcomes, false));
        silent.sendMessageInTransaction(message(topic, "orphan, failed"), LocalTransactionState.ROLLBACK_MESSAGE);
        silent.sendMessageInTransaction(message(topic, "orphan, done"), LocalTransactionState.COMMIT_MESSAGE);
        silent.shutdown();

        // A set, because Apache may deliver a commit twice when a check crosses it.
        equal(Set.of("committed", "orphan, done"), Set.copyOf(inbox.through("orphan, done")));
    }

    private static TransactionMQProducer producer(Scene scene, Ledger ledger) throws Exception {
        var producer = new TransactionMQProducer(scene.name);
        producer.setTransactionListener(ledger);
        return scene.start(producer);
    }
}

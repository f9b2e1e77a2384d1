package support;

import static support.Check.await;

import java.util.ArrayDeque;
import java.util.Deque;
import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.client.consumer.DefaultLitePullConsumer;
import org.apache.rocketmq.client.consumer.DefaultMQPullConsumer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;

/** One example's own names and clients, so that examples can run side by side on one broker. */
public final class Scene {
    /** Unique to the example; it serves as the group name and begins the name of each topic. */
    public final String name;

    private final Deque<Runnable> shutdowns = new ArrayDeque<>();
    private int topics;

    Scene(String name) {
        this.name = name;
    }

    public String topic(int queues) throws Exception {
        String topic = name + "-" + ++topics;
        Cluster.createTopic(topic, queues);
        return topic;
    }

    public DefaultMQProducer producer() throws Exception {
        return start(new DefaultMQProducer(name));
    }

    /** Starts a push consumer of the example's group. */
    public Inbox listen(String topic, String tags) throws MQClientException {
        var consumer = new DefaultMQPushConsumer(name);
        consumer.subscribe(topic, tags);
        return listen(consumer);
    }

    public Inbox listen(DefaultMQPushConsumer consumer) throws MQClientException {
        var inbox = new Inbox();
        consumer.registerMessageListener(inbox);
        // With one thread, the inbox sees a queue's messages in the order stored.
        consumer.setConsumeThreadMin(1);
        consumer.setConsumeThreadMax(1);
        start(consumer);
        return inbox;
    }

    public <P extends DefaultMQProducer> P start(P producer) throws Exception {
        configure(producer, producer::shutdown);
        producer.setSendMsgTimeout(Check.PATIENCE_MS);
        producer.start();
        // Connect now. A send that waits 3 s for the client's first route poll takes its topic for a new one.
        await("the NameServer", () -> !producer.fetchPublishMessageQueues("TBW102").isEmpty());
        return producer;
    }

    public DefaultMQPushConsumer start(DefaultMQPushConsumer consumer) throws MQClientException {
        configure(consumer, consumer::shutdown);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.start();
        return consumer;
    }

    public DefaultLitePullConsumer start(DefaultLitePullConsumer consumer) throws MQClientException {
        configure(consumer, consumer::shutdown);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.start();
        return consumer;
    }

    public DefaultMQPullConsumer start(DefaultMQPullConsumer consumer) throws MQClientException {
        configure(consumer, consumer::shutdown);
        consumer.start();
        return consumer;
    }

    private void configure(ClientConfig client, Runnable shutdown) {
        client.setNamesrvAddr(Cluster.NAMESRV);
        // Its own client id and connection, as if it were a process of its own.
        client.setInstanceName(name + "-" + shutdowns.size());
        // A consumer that starts may be told "stale subscription" until its next heartbeat, by default in 30 s.
        client.setHeartbeatBrokerInterval(1000);
        client.setMqClientApiTimeout(Check.PATIENCE_MS);
        shutdowns.push(shutdown);
    }

    void close() {
        shutdowns.forEach(Runnable::run);
    }
}

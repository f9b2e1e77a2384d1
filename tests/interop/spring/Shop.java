package spring;

import static support.Check.await;
import static support.Check.equal;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.spring.annotation.RocketMQMessageListener;
import org.apache.rocketmq.spring.annotation.RocketMQTransactionListener;
import org.apache.rocketmq.spring.core.RocketMQListener;
import org.apache.rocketmq.spring.core.RocketMQLocalTransactionListener;
import org.apache.rocketmq.spring.core.RocketMQLocalTransactionState;
import org.apache.rocketmq.spring.core.RocketMQPushConsumerLifecycleListener;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.messaging.Message;
import org.springframework.messaging.support.MessageBuilder;
import org.springframework.stereotype.Component;
import support.Check;
import support.Cluster;
import support.Scene;

/** A Spring Boot application: the template sends, and annotated beans listen and decide transactions. */
@SpringBootApplication(proxyBeanMethods = false)
public class Shop {
    /** Travels as JSON. */
    public static class Order {
        public String item;

        static Order of(String item) {
            var order = new Order();
            order.item = item;
            return order;
        }
    }

    @Component
    @RocketMQMessageListener(
            topic = "spring-orders", selectorExpression = "paid", consumerGroup = "spring-warehouse",
            consumeThreadNumber = 1, consumeThreadMax = 1)
    public static class Warehouse implements RocketMQListener<Order>, RocketMQPushConsumerLifecycleListener {
        final Set<String> received = ConcurrentHashMap.newKeySet();

        @Override
        public void onMessage(Order order) {
            received.add(order.item);
        }

        @Override
        public void prepareStart(DefaultMQPushConsumer consumer) {
            consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
            consumer.setHeartbeatBrokerInterval(1000);
        }
    }

    /** Answers with the state that the sender passes and, when the broker asks, commits all but one item. */
    @RocketMQTransactionListener
    public static class Till implements RocketMQLocalTransactionListener {
        @Override
        @SuppressWarnings("rawtypes") // as the interface declares it
        public RocketMQLocalTransactionState executeLocalTransaction(Message message, Object state) {
            return (RocketMQLocalTransactionState) state;
        }

        @Override
        @SuppressWarnings("rawtypes")
        public RocketMQLocalTransactionState checkLocalTransaction(Message message) {
            return message.getHeaders().get("item").equals("cancelled")
                    ? RocketMQLocalTransactionState.ROLLBACK
                    : RocketMQLocalTransactionState.COMMIT;
        }
    }

    public static void templateReachesListenerAndTransactionsAreDecided(Scene scene) throws Exception {
        Cluster.createTopic("spring-orders", 1);
        var application = new SpringApplicationBuilder(Shop.class).properties(Map.of(
                "rocketmq.name-server", Cluster.NAMESRV,
                "rocketmq.producer.group", "spring-shop",
                "rocketmq.producer.send-message-timeout", Check.PATIENCE_MS));
        try (var context = application.run()) {
            RocketMQTemplate template = context.getBean(RocketMQTemplate.class);
            Set<String> received = context.getBean(Warehouse.class).received;

            template.convertAndSend("spring-orders:unpaid", Order.of("filtered out"));
            template.convertAndSend("spring-orders:paid", Order.of("plain"));
            template.syncSendOrderly("spring-orders:paid", Order.of("orderly"), "customer-7");
            transact(template, "cancelled", RocketMQLocalTransactionState.ROLLBACK);
            transact(template, "committed", RocketMQLocalTransactionState.COMMIT);
            transact(template, "checked", RocketMQLocalTransactionState.UNKNOWN);

            await("four orders", () -> received.size() >= 4);
            equal(Set.of("plain", "orderly", "committed", "checked"), received);
        }
    }

    private static void transact(RocketMQTemplate template, String item, RocketMQLocalTransactionState state) {
        Message<Order> message = MessageBuilder.withPayload(Order.of(item)).setHeader("item", item).build();
        template.sendMessageInTransaction("spring-orders:paid", message, state);
    }
}

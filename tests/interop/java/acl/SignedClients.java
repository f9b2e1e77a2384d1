package acl;

import static support.Check.check;
import static support.Check.refused;
import static support.Messages.message;

import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.client.consumer.DefaultMQPullConsumer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragely;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.RPCHook;
import support.Cluster;
import support.Scene;

/** Clients on a broker with access control, after Users has let `shop` send to and read `orders`. */
public final class SignedClients {
    private static final int NO_PERMISSION = 16;

    public static void rightUserOnItsTopicGetsThrough(Scene scene) throws Exception {
        Cluster.awaitRoute("orders");
        RPCHook shop = signedBy("shop", "shop-secret");
        scene.start(new DefaultMQProducer(scene.name, shop)).send(message("orders", scene.name));

        var consumer = new DefaultMQPushConsumer("shop-" + scene.name, shop, new AllocateMessageQueueAveragely());
        consumer.subscribe("orders", "*");
        check(!scene.listen(consumer).through(scene.name).contains("intruder"), "no refused message was stored");
    }

    public static void everyoneElseIsRefused(Scene scene) throws Exception {
        refusedToSend(scene, null, "orders");
        refusedToSend(scene, signedBy("shop", "wrong-secret"), "orders");
        refusedToSend(scene, signedBy("former", "former-secret"), "orders");
        refusedToSend(scene, signedBy("shop", "shop-secret"), "payroll");
    }

    public static void readingNeedsTopicAndGroup(Scene scene) throws Exception {
        RPCHook shop = signedBy("shop", "shop-secret");
        refusedToPull(scene, new DefaultMQPullConsumer("shop-anonymous"), "orders");
        refusedToPull(scene, new DefaultMQPullConsumer("shop-curious", shop), "payroll");
        refusedToPull(scene, new DefaultMQPullConsumer("accounting", shop), "orders");
    }

    private static void refusedToSend(Scene scene, RPCHook credentials, String topic) throws Exception {
        Cluster.awaitRoute(topic);
        DefaultMQProducer producer = scene.start(new DefaultMQProducer(scene.name, credentials));
        refused(NO_PERMISSION, () -> producer.send(message(topic, "intruder")));
    }

    private static void refusedToPull(Scene scene, DefaultMQPullConsumer consumer, String topic) throws Exception {
        Cluster.awaitRoute(topic);
        scene.start(consumer);
        refused(NO_PERMISSION, () -> consumer.pull(new MessageQueue(topic, "broker-a", 0), "*", 0, 1));
    }

    private static RPCHook signedBy(String user, String secret) {
        return new AclClientRPCHook(new SessionCredentials(user, secret));
    }
}

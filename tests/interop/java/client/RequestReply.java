package client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static support.Check.equal;
import static support.Messages.body;
import static support.Messages.message;

import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.utils.MessageUtil;
import org.apache.rocketmq.common.message.MessageExt;
import support.Check;
import support.Scene;

/** The consumer sends a reply, and the broker pushes it to the producer that is waiting. */
public final class RequestReply {
    public static void requestGetsItsOwnReply(Scene scene) throws Exception {
        String topic = scene.topic(1);
        DefaultMQProducer replier = scene.start(new DefaultMQProducer(scene.name + "-replier"));
        var server = new DefaultMQPushConsumer(scene.name);
        server.subscribe(topic, "*");
        server.registerMessageListener((MessageListenerConcurrently) (requests, context) -> {
            try {
                MessageExt request = requests.get(0);
                replier.send(MessageUtil.createReplyMessage(request, ("re: " + body(request)).getBytes(UTF_8)));
                return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
            } catch (Exception failure) {
                failure.printStackTrace();
                return ConsumeConcurrentlyStatus.RECONSUME_LATER;
            }
        });
        scene.start(server);

        DefaultMQProducer requester = scene.producer();
        equal("re: one", body(requester.request(message(topic, "one"), Check.PATIENCE_MS)));
        equal("re: two", body(requester.request(message(topic, "two"), Check.PATIENCE_MS)));
    }
}

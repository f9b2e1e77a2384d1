package support;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import org.apache.rocketmq.common.message.Message;

/** Messages whose bodies are text. */
public final class Messages {
    private Messages() {}

    public static Message message(String topic, String text) {
        return new Message(topic, text.getBytes(UTF_8));
    }

    public static Message message(String topic, String tag, String text) {
        return new Message(topic, tag, text.getBytes(UTF_8));
    }

    public static String body(Message message) {
        return new String(message.getBody(), UTF_8);
    }

    public static List<String> bodies(List<? extends Message> messages) {
        return messages.stream().map(Messages::body).toList();
    }
}

package mqadmin;

import static support.Check.check;
import static support.Messages.message;

import org.apache.rocketmq.client.producer.SendResult;
import support.Cluster;
import support.Scene;

/** What a broker says about itself. */
public final class BrokerCommands {
    public static void clusterListShowsTheBroker(Scene scene) throws Exception {
        Mqadmin.run("clusterList").has("^DefaultCluster broker-a 0 " + Cluster.master() + " V5_5_1 .* true$");
        Mqadmin.run("clusterList -m").has("^DefaultCluster broker-a \\d+ \\d+ \\d+ \\d+$");
    }

    public static void brokerStatusFollowsTheLog(Scene scene) throws Exception {
        SendResult sent = scene.producer().send(message(scene.topic(1), "counted"));
        // The last 16 hexadecimal digits of an offset id are the message's place in the CommitLog.
        long offset = Long.parseLong(sent.getOffsetMsgId().substring(16), 16);

        Mqadmin.Output status = Mqadmin.run("brokerStatus -b %s", Cluster.master())
                .has("^brokerVersionDesc : V5_5_1$")
                .has("^msgPutTotalTodayNow : [1-9]");
        check(Long.parseLong(status.value("commitLogMaxOffset")) > offset, "the log ends after " + offset);
    }

    public static void getBrokerConfigShowsWhatWasSet(Scene scene) throws Exception {
        Mqadmin.run("getBrokerConfig -b %s", Cluster.master())
                .has("^brokerName = broker-a$")
                .has("^messageDelayLevel = 1s 2s 1s 1s 1s$")
                .has("^enablePropertyFilter = true$");
    }
}

package mixed;

import static support.Check.await;
import static support.Check.equal;
import static support.Messages.message;

import java.util.List;
import mqadmin.Mqadmin;
import support.Cluster;
import support.Scene;

/** A broker keeps its NameServer up to date, whichever of the two is Apache's. */
public final class Routes {
    public static void routesFollowTheBroker(Scene scene) throws Exception {
        String topic = scene.topic(2);
        Mqadmin.awaitLine("^DefaultCluster broker-a 0 " + Cluster.master() + " V5_5_1", "clusterList");
        scene.producer().send(message(topic, "routed"));
        equal(List.of("routed"), scene.listen(topic, "*").through("routed"));

        Cluster.createTopic(topic, 5);
        await("the route to grow", () -> Cluster.awaitRoute(topic) == 5);
    }

    public static void createdBySendIsRouted(Scene scene) throws Exception {
        scene.producer().send(message(scene.name, "first"));
        equal(4, Cluster.awaitRoute(scene.name));
    }
}

package acl;

import java.util.List;
import mqadmin.Mqadmin;
import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.remoting.RPCHook;
import support.Scene;

/** ACL 2.0: the super user from broker.conf makes users and policies with mqadmin. SignedClients then uses them. */
public final class Users {
    private static final RPCHook ROOT = new AclClientRPCHook(new SessionCredentials("root", "root-secret"));

    public static void superUserGrantsAccess(Scene scene) throws Exception {
        for (String topic : List.of("orders", "payroll")) {
            asRoot("updateTopic -t " + topic + " -r 1 -w 1").has("success");
        }
        asRoot("createUser -u shop -p shop-secret").has("success");
        asRoot("createAcl -s User:shop -r Topic:orders -a Pub,Sub -d Allow").has("success");
        asRoot("createAcl -s User:shop -r Group:shop-* -a Sub -d Allow").has("success");
        asRoot("getAcl -s User:shop").has("User:shop .*Topic:orders .*Allow").lacks("payroll");

        asRoot("createUser -u former -p former-secret").has("success");
        asRoot("createAcl -s User:former -r Topic:orders -a Pub -d Allow").has("success");
        asRoot("listUser").has("^shop ").has("^former ");
        asRoot("deleteUser -u former").has("success");
        asRoot("listUser").has("^shop ").lacks("^former ");

        var shop = new AclClientRPCHook(new SessionCredentials("shop", "shop-secret"));
        Mqadmin.attempt(shop, "createAcl -c DefaultCluster -s User:shop -r Topic:payroll -a Pub -d Allow")
                .has("CODE: 16");
        Mqadmin.attempt(null, "deleteTopic -c DefaultCluster -t orders").has("CODE: 16");
    }

    private static Mqadmin.Output asRoot(String command) {
        return Mqadmin.attempt(ROOT, command + " -c DefaultCluster").lacks("Exception");
    }
}

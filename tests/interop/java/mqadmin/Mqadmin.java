package mqadmin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static support.Check.await;
import static support.Check.check;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.regex.Pattern;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.tools.command.MQAdminStartup;
import support.Cluster;

/** Calls mqadmin's own main class inside this JVM, which saves starting one for every command. */
public final class Mqadmin extends MQAdminStartup {
    /** What a command printed. mqadmin exits with 0 whatever happens, so this is all there is to judge by. */
    public record Output(String text) {
        /** Whether some line matches the regular expression, in which a blank stands for any run of blanks. */
        public boolean shows(String line) {
            return Pattern.compile(line.replace(" ", "[ \\t]+"), Pattern.MULTILINE).matcher(text).find();
        }

        public Output has(String line) {
            check(shows(line), "mqadmin prints /" + line + "/ in:\n" + text);
            return this;
        }

        /** The rest of the line that begins with "name:". */
        public String value(String name) {
            var line = Pattern.compile("^" + name + " *: *(.*)", Pattern.MULTILINE).matcher(text);
            check(line.find(), "mqadmin prints " + name + " in:\n" + text);
            return line.group(1).strip();
        }

        public Output lacks(String line) {
            check(!shows(line), "mqadmin does not print /" + line + "/ in:\n" + text);
            return this;
        }
    }

    private Mqadmin() {}

    /** Runs a command line, given as a format and its values, and insists that it throws nothing. */
    public static Output run(String format, Object... values) {
        return attempt(null, format, values).lacks("Exception");
    }

    /** Repeats a command line until it prints what a heartbeat or an index has yet to make true. */
    public static void awaitLine(String line, String format, Object... values) throws InterruptedException {
        await("mqadmin to print /" + line + "/", () -> {
            Output output = attempt(null, format, values);
            if (!output.shows(line)) {
                throw new IllegalStateException("last printed:\n" + output.text());
            }
            return true;
        });
    }

    /** Runs a command line that may fail, signed by the hook if there is one. */
    public static synchronized Output attempt(RPCHook credentials, String format, Object... values) {
        String[] args = (format.formatted(values) + " -n " + Cluster.NAMESRV).split(" ");
        PrintStream out = System.out;
        PrintStream err = System.err;
        var printed = new ByteArrayOutputStream();
        System.setOut(new PrintStream(printed, true, UTF_8));
        System.setErr(System.out);
        try {
            // Some commands keep their client after shutting it down, so each call gets new ones.
            SUB_COMMANDS.clear();
            main0(args, credentials);
        } finally {
            System.setOut(out);
            System.setErr(err);
        }
        return new Output(printed.toString(UTF_8));
    }
}

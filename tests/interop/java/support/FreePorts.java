package support;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Random;
import java.util.stream.IntStream;

/** Prints the first of COUNT consecutive free ports, below the range that systems give to outgoing connections. */
public final class FreePorts {
    private FreePorts() {}

    public static void main(String[] args) {
        int count = Integer.parseInt(args[0]);
        int first = new Random().ints(100, 25_000, 26_000 - count)
                .filter(port -> IntStream.range(port, port + count).allMatch(FreePorts::isFree))
                .findFirst()
                .orElseThrow(() -> new IllegalStateException("too few free ports between 25000 and 25999"));
        System.out.println(first);
    }

    private static boolean isFree(int port) {
        try (var socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            return socket.isBound();
        } catch (IOException busy) {
            return false;
        }
    }
}

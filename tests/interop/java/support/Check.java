package support;

import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;

/** Assertions. Nothing here judges speed: the deadline only turns a hang into a failure. */
public final class Check {
    public static final int PATIENCE_MS = 90_000;

    private Check() {}

    public static void check(boolean condition, String claim) {
        if (!condition) {
            throw new AssertionError("not true: " + claim);
        }
    }

    public static <T> void equal(T expected, T actual) {
        if (!Objects.equals(expected, actual)) {
            throw new AssertionError("expected " + expected + " but got " + actual);
        }
    }

    /** Waits for a condition. An exception, such as "no route", counts as "not yet". */
    public static void await(String what, Callable<Boolean> condition) throws InterruptedException {
        long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(PATIENCE_MS);
        Exception last = null;
        while (System.nanoTime() < deadline) {
            try {
                if (condition.call()) {
                    return;
                }
            } catch (Exception notYet) {
                last = notYet;
            }
            Thread.sleep(100);
        }
        throw new AssertionError("gave up waiting for " + what, last);
    }

    /** Asserts that a call fails with this RocketMQ response code, however the client wraps it. */
    public static void refused(int code, Callable<?> call) {
        Object result;
        try {
            result = call.call();
        } catch (Exception failure) {
            for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
                if (cause instanceof MQBrokerException e && e.getResponseCode() == code
                        || cause instanceof MQClientException c && c.getResponseCode() == code) {
                    return;
                }
            }
            throw new AssertionError("expected response code " + code, failure);
        }
        throw new AssertionError("expected response code " + code + " but got " + result);
    }
}

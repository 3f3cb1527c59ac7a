package dev.quorate.test;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;

import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigDef.Importance;
import org.apache.kafka.common.config.ConfigDef.Type;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.source.SourceConnector;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.SourceTask;

/**
 * Each task writes "TASK SEQUENCE RUN MILLIS SAY" to partition 0 at a steady pace. RUN is new whenever the task starts, and the
 * sequence goes on from its offset. So the topic tells when a task stood still, when it restarted, and what config it had.
 */
public final class TickerSource extends SourceConnector {
    private static final ConfigDef CONFIG = new ConfigDef()
            .define("topic", Type.STRING, Importance.HIGH, "Where the records go")
            .define("interval.ms", Type.INT, 200, Importance.LOW, "The time between a task's records")
            .define("say", Type.STRING, "", Importance.LOW, "The end of each record, and of a failure's message")
            .define("fail.until", Type.LONG, 0L, Importance.LOW, "A task fails if it runs before this time");
    private static final long LONGEST_POLL_MS = 500;

    private Map<String, String> settings;

    @Override
    public String version() {
        return "1";
    }

    @Override
    public ConfigDef config() {
        return CONFIG;
    }

    @Override
    public void start(Map<String, String> settings) {
        this.settings = settings;
    }

    @Override
    public void stop() {}

    @Override
    public Class<? extends Task> taskClass() {
        return Ticker.class;
    }

    @Override
    public List<Map<String, String>> taskConfigs(int count) {
        return IntStream.range(0, count).mapToObj(this::taskConfig).toList();
    }

    private Map<String, String> taskConfig(int task) {
        Map<String, String> own = new HashMap<>(settings);
        own.put("task", String.valueOf(task));
        return own;
    }

    @Override
    public boolean alterOffsets(Map<String, String> settings, Map<Map<String, ?>, Map<String, ?>> offsets) {
        return true;
    }

    public static final class Ticker extends SourceTask {
        private final String run = UUID.randomUUID().toString();
        private AbstractConfig config;
        private Map<String, String> partition;
        private long sequence;
        private long due;

        @Override
        public String version() {
            return "1";
        }

        @Override
        public void start(Map<String, String> settings) {
            config = new AbstractConfig(CONFIG, settings, false);
            partition = Map.of("task", settings.get("task"));
            Map<String, Object> offset = context.offsetStorageReader().offset(partition);
            sequence = offset == null ? 0 : ((Number) offset.get("sequence")).longValue();
        }

        @Override
        public void stop() {}

        @Override
        public List<SourceRecord> poll() throws InterruptedException {
            long now = System.currentTimeMillis();
            String say = config.getString("say");
            if (now < config.getLong("fail.until")) {
                throw new ConnectException("The ticker is jammed", new IllegalStateException("it cannot say " + say));
            }
            if (now < due) {
                Thread.sleep(Math.min(due - now, LONGEST_POLL_MS));
                return null;
            }
            due = now + config.getInt("interval.ms");
            sequence++;
            String value = partition.get("task") + " " + sequence + " " + run + " " + now + " " + say;
            Map<String, Long> offset = Map.of("sequence", sequence);
            return List.of(new SourceRecord(partition, offset, config.getString("topic"), 0, Schema.STRING_SCHEMA, value));
        }
    }
}

import java.lang.reflect.Field;
import java.util.*;
import java.util.stream.Collectors;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.server.config.ConfigSynonym;
import org.apache.kafka.server.config.ServerTopicConfigSynonyms;

/** Prints one line for each server setting of the Kafka on the class path. */
public class KafkaKeys {
    private static final String NONE = "-";
    private static final String DYNAMIC_CONFIG_BEFORE_4_3 = "kafka.server.DynamicBrokerConfig$";
    private static final String DYNAMIC_CONFIG = "org.apache.kafka.server.config.DynamicBrokerConfig";

    public static void main(String[] args) throws Exception {
        Map<String, String> updateModes = updateModes();
        Map<String, String> topicNames = new HashMap<>();
        Map<String, String> fallbacks = new HashMap<>();
        ServerTopicConfigSynonyms.ALL_TOPIC_CONFIG_SYNONYMS.forEach((topicName, synonyms) -> {
            String main = synonyms.get(0).name();
            topicNames.put(main, topicName);
            if (synonyms.size() > 1) {
                fallbacks.put(main, synonyms.stream().skip(1).map(KafkaKeys::fallback).collect(Collectors.joining(",")));
            }
        });

        row("# name", "type", "default", "rule", "update", "falls back to", "name on a topic");
        for (ConfigDef.ConfigKey key : new TreeMap<>(kafka.server.KafkaConfig.configDef().configKeys()).values()) {
            row(key.name,
                key.type.name().toLowerCase(Locale.ROOT),
                defaultOf(key),
                rule(key, key.validator),
                updateModes.getOrDefault(key.name, "read-only"),
                fallbacks.getOrDefault(key.name, NONE),
                topicNames.getOrDefault(key.name, NONE));
        }
    }

    @SuppressWarnings("unchecked")
    private static Map<String, String> updateModes() throws Exception {
        String method = "dynamicConfigUpdateModes";
        try {
            return (Map<String, String>) Class.forName(DYNAMIC_CONFIG).getMethod(method).invoke(null);
        } catch (ClassNotFoundException olderKafka) {
            Class<?> scalaObject = Class.forName(DYNAMIC_CONFIG_BEFORE_4_3);
            return (Map<String, String>) scalaObject.getMethod(method).invoke(scalaObject.getField("MODULE$").get(null));
        }
    }

    private static String fallback(ConfigSynonym synonym) {
        return synonym.name() + "*" + synonym.converter().apply("1");
    }

    private static String defaultOf(ConfigDef.ConfigKey key) {
        if (!key.hasDefault() || key.defaultValue == null) return NONE;
        return "=" + ConfigDef.convertToString(key.defaultValue, key.type);
    }

    private static String rule(ConfigDef.ConfigKey key, Object validator) throws Exception {
        if (validator == null) return NONE;
        return switch (validator.getClass().getSimpleName()) {
            case "Range" -> "range " + bound(field(validator, "min")) + " " + bound(field(validator, "max"));
            case "ValidString" -> "one-of " + words(field(validator, "validStrings"));
            case "CaseInsensitiveValidString" -> "any-case " + words(field(validator, "validStrings"));
            case "NonEmptyString" -> "non-empty";
            case "ValidList" -> listRule(key, validator);
            case "CompositeValidator" -> {
                Set<String> rules = new TreeSet<>();
                for (Object part : (Collection<?>) field(validator, "validators")) rules.add(rule(key, part));
                rules.remove(NONE);
                yield rules.isEmpty() ? NONE : String.join(";", rules);
            }
            default -> key.type == ConfigDef.Type.INT ? probedRange(key) : NONE;
        };
    }

    private static String listRule(ConfigDef.ConfigKey key, Object validator) throws Exception {
        List<String> rules = new ArrayList<>();
        String allowed = words(field(field(validator, "validString"), "validStrings"));
        if (!allowed.isEmpty()) rules.add("one-of " + allowed);
        if (!passes(key, List.of())) rules.add("non-empty");
        return rules.isEmpty() ? NONE : String.join(";", rules);
    }

    /** Compression levels are checked by lambdas, which can only be tried. */
    private static String probedRange(ConfigDef.ConfigKey key) {
        int limit = 1 << 18;
        int[] valid = java.util.stream.IntStream.rangeClosed(-limit, limit)
            .filter(n -> Math.abs(n) <= 64 || Math.abs(n) % (limit / 2) <= 1)
            .filter(n -> passes(key, n)).toArray();
        if (valid.length == 0) return NONE;
        int min = valid[0], max = valid[valid.length - 1];
        String range = "range " + (min == -limit ? NONE : min) + " " + (max == limit ? NONE : max);
        return min < 0 && max > 0 && !passes(key, 0) ? range + ";non-zero" : range;
    }

    private static boolean passes(ConfigDef.ConfigKey key, Object value) {
        try {
            key.validator.ensureValid(key.name, value);
            return true;
        } catch (RuntimeException refused) {
            return false;
        }
    }

    private static String bound(Object number) {
        return number == null ? NONE : number.toString();
    }

    private static String words(Object strings) {
        return ((Collection<?>) strings).stream().map(String::valueOf).sorted().collect(Collectors.joining(" "));
    }

    private static Object field(Object owner, String name) throws Exception {
        Field field = owner.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field.get(owner);
    }

    private static void row(String... cells) {
        for (String cell : cells) {
            if (cell.contains("\t") || cell.contains("\n")) throw new IllegalStateException("cannot print " + cell);
        }
        System.out.print(String.join("\t", cells) + "\n");
    }
}

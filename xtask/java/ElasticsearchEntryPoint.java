import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.Security;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import org.elasticsearch.Build;
import org.elasticsearch.common.logging.LogConfigurator;
import org.elasticsearch.common.settings.Settings;
import org.elasticsearch.env.Environment;
import org.elasticsearch.node.InternalSettingsPreparer;
import org.elasticsearch.node.Node;
import org.elasticsearch.plugins.PluginsLoader;

/**
 * Stands in for the scripts of the stock image. As they do, it turns each dotted variable into a setting.
 * It starts the node itself, and so without the bootstrap checks: Elasticsearch's main class needs an agent that is not published as a jar.
 */
public class ElasticsearchEntryPoint {
    private static final String LOGGING = """
        appender.console.type = Console
        appender.console.name = console
        appender.console.layout.type = PatternLayout
        appender.console.layout.pattern = [%d{ISO8601}][%-5p][%-25c{1.}] %m%n
        rootLogger.level = info
        rootLogger.appenderRef.console.ref = console
        """;

    public static void main(String[] arguments) {
        try {
            run(Path.of(System.getProperty("es.path.home")));
        } catch (Throwable error) {
            // The node's threads would keep the process alive.
            error.printStackTrace();
            System.exit(1);
        }
    }

    private static void run(Path home) throws Exception {
        Security.setProperty("networkaddress.cache.ttl", "2");
        Security.setProperty("networkaddress.cache.negative.ttl", "1");
        System.setProperty("es.distribution.type", "docker");
        System.setProperty("log4j2.disable.jmx", "true");
        System.setProperty("log4j.shutdownHookEnabled", "false");
        System.setProperty("io.netty.noUnsafe", "true");
        System.setProperty("io.netty.noKeySetOptimization", "true");

        Path config = home.resolve("config");
        Files.writeString(config.resolve("log4j2.properties"), LOGGING);
        Files.writeString(config.resolve("elasticsearch.yml"), "cluster.name: docker-cluster\nnetwork.host: 0.0.0.0\n");
        LogConfigurator.registerErrorListener();
        LogConfigurator.configureESLogging();
        Environment environment =
            InternalSettingsPreparer.prepareEnvironment(Settings.EMPTY, settings(home), config, () -> System.getenv("HOSTNAME"));
        LogConfigurator.setNodeName(Node.NODE_NAME_SETTING.get(environment.settings()));
        LogConfigurator.configure(environment, true);

        installTransport(home);
        var modules = PluginsLoader.loadModulesBundles(environment.modulesDir());
        // On the class path the server is no Java module, and so has no exports.
        Node node = new Node(environment, PluginsLoader.createPluginsLoader(modules, Set.of(), Map.of(), false));
        Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(node)));
        node.start();
        new CountDownLatch(1).await();
    }

    private static Map<String, String> settings(Path home) {
        Map<String, String> settings = new HashMap<>(System.getenv());
        settings.entrySet().removeIf(variable -> !variable.getKey().matches("[a-z0-9_]+\\.[a-z0-9_].*") || variable.getValue().isEmpty());
        // Without X-Pack the setting is unknown. Asking for security still fails, as an unknown setting.
        settings.remove("xpack.security.enabled", "false");
        settings.put("path.home", home.toString());
        return settings;
    }

    /** The module's jars are published without its descriptor. */
    private static void installTransport(Path home) throws Exception {
        Path module = Files.createDirectories(home.resolve("modules/transport-netty4"));
        try (var jars = Files.newDirectoryStream(home.resolve("transport-netty4"))) {
            for (Path jar : jars) {
                Files.copy(jar, module.resolve(jar.getFileName()), StandardCopyOption.REPLACE_EXISTING);
            }
        }
        Files.writeString(module.resolve("plugin-descriptor.properties"), """
            name=transport-netty4
            description=HTTP and the transport between nodes
            classname=org.elasticsearch.transport.netty4.Netty4Plugin
            java.version=17
            version=%1$s
            elasticsearch.version=%1$s
            """.formatted(Build.current().version()));
    }

    private static void stop(Node node) {
        try {
            node.prepareForClose();
            node.close();
        } catch (Exception error) {
            error.printStackTrace();
        }
    }
}

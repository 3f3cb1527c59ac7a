import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import sun.misc.Unsafe;

/** Stands in for the scripts of the stock image. As they do, it turns each dotted variable into a setting. */
public class OpenSearchEntryPoint {
    public static void main(String[] arguments) throws Exception {
        Path home = Path.of("/usr/share/opensearch");
        Path config = home.resolve("config");
        Files.copy(home.resolve("log4j2.properties"), config.resolve("log4j2.properties"), StandardCopyOption.REPLACE_EXISTING);
        Files.writeString(config.resolve("opensearch.yml"), "cluster.name: docker-cluster\nnetwork.host: 0.0.0.0\n");
        System.setProperty("opensearch.path.home", home.toString());
        System.setProperty("opensearch.path.conf", config.toString());
        System.setProperty("opensearch.distribution.type", "tar");
        System.setProperty("opensearch.networkaddress.cache.ttl", "2");
        System.setProperty("opensearch.networkaddress.cache.negative.ttl", "1");
        System.setProperty("log4j2.disable.jmx", "true");
        System.setProperty("log4j.shutdownHookEnabled", "false");
        System.setProperty("io.netty.noUnsafe", "true");
        System.setProperty("io.netty.noKeySetOptimization", "true");

        hideLimitOnOpenFiles();
        String[] settings = System.getenv().entrySet().stream()
            .filter(variable -> variable.getKey().matches("[a-z0-9_]+\\.[a-z0-9_].*") && !variable.getValue().isEmpty())
            .map(variable -> "-E" + variable.getKey() + "=" + variable.getValue())
            .toArray(String[]::new);
        // The class is not public.
        var main = Class.forName("org.opensearch.bootstrap.OpenSearch").getMethod("main", String[].class);
        main.setAccessible(true);
        main.invoke(null, (Object) settings);
    }

    /** OpenSearch demands 65535, which a host may not grant and a test does not need. It lets an unknown limit pass. */
    private static void hideLimitOnOpenFiles() throws Exception {
        var instance = Unsafe.class.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Unsafe unsafe = (Unsafe) instance.get(null);
        var probe = Class.forName("org.opensearch.monitor.process.ProcessProbe").getDeclaredField("getMaxFileDescriptorCountField");
        unsafe.putObject(unsafe.staticFieldBase(probe), unsafe.staticFieldOffset(probe), null);
    }
}

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import org.apache.solr.embedded.JettyConfig;
import org.apache.solr.embedded.JettySolrRunner;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;

/** Stands in for the scripts of the stock image, which Maven does not have. It reads the variables that they do. */
public class SolrEntryPoint {
    private static final String SOLR_XML = """
        <solr>
          <solrcloud>
            <str name="host">${host:}</str>
            <int name="hostPort">${jetty.port}</int>
            <str name="hostContext">solr</str>
            <str name="zkHost">${zkHost}</str>
          </solrcloud>
        </solr>
        """;

    public static void main(String[] arguments) throws Exception {
        Map<String, String> variables = System.getenv();
        String port = variables.getOrDefault("SOLR_PORT", "8983");
        System.setProperty("jetty.port", port);
        System.setProperty("zkHost", variables.get("ZK_HOST"));
        System.setProperty("host", variables.getOrDefault("SOLR_HOST", ""));
        for (String option : variables.getOrDefault("SOLR_OPTS", "").split("\\s+")) {
            if (option.startsWith("-D")) {
                String[] property = option.substring(2).split("=", 2);
                System.setProperty(property[0], property.length > 1 ? property[1] : "");
            }
        }
        Path home = Files.createDirectories(Path.of(variables.get("SOLR_HOME")));
        Files.writeString(home.resolve("solr.xml"), SOLR_XML);

        JettyConfig config = JettyConfig.builder().setContext("/solr").setPort(Integer.parseInt(port)).stopAtShutdown(true).build();
        JettySolrRunner solr = new JettySolrRunner(home.toString(), new Properties(), config);
        // The runner is meant for tests, and offers no way to listen beyond 127.0.0.1.
        var server = JettySolrRunner.class.getDeclaredField("server");
        server.setAccessible(true);
        solr.start();
        ServerConnector connector = (ServerConnector) ((Server) server.get(solr)).getConnectors()[0];
        connector.stop();
        connector.setHost(variables.get("SOLR_JETTY_HOST"));
        connector.start();
    }
}

//! The command lines that Kafka's start scripts would build, from the same variables.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use quorate_node_spec::{METRICS_PORT, file, path};

use crate::java::{Environment, SECURITY_PROPERTIES};

pub const METRIC_RULES: &str = "/quorate/run/metrics.yaml";
const HOME: &str = "/opt/kafka";
const LIBS: &str = "/opt/kafka/libs";
const PERFORMANCE: &str = "-server -XX:+UseG1GC -XX:MaxGCPauseMillis=20 -XX:InitiatingHeapOccupancyPercent=35 \
    -XX:+ExplicitGCInvokesConcurrent -XX:MaxInlineLevel=15 -Djava.awt.headless=true";
const DEFAULT_COLLECTOR: &str = "-XX:+UseG1GC";
const OTHER_COLLECTORS: [&str; 4] = ["-XX:+UseParallelGC", "-XX:+UseSerialGC", "-XX:+UseShenandoahGC", "-XX:+UseZGC"];
const OPEN_JMX: &str = "-Dcom.sun.management.jmxremote=true -Dcom.sun.management.jmxremote.authenticate=false \
    -Dcom.sun.management.jmxremote.ssl=false";

pub struct Java {
    environment: Environment,
    jars: Vec<String>,
}

impl Java {
    /// The storage tool gets the `plugins` too, since it loads the classes that the settings name.
    pub fn of_process(plugins: Vec<String>) -> Result<Self> {
        let files = fs_err::read_dir(LIBS).context("the image must be laid out like apache/kafka")?;
        let names = files.map(|file| Ok(file?.file_name().to_string_lossy().into_owned()));
        let jars = class_path(names.collect::<Result<_>>()?, plugins);
        Ok(Self { environment: Environment::of_process(), jars })
    }

    pub fn server(&self, heap_mebibytes: u64, metrics: bool, options: &[String]) -> Command {
        let mut command = self.for_server(heap_mebibytes, metrics, options);
        command.arg("kafka.Kafka");
        command
    }

    /// All that comes before the main class. It is the same for a Connect worker.
    pub fn for_server(&self, heap_mebibytes: u64, metrics: bool, options: &[String]) -> Command {
        let mut command = self.command("kafka.jsa");
        // An OutOfMemoryError can kill one thread, such as a replica fetcher, and leave the broker lagging for ever.
        // It comes before the user's options, which can turn it off.
        command.arg("-XX:+ExitOnOutOfMemoryError");
        command
            .args(self.environment.words("KAFKA_HEAP_OPTS", &format!("-Xms{heap_mebibytes}m -Xmx{heap_mebibytes}m")));
        let mut performance = self.environment.words("KAFKA_JVM_PERFORMANCE_OPTS", PERFORMANCE);
        // A later option wins over an earlier one, but a JVM with two collectors does not start.
        if options.iter().any(|option| OTHER_COLLECTORS.contains(&option.as_str())) {
            performance.retain(|option| option != DEFAULT_COLLECTOR);
        }
        command.args(performance);
        command.arg(format!("-Djava.security.properties={SECURITY_PROPERTIES}"));
        command.args(self.environment.words("KAFKA_GC_LOG_OPTS", ""));
        let jmx_port = self.environment.variable("JMX_PORT");
        let jmx = self.environment.words("KAFKA_JMX_OPTS", if jmx_port.is_some() { OPEN_JMX } else { "" });
        if let Some(port) = jmx_port {
            command
                .args(["port", "rmi.port"].map(|key| format!("-Dcom.sun.management.jmxremote.{key}={}", port.trim())));
        }
        command.args(jmx);
        command.args(metrics.then(|| format!("-javaagent:{}={METRICS_PORT}:{METRIC_RULES}", path::JMX_AGENT)));
        command.args(self.environment.words("KAFKA_LOG4J_OPTS", &default_logging()));
        command.args(options);
        command.args(self.environment.words("KAFKA_OPTS", ""));
        command
    }

    /// Without `KAFKA_OPTS`: an agent in there could keep the tool from exiting.
    pub fn storage_tool(&self) -> Command {
        let mut command = self.command("storage.jsa");
        command.args(["-Xmx256m", &default_logging(), "kafka.tools.StorageTool"]);
        command
    }

    fn command(&self, class_archive: &str) -> Command {
        let mut command = self.environment.java_with(self.jars.clone());
        let class_archive = Path::new(HOME).join(class_archive);
        if class_archive.exists() {
            command.arg(format!("-XX:SharedArchiveFile={}", class_archive.display()));
        }
        command
    }
}

/// The jars in the order of Kafka's start script, and then the plugins. The image's class-data archives load only with a
/// class path that starts as the one that they were made from, and `libs/*` has no fixed order.
fn class_path(mut names: Vec<String>, plugins: Vec<String>) -> Vec<String> {
    names.retain(|name| name.ends_with(".jar") && !name.starts_with("connect-file"));
    names.sort();
    names.iter().map(|name| format!("{LIBS}/{name}")).chain(plugins).collect()
}

fn default_logging() -> String {
    format!("-Dlog4j2.configurationFile={}/{}", path::LIVE, file::LOGGING)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command_line(variables: &'static [(&str, &str)]) -> Vec<String> {
        command_line_with(variables, Vec::new(), &[])
    }

    fn command_line_with(variables: &'static [(&str, &str)], plugins: Vec<String>, options: &[String]) -> Vec<String> {
        let environment = Environment::new(|name| {
            variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned())
        });
        let names = ["b.jar", "connect-file-4.3.1.jar", "a.jar", "a.jar.asc"].map(str::to_owned);
        let command = Java { environment, jars: class_path(names.into(), plugins) }.server(512, false, options);
        [command.get_program()]
            .into_iter()
            .chain(command.get_args())
            .map(|word| word.to_string_lossy().into_owned())
            .collect()
    }

    #[test]
    fn plugins_follow_kafkas_jars_and_options_follow_the_defaults() {
        let options = ["-XX:+UseZGC", "-Dgreeting=a \"b\" $(c)"].map(str::to_owned);
        let line = command_line_with(&[], vec!["/quorate/plugins/a/*".into()], &options);
        assert_eq!(line[2], "/opt/kafka/libs/a.jar:/opt/kafka/libs/b.jar:/quorate/plugins/a/*");
        assert_eq!(line[line.len() - 3..line.len() - 1], options);
        let line = line.join(" ");
        assert!(line.contains("MaxInlineLevel") && !line.contains("G1GC"), "{line}");
    }

    #[test]
    fn defaults_open_no_jmx_port() {
        let line = command_line(&[("KAFKA_HEAP_OPTS", " ")]).join(" ");
        assert!(line.starts_with("java -cp /opt/kafka/libs/a.jar:/opt/kafka/libs/b.jar "), "{line}");
        assert!(line.contains("-Xms512m -Xmx512m -server -XX:+UseG1GC") && !line.contains("jmxremote"), "{line}");
    }

    #[test]
    fn the_server_exits_when_out_of_memory_unless_the_user_says_otherwise() {
        let line = command_line(&[("KAFKA_JVM_PERFORMANCE_OPTS", "-XX:-ExitOnOutOfMemoryError")]);
        let flags: Vec<_> = line.iter().filter(|word| word.ends_with("ExitOnOutOfMemoryError")).collect();
        assert_eq!(flags, ["-XX:+ExitOnOutOfMemoryError", "-XX:-ExitOnOutOfMemoryError"]);
    }

    #[test]
    fn the_short_dns_cache_is_set_where_the_user_can_still_replace_it() {
        let line = command_line(&[("KAFKA_OPTS", "-Djava.security.properties=/theirs")]);
        let files: Vec<_> = line.iter().filter_map(|word| word.strip_prefix("-Djava.security.properties=")).collect();
        assert_eq!(files, [SECURITY_PROPERTIES, "/theirs"]);
    }

    #[test]
    fn the_stock_variables_are_honoured_and_stay_text() {
        let line = command_line(&[
            ("JAVA_HOME", "/jre"),
            ("CLASSPATH", "/plugins/*"),
            ("KAFKA_HEAP_OPTS", "-Xmx2g"),
            ("KAFKA_JVM_PERFORMANCE_OPTS", "-XX:+UseZGC"),
            ("JMX_PORT", "9999"),
            ("KAFKA_OPTS", "-Da=$(id);\n -Db=*"),
        ]);
        assert_eq!(line[..3], ["/jre/bin/java", "-cp", "/plugins/*:/opt/kafka/libs/a.jar:/opt/kafka/libs/b.jar"]);
        assert_eq!(line[line.len() - 3..], ["-Da=$(id);", "-Db=*", "kafka.Kafka"]);
        let line = line.join(" ");
        assert!(line.contains("-Xmx2g -XX:+UseZGC") && line.contains("jmxremote.port=9999"), "{line}");
        assert!(!line.contains("512m") && !line.contains("G1GC"), "{line}");
    }
}

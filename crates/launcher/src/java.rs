//! What every Java server's command line has in common.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
pub use quorate_node_spec::properties;

/// A restarted peer gets a new IP address, and its name does not resolve in between. So the JVM must not cache a DNS answer
/// for long, or a failure.
const SHORT_DNS_CACHE: &str = "networkaddress.cache.ttl=5\nnetworkaddress.cache.negative.ttl=1\n";
pub const SECURITY_PROPERTIES: &str = "/quorate/run/java.security";

type Lookup = dyn Fn(&str) -> Option<String>;

/// The variables that the stock start scripts would read.
pub struct Environment(Box<Lookup>);

impl Environment {
    pub fn new(lookup: impl Fn(&str) -> Option<String> + 'static) -> Self {
        Self(Box::new(lookup))
    }

    pub fn of_process() -> Self {
        Self::new(|name| std::env::var(name).ok())
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        self.0(name).filter(|value| !value.trim().is_empty())
    }

    /// Split at white space with no quoting, as the scripts' unquoted variables are.
    pub fn words(&self, name: &str, default: &str) -> Vec<String> {
        self.variable(name).as_deref().unwrap_or(default).split_whitespace().map(str::to_owned).collect()
    }

    /// `java`, with the user's `CLASSPATH` and then every jar in the directory `jars`.
    pub fn java(&self, jars: &str) -> Command {
        self.java_with(vec![format!("{jars}/*")])
    }

    /// `java`, with the user's `CLASSPATH` and then these entries.
    pub fn java_with(&self, entries: Vec<String>) -> Command {
        let java =
            self.variable("JAVA_HOME").map_or_else(|| PathBuf::from("java"), |home| Path::new(&home).join("bin/java"));
        let class_path: Vec<_> = self.variable("CLASSPATH").into_iter().chain(entries).collect();
        let mut command = Command::new(java);
        command.args(["-cp", &class_path.join(":")]);
        command
    }
}

pub fn write_security_properties() -> Result<()> {
    Ok(fs_err::write(SECURITY_PROPERTIES, SHORT_DNS_CACHE)?)
}

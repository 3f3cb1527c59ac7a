//! The JAAS file from which a ZooKeeper server, or a Java client of one, takes its SASL users.

use anyhow::Result;
use quorate_node_spec::{Settings, file, path};

use crate::files;

const FILE: &str = "/quorate/run/jaas.conf";
/// Java replaces `${name}` in a value with a system property, and has no escape for that. So this property, which is
/// empty, goes between a `$` and a `{`.
const EMPTY_PROPERTY: &str = "quorate.empty";

/// The passwords of this revision, by user.
pub fn passwords() -> Result<Settings> {
    files::read_json(path::SECRET, file::SECRET_SETTINGS)
}

/// What makes a JVM read the file.
pub fn options() -> [String; 2] {
    [format!("-Djava.security.auth.login.config={FILE}"), format!("-D{EMPTY_PROPERTY}=")]
}

pub fn write_for_server(passwords: Settings) -> Result<()> {
    let users = passwords.into_iter().map(|(user, password)| (format!("user_{user}"), password));
    files::write_private(FILE, &section("Server", &users.collect()))
}

pub fn write_for_client(user: &str, password: &str) -> Result<()> {
    let login = [("username", user), ("password", password)].map(|(key, value)| (key.to_owned(), value.to_owned()));
    files::write_private(FILE, &section("Client", &login.into()))
}

fn section(name: &str, options: &Settings) -> String {
    let option = |(key, value): (&String, &String)| {
        format!("\n  {}={}", quoted(key), quoted(&value.replace("${", &format!("$${{{EMPTY_PROPERTY}}}{{"))))
    };
    let options = String::from_iter(options.iter().map(option));
    format!("{name} {{\n  org.apache.zookeeper.server.auth.DigestLoginModule required{options};\n}};\n")
}

/// As Java's `StreamTokenizer` reads a string, which a line end would close.
fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_control() => format!("\\{:03o}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escape)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_one_name_and_one_value() {
        for (key, value, written) in [
            ("user_a", "plain é", r#""user_a"="plain é""#),
            ("user_a", r#"x" user_b="y\"#, r#""user_a"="x\" user_b=\"y\\""#),
            ("user_a", "\r\n1", r#""user_a"="\015\0121""#),
            ("user_a", "${user.home} $", r#""user_a"="$${quorate.empty}{user.home} $""#),
            ("user_\"; };", "x", r#""user_\"; };"="x""#),
        ] {
            let file = section("Server", &[(key.to_owned(), value.to_owned())].into());
            assert_eq!(Vec::from_iter(file.lines().skip(2)), [format!("  {written};").as_str(), "};"]);
        }
    }
}

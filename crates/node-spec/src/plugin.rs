//! The plugins that a node gets, and how it reports one that it cannot install.

use serde::{Deserialize, Serialize};

use crate::path;

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Plugin {
    pub name: String,
    /// Without one, an init container has copied the jars from an image.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub download: Option<Download>,
    /// Whether the server loads it by itself, so that it must stay off the JVM's class path.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_own_class_loader: bool,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct Download {
    /// In lower-case hexadecimal.
    pub sha256: String,
    /// Without one, the URL is secret, and is in the plugin's directory under [`path::PLUGIN_URLS`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

/// The class path entry for all the jars of a plugin.
pub fn plugin_class_path(name: &str) -> String {
    format!("{}/{name}/*", path::PLUGINS)
}

/// Why a plugin is not installed. The container ends with [`Self::EXIT_CODE`], and with [`Self::line`] as its termination message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PluginFailure {
    pub name: String,
    pub cause: String,
}

const START: &str = "quorate: cannot install the plugin ";
/// A failure ends up in a status, so each of its parts is cut to this many characters.
const LONGEST_PART: usize = 400;

impl PluginFailure {
    /// `EX_CONFIG`.
    pub const EXIT_CODE: u8 = 78;

    /// One line of printable ASCII.
    pub fn line(&self) -> String {
        format!("{START}{}: {}", printable(&self.name), printable(&self.cause))
    }

    /// `None` for any other message, such as the end of a server's log.
    pub fn from_line(line: &str) -> Option<Self> {
        let (name, cause) = line.strip_prefix(START)?.split_once(": ")?;
        Some(Self { name: printable(name), cause: printable(cause) })
    }
}

fn printable(text: &str) -> String {
    text.chars().take(LONGEST_PART).map(|c| if c.is_ascii_graphic() || c == ' ' { c } else { '?' }).collect()
}

/// A pod outlives the operator that created it, so this line never changes.
#[test]
fn a_failure_is_one_short_line_that_reads_back() {
    let failure = PluginFailure { name: "quotas".into(), cause: "it has no jar: check it".into() };
    assert_eq!(failure.line(), "quorate: cannot install the plugin quotas: it has no jar: check it");
    assert_eq!(PluginFailure::from_line(&failure.line()), Some(failure));
    assert_eq!(PluginFailure::from_line("ERROR password: hunter2"), None);
    let odd = PluginFailure { name: "a".into(), cause: format!("a\nb{}", "é".repeat(5000)) }.line();
    assert!(odd.is_ascii() && odd.lines().count() == 1 && odd.len() < 512, "{odd}");
}

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// A Kafka version, 4.0.0 or later.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum VersionError {
    #[error("{0:?} is not a Kafka version; write all three numbers, such as \"4.3.1\"")]
    Malformed(String),
    #[error(
        "Kafka {0} is too old: Quorate relies on KRaft's dynamic quorum and the settings of \
         Kafka 4; use 4.0.0 or later"
    )]
    TooOld(Version),
}

impl Version {
    /// Whether an active controller of this version accepts a dynamic setting for a single dedicated controller. Earlier
    /// releases look for its id only among the brokers and the voters of a static quorum.
    pub fn configures_single_controllers(self) -> bool {
        (self.major, self.minor) >= (4, 3)
    }

    /// Major and minor, such as `4.3`.
    pub fn release(self) -> String {
        crate::Release::of(self).to_string()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

impl FromStr for Version {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, VersionError> {
        let bare = text.strip_prefix('v').unwrap_or(text);
        let number = |part: &str| part.parse().ok().filter(|_| !part.starts_with('+'));
        let numbers: Option<Vec<u32>> = bare.split('.').map(number).collect();
        let Some(&[major, minor, patch]) = numbers.as_deref() else {
            return Err(VersionError::Malformed(crate::value::shortened(text)));
        };
        let version = Self { major, minor, patch };
        if major < 4 {
            return Err(VersionError::TooOld(version));
        }
        Ok(version)
    }
}

impl TryFrom<String> for Version {
    type Error = VersionError;

    fn try_from(text: String) -> Result<Self, VersionError> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> String {
        version.to_string()
    }
}

//! Jars that a server gets besides those of its image.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::SecretKeyRef;

/// It has exactly one of `image`, `url` and `urlFrom`.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct Plugin {
    /// Names its directory, `/quorate/plugins/<name>`.
    #[schemars(length(max = 40), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    pub name: String,

    /// An image that has the jars. It needs no shell. Name it by digest, or nodes can get different jars.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 512), pattern(r"^\S+$"))]
    pub image: Option<String>,

    /// The directory in `image` under which the jars are, or one jar. Default: every jar in the image.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 512))]
    pub path: Option<String>,

    /// Where to download a jar, or a `.tgz` or `.zip` of jars, by HTTP or HTTPS. One with credentials or a query goes in `urlFrom`.
    // No pattern, since the API server would quote a value that fails it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048))]
    pub url: Option<String>,

    /// A Secret that has the URL. It is read at each download, so a new value restarts nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url_from: Option<SecretKeyRef>,

    /// The SHA-256 of the download, as `sha256sum` prints it. Required with `url` and `urlFrom`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128))]
    pub sha256: Option<String>,
}

impl Plugin {
    /// The plugin's field path, for messages.
    pub fn field(&self) -> String {
        format!("spec.plugins[{}]", self.name)
    }

    /// `sha256` as 64 lower-case digits. `None` if it is missing, or is not one.
    pub fn checksum(&self) -> Option<String> {
        let text = self.sha256.as_ref()?.trim().to_ascii_lowercase();
        let digits = text.strip_prefix("sha256:").unwrap_or(&text);
        (digits.len() == 64 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())).then(|| digits.to_owned())
    }
}

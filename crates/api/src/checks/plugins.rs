//! `spec.plugins`, of any kind. No message quotes a URL, as it may have credentials.

use crate::{Plugin, Problem};

pub fn problems(plugins: &[Plugin]) -> Vec<Problem> {
    plugins.iter().filter_map(problem).collect()
}

fn problem(plugin: &Plugin) -> Option<Problem> {
    let at = |field: &str, message: &str| Some(Problem::new(format!("{}{field}", plugin.field()), message));
    let sources = [plugin.image.is_some(), plugin.url.is_some(), plugin.url_from.is_some()];
    if sources.into_iter().filter(|is_given| *is_given).count() != 1 {
        return at("", "needs one source: give exactly one of image, url and urlFrom");
    }
    if plugin.image.is_some() {
        if plugin.sha256.is_some() {
            return at(".sha256", "is for a download: remove it, and name the image by its digest");
        }
        if plugin.path.as_ref().is_some_and(|path| !path.starts_with('/') || path.contains(['\0', '*'])) {
            return at(".path", "must be the absolute path of a directory or a jar, such as /plugins");
        }
        return None;
    }
    if plugin.path.is_some() {
        return at(".path", "is for an image: remove it, as every jar of a download is taken");
    }
    if plugin.checksum().is_none() {
        return at(".sha256", "must be the download's SHA-256: give the 64 digits that sha256sum prints");
    }
    at(".url", url_objection(plugin.url.as_ref()?.trim())?)
}

fn url_objection(url: &str) -> Option<&'static str> {
    let url = url.to_ascii_lowercase();
    let Some(rest) = ["https://", "http://"].into_iter().find_map(|scheme| url.strip_prefix(scheme)) else {
        return Some("must start with https:// or http://");
    };
    if rest.contains(['@', '?', '#']) {
        // The accepted spec is stored in a ConfigMap.
        return Some("has an @, a query or a fragment, which may be credentials: put it in a Secret, and use urlFrom");
    }
    let is_malformed = rest.is_empty() || rest.starts_with('/') || !rest.bytes().all(|byte| byte.is_ascii_graphic());
    is_malformed.then_some("is not a URL: give a host, and percent-encode spaces and letters outside ASCII")
}

#[test]
fn a_plugin_has_one_source_and_no_credentials_in_the_spec() {
    use serde_json::json;

    let sum = "ab".repeat(32);
    let from = json!({"name": "s", "key": "k"});
    for (mut plugin, field) in [
        (json!({"image": "a:1"}), None),
        (json!({"image": "a:1", "path": "/plugins"}), None),
        (json!({"url": "HTTPS://host/a.jar\r\n", "sha256": format!("SHA256:{}\n", sum.to_uppercase())}), None),
        (json!({"urlFrom": from, "sha256": sum}), None),
        (json!({}), Some("")),
        (json!({"image": "a:1", "url": "https://host/a.jar"}), Some("")),
        (json!({"image": "a:1", "path": "plugins"}), Some(".path")),
        (json!({"image": "a:1", "path": "/plugins/*"}), Some(".path")),
        (json!({"image": "a:1", "sha256": sum}), Some(".sha256")),
        (json!({"urlFrom": from}), Some(".sha256")),
        (json!({"urlFrom": from, "sha256": sum, "path": "/lib"}), Some(".path")),
        (json!({"url": "https://host/a.jar", "sha256": sum.repeat(2)}), Some(".sha256")),
        (json!({"url": "file:///hunter.jar", "sha256": sum}), Some(".url")),
        (json!({"url": "https://me:hunter@host/a.jar", "sha256": sum}), Some(".url")),
        (json!({"url": "https://host/a.jar?signature=hunter", "sha256": sum}), Some(".url")),
        (json!({"url": "https://host/a b.jar", "sha256": sum}), Some(".url")),
    ] {
        plugin["name"] = json!("p");
        let found = problem(&serde_json::from_value(plugin.clone()).unwrap());
        assert!(!format!("{found:?}").contains("hunter"), "{found:?}");
        assert_eq!(found.map(|it| it.field), field.map(|field| format!("spec.plugins[p]{field}")), "{plugin}");
    }
}

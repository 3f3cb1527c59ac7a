//! The suite deletes namespaces and reinstalls the operator, so it runs on no cluster but the one that xtask made.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use kube::config::Kubeconfig;

/// The only context in xtask's kubeconfig.
const CONTEXT: &str = "quorate-xtask";
/// Prefixes of the variables with which Helm or the `kube` crate override a kubeconfig.
const OVERRIDING: [&str; 3] = ["HELM_KUBE", "HELM_DRIVER", "KUBE_RS_DEBUG_"];

/// It sends no request, so it leaves no trace on a cluster that it refuses.
pub fn require() -> Result<()> {
    static VERDICT: LazyLock<Result<(), String>> = LazyLock::new(|| inspect().map_err(|error| format!("{error:#}")));
    match &*VERDICT {
        Ok(()) => Ok(()),
        Err(why) => bail!("this program deletes namespaces, and runs only under `cargo xtask run`: {why}"),
    }
}

fn inspect() -> Result<()> {
    let variables = Vec::from_iter(
        std::env::vars_os().map(|(name, value)| [name, value].map(|text| text.to_string_lossy().into_owned())),
    );
    check(&Kubeconfig::from_env()?.context("KUBECONFIG is not set")?, &variables)
}

/// Each variable is a name and a value.
fn check(kubeconfig: &Kubeconfig, variables: &[[String; 2]]) -> Result<()> {
    let context = kubeconfig.current_context.as_deref().unwrap_or_default();
    ensure!(context == CONTEXT, "the current context is {context:?}, not {CONTEXT}");
    ensure!(kubeconfig.clusters.len() == 1, "KUBECONFIG names another cluster as well");
    if let Some([name, _]) = variables.iter().find(|[name, _]| OVERRIDING.iter().any(|it| name.starts_with(it))) {
        bail!("{name} overrides the kubeconfig");
    }
    ensure!(
        variables.iter().any(|[name, value]| name == "KUBERC" && value == "off"),
        "KUBERC is not `off`, so kubectl may have another cluster as its default"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refusal(context: &str, clusters: &[&str], variables: &[&str]) -> Option<String> {
        let clusters = Vec::from_iter(clusters.iter().map(|name| json!({"name": name})));
        let kubeconfig: Kubeconfig =
            serde_json::from_value(json!({"current-context": context, "clusters": clusters})).unwrap();
        let variables = variables.iter().map(|variable| variable.split_once('=').unwrap());
        let variables = Vec::from_iter(variables.map(|(name, value)| [name, value].map(str::to_owned)));
        check(&kubeconfig, &variables).err().map(|error| error.to_string())
    }

    #[test]
    fn only_xtasks_kubeconfig_with_nothing_that_overrides_it_is_taken() {
        assert_eq!(refusal(CONTEXT, &["own"], &["KUBERC=off", "HELM_CACHE_HOME=/cache"]), None);
        for (refusal, words) in [
            (refusal("production", &["production"], &["KUBERC=off"]), "the current context"),
            (refusal("kind-quorate", &["kind-quorate"], &["KUBERC=off"]), "the current context"),
            (refusal(CONTEXT, &["own", "production"], &["KUBERC=off"]), "another cluster as well"),
            (refusal(CONTEXT, &["own"], &["KUBERC=off", "HELM_KUBECONTEXT=production"]), "HELM_KUBECONTEXT"),
            (refusal(CONTEXT, &["own"], &["KUBERC=off", "KUBE_RS_DEBUG_OVERRIDE_URL=x"]), "KUBE_RS_DEBUG_OVERRIDE_URL"),
            (refusal(CONTEXT, &["own"], &[]), "KUBERC"),
        ] {
            assert!(refusal.as_ref().is_some_and(|it| it.contains(words)), "{words}: {refusal:?}");
        }
    }
}

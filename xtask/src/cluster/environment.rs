//! The variables of a command on the cluster. They are arguments of `env`, since `sudo` may drop those of a process, or add its own.

use std::ffi::{OsStr, OsString};

/// Prefixes of the variables that send Helm, kubectl or the `kube` crate somewhere that the kubeconfig does not name.
const DIVERTING: [&str; 5] = ["HELM_KUBE", "HELM_DRIVER", "HELM_NAMESPACE", "KUBERNETES_", "KUBE_RS_DEBUG_"];
/// No proxy can be reached from the cluster's network.
const PROXIES: [&str; 3] = ["http_proxy", "https_proxy", "all_proxy"];
/// A user's kuberc can give kubectl another default for any flag.
pub const NO_KUBERC: (&str, &str) = ("KUBERC", "off");

/// What a command keeps across `sudo`, which logs its arguments. Any other variable may hold a secret.
const KEPT: [&str; 19] = [
    "PATH",
    "HOME",
    "USER",
    "SHELL",
    "TERM",
    "LANG",
    "TZ",
    "TMPDIR",
    "EDITOR",
    "KUBE_EDITOR",
    "XDG_CACHE_HOME",
    "CARGO_HOME",
    "CARGO_TARGET_DIR",
    "RUSTUP_HOME",
    "RUST_BACKTRACE",
    "RUST_LOG",
    "DOCKER_CONFIG",
    "DOCKER_CONTEXT",
    "DOCKER_HOST",
];
const KEPT_PREFIX: &str = "QUORATE_";

/// The start of a command line that sets `own`, and unsets those of the `inherited` names that lead to another cluster.
pub fn confined(own: &[(&str, OsString)], inherited: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let is_unset = |name: &OsString| {
        let name = name.to_string_lossy();
        DIVERTING.iter().any(|prefix| name.starts_with(prefix)) || PROXIES.contains(&name.to_lowercase().as_str())
    };
    let mut words = vec![OsString::from("env")];
    words.extend(inherited.into_iter().filter(is_unset).flat_map(|name| ["-u".into(), name]));
    words.push(assignment(NO_KUBERC.0, NO_KUBERC.1));
    words.extend(own.iter().map(|(name, value)| assignment(name, value)));
    words
}

/// The start of a command line that replaces whatever `sudo` has left with the user's own harmless variables.
pub fn restored(inherited: impl IntoIterator<Item = (OsString, OsString)>) -> Vec<OsString> {
    let is_kept = |name: &str| KEPT.contains(&name) || name.starts_with(KEPT_PREFIX);
    let kept = inherited.into_iter().filter(|(name, _)| name.to_str().is_some_and(is_kept));
    ["env", "-i"].map(OsString::from).into_iter().chain(kept.map(|(name, value)| assignment(name, value))).collect()
}

fn assignment(name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> OsString {
    [name.as_ref(), value.as_ref()].join(OsStr::new("="))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::process::Command;

    use super::*;
    use crate::process::Checked;

    const PATH: &str = "/usr/bin:/bin";

    fn users() -> Vec<(OsString, OsString)> {
        let variables = [
            ("PATH", PATH),
            ("QUORATE_BUDGET_FACTOR", "2"),
            ("API_TOKEN", "secret"),
            ("KUBECONFIG", "/home/me/production"),
            ("KUBERC", "/home/me/kuberc"),
            ("HELM_KUBECONTEXT", "production"),
            ("HELM_KUBEAPISERVER", "https://production.test"),
            ("HELM_KUBETOKEN", "secret"),
            ("HELM_DRIVER", "sql"),
            ("KUBERNETES_SERVICE_HOST", "production.test"),
            ("KUBE_RS_DEBUG_OVERRIDE_URL", "https://production.test"),
            ("HTTPS_PROXY", "http://proxy.test"),
        ];
        variables.map(|(name, value)| (OsString::from(name), OsString::from(value))).to_vec()
    }

    fn for_the_cluster() -> Vec<OsString> {
        confined(&[("KUBECONFIG", "/a state/kubeconfig".into())], users().into_iter().map(|(name, _)| name))
    }

    /// The variables that a program gets, if `line` starts with `inherited`.
    fn seen(line: &[OsString], inherited: Vec<(OsString, OsString)>) -> BTreeSet<String> {
        let printed = Command::new(&line[0]).args(&line[1..]).arg("env").env_clear().envs(inherited).read().unwrap();
        printed.lines().map(str::to_owned).collect()
    }

    fn expected(more: &[&str]) -> BTreeSet<String> {
        let path = format!("PATH={PATH}");
        let always = ["KUBECONFIG=/a state/kubeconfig", "KUBERC=off", "QUORATE_BUDGET_FACTOR=2", path.as_str()];
        always.into_iter().chain(more.iter().copied()).map(str::to_owned).collect()
    }

    #[test]
    fn no_variable_leads_to_another_cluster() {
        assert_eq!(seen(&for_the_cluster(), users()), expected(&["API_TOKEN=secret"]));
    }

    #[test]
    fn it_does_not_matter_what_sudo_keeps_or_adds() {
        let line = [restored(users()), for_the_cluster()].concat();
        assert!(line.iter().all(|word| !word.to_string_lossy().contains("secret")), "{line:?}");
        let roots = vec![("PATH".into(), PATH.into()), ("HELM_KUBEASUSER".into(), "root".into())];
        for after_sudo in [users(), roots] {
            assert_eq!(seen(&line, after_sudo), expected(&[]));
        }
    }
}

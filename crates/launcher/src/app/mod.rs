//! Sets a node's variables, and hands over to its image's entry point.

mod zookeeper;

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use fs_err as fs;
use quorate_node_spec::app::{App, Edit, Permit, Precedence, Variable, placeholder};
use quorate_node_spec::{LiveSpec, file, path};

use crate::files;
use crate::node::Node;
use crate::waiting::{self, Poll};

/// Each placeholder with its value, if this node has one.
type Facts = [(&'static str, Option<String>)];

pub fn run(node: &Node, app: &App) -> Result<()> {
    let zone = node.wait_for_labels(Path::new(&app.data_path))?;
    let user = app.zookeeper_user.as_deref().map(zookeeper::user).transpose()?;
    let zookeeper =
        app.chroot.as_deref().map(|chroot| zookeeper::wait(&app.zookeeper, chroot, user.as_ref())).transpose()?;
    wait_for_name(&node.host)?;
    let facts = [
        (placeholder::POD, Some(files::read_text(path::POD, file::POD_NAME)?)),
        (placeholder::HOST, Some(node.host.clone())),
        (placeholder::ZONE, zone),
        (placeholder::ZOOKEEPER, zookeeper),
        (placeholder::ZOOKEEPER_LOGIN, user.as_ref().map(zookeeper::prepare_login).transpose()?),
        (placeholder::INITIAL_NODES, wait_for_initial_nodes()?),
    ];
    app.edits.iter().try_for_each(edit)?;

    let (program, arguments) = app.command.split_first().context("there is no command")?;
    let variables = values(&app.variables, &facts, |name| env::var_os(name));
    eprintln!("quorate: starting node {} as {}", node.id, node.host);
    Err(Command::new(program).args(arguments).envs(variables).exec())
        .with_context(|| format!("cannot run {program}: use the system's stock image, or set spec.command"))
}

/// The server binds to its DNS name, or announces it, as soon as it starts. For a while after a restart that name still
/// resolves to the previous pod's address, and binding to it fails.
fn wait_for_name(host: &str) -> Result<()> {
    waiting::until(|| {
        Ok(match TcpListener::bind((host, 0)) {
            Ok(_) => Poll::Done(()),
            Err(_) => Poll::WaitingFor(format!("{host} to resolve to this pod")),
        })
    })
}

/// `None` unless this node is one of those that bootstrap the cluster.
fn wait_for_initial_nodes() -> Result<Option<String>> {
    waiting::until(|| {
        if !files::read_json::<LiveSpec>(path::LIVE, file::LIVE)?.bootstrapping {
            return Ok(Poll::Done(None));
        }
        Ok(match files::read_json_if_present(path::POD, file::PERMIT)? {
            Some(Permit::Bootstrap(pods)) => Poll::Done(Some(pods.join(","))),
            Some(Permit::Join) => Poll::Done(None),
            None => Poll::WaitingFor("the operator to say whether this node may bootstrap the cluster".into()),
        })
    })
}

/// The variables to set. One that is listed twice builds on its earlier value, as it would on the user's.
fn values(
    variables: &[Variable],
    facts: &Facts,
    users: impl Fn(&str) -> Option<OsString>,
) -> BTreeMap<String, OsString> {
    let mut values = BTreeMap::<String, OsString>::new();
    for variable in variables {
        let earlier = values.get(&variable.name).cloned().or_else(|| users(&variable.name));
        values.extend(value(variable, facts, earlier).map(|value| (variable.name.clone(), value)));
    }
    values
}

/// `None` leaves the variable as it is.
fn value(variable: &Variable, facts: &Facts, users: Option<OsString>) -> Option<OsString> {
    let mut named = facts.iter().filter(|(placeholder, _)| variable.value.contains(placeholder));
    let ours = named.try_fold(variable.value.clone(), |value, (placeholder, fact)| {
        Some(value.replace(placeholder, fact.as_ref()?))
    })?;
    match (variable.precedence, users.filter(|users| !users.is_empty())) {
        (Precedence::Fixed, _) | (_, None) => Some(ours.into()),
        (Precedence::Default, Some(_)) => None,
        (Precedence::Options, Some(users)) => Some([ours.into(), users].join(" ".as_ref())),
    }
}

fn edit(Edit { file, from, to }: &Edit) -> Result<()> {
    match fs::read_to_string(file) {
        Ok(text) if text.contains(from) => fs::write(file, text.replace(from, to))
            .with_context(|| format!("make {file} writable, or replace {from:?} with {to:?} in it")),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(template: &str, precedence: Precedence, users: Option<&str>) -> Option<OsString> {
        let facts = [(placeholder::ZONE, Some("a".into())), (placeholder::INITIAL_NODES, None)];
        value(&Variable { name: "X".into(), value: template.into(), precedence }, &facts, users.map(Into::into))
    }

    #[test]
    fn the_users_options_are_added_to_and_their_settings_kept() {
        assert_eq!(set("-Dzone={zone}", Precedence::Options, Some("-Dx={zone}")).unwrap(), "-Dzone=a -Dx={zone}");
        assert_eq!(set("{zone}", Precedence::Default, Some("mine")), None);
        assert_eq!(set("{zone}", Precedence::Default, Some("")).unwrap(), "a");
        assert_eq!(set("{zone}", Precedence::Fixed, Some("mine")).unwrap(), "a");
    }

    #[test]
    fn options_add_up_whichever_of_them_the_node_has() {
        let options = |value: &str| Variable { name: "X".into(), value: value.into(), precedence: Precedence::Options };
        for (zone, expected) in [(Some("a".to_owned()), "-Dy -Dzone=a -Dmine"), (None, "-Dy -Dmine")] {
            let variables = ["-Dzone={zone}", "-Dy"].map(options);
            assert_eq!(values(&variables, &[(placeholder::ZONE, zone)], |_| Some("-Dmine".into()))["X"], expected);
        }
    }

    #[test]
    fn only_an_initial_node_is_told_the_initial_nodes() {
        assert_eq!(set("{founders}", Precedence::Fixed, None), None);
    }

    #[test]
    fn an_edit_can_be_repeated_and_skips_a_missing_file() {
        let directory = tempfile::tempdir().unwrap();
        let file = directory.path().join("nifi.properties").to_str().unwrap().to_owned();
        let change = Edit { file: file.clone(), from: "./state".into(), to: "/data/state".into() };
        edit(&change).unwrap();
        fs::write(&file, "a=./state\nb=./lib\n").unwrap();
        [&change, &change].into_iter().try_for_each(edit).unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "a=/data/state\nb=./lib\n");
    }
}

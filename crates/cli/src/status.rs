//! `status`: a resource's status, for a person.

mod tenants;

use std::io::{IsTerminal, Write, stderr, stdout};
use std::pin::pin;

use anyhow::{Result, bail};
use futures::TryStreamExt;
use kube::ResourceExt;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::watch_object;
use quorate_api::{NodeStatus, StatusReason};
use serde_json::{Value, json};

use crate::connection::Kubernetes;
use crate::output::{Format, Page, counted};
use crate::target::{KINDS, Target};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(clap::Args)]
pub struct Status {
    /// Such as `orders`, or `kafka/orders` where two kinds share the name. Default: list them all
    name: Option<String>,
    /// Go on showing it as it changes
    #[arg(short, long, requires = "name")]
    watch: bool,
}

impl Status {
    pub async fn run(self, kubernetes: Kubernetes, format: Option<Format>) -> Result<()> {
        let Some(name) = self.name else {
            let all = kubernetes.list(&KINDS, None).await?;
            return match format {
                Some(format) => format.print(&Vec::from_iter(all.iter().map(data))),
                None if all.is_empty() => Ok(writeln!(stderr(), "{}", kubernetes.nothing_here().await)?),
                None => overview(&all).print(),
            };
        };
        let mut target = kubernetes.find(&name).await?;
        let text = |target: &Target| format.map_or_else(|| page(target)?.text(), |format| format.text(&data(target)));
        let between = match format {
            Some(Format::Yaml) => "---\n",
            Some(Format::Json) => "",
            None if stdout().is_terminal() => CLEAR_SCREEN,
            None => "\n",
        };
        let mut shown = text(&target)?;
        stdout().write_all(shown.as_bytes())?;
        if !self.watch {
            return Ok(());
        }
        let changes = watch_object(target.api(&kubernetes), &target.object.name_any()).default_backoff();
        let mut changes = pin!(changes);
        loop {
            match changes.try_next().await {
                Ok(Some(Some(object))) => target.object = object,
                Ok(_) => bail!("{} has been deleted", target.title()),
                Err(error) => eprintln!("warning: this may be out of date: {error}"),
            }
            let earlier = std::mem::replace(&mut shown, text(&target)?);
            if shown != earlier {
                write!(stdout(), "{between}{shown}")?;
            }
        }
    }
}

fn data(target: &Target) -> Value {
    let (name, status) = (target.object.name_any(), &target.object.data["status"]);
    json!({"kind": target.kind, "namespace": target.namespace(), "name": name, "status": status})
}

/// The condition that holds, and its message.
fn state_of(target: &Target) -> Result<(String, String)> {
    let status = target.status()?;
    let is_current = Some(status.observed_generation) == target.object.metadata.generation;
    let holding = status.conditions.into_iter().find(|it| it.status == "True" && it.type_ != "Serving");
    Ok(match holding.filter(|_| is_current) {
        Some(condition) => (condition.type_, condition.message),
        None => ("Unseen".into(), "the operator has yet to see this spec; if that lasts, check that it runs".into()),
    })
}

fn overview(all: &[Target]) -> Page {
    let mut page = Page::default();
    page.row(&["NAMESPACE", "NAME", "KIND", "CAUGHT UP", "STATE", "WHY"]);
    for target in all {
        let nodes = target.status().map(|status| status.nodes).unwrap_or_default();
        let caught_up = format!("{}/{}", nodes.iter().filter(|node| node.caught_up).count(), nodes.len());
        let (state, why) = state_of(target).unwrap_or_else(|error| ("Unknown".into(), format!("{error:#}")));
        page.row(&[&target.namespace(), &target.object.name_any(), target.kind, &caught_up, &state, &why]);
    }
    page
}

pub fn page(target: &Target) -> Result<Page> {
    let (mut page, status, (state, why)) = (Page::default(), target.status()?, state_of(target)?);
    let version = target.spec()["version"].as_str().map(|version| format!(", version {version}"));
    page.line(format!("{}{}", target.title(), version.unwrap_or_default()));
    page.line(format!("{state}: {why}"));
    for canary in status.conditions.iter().filter(|it| it.type_ == "Serving") {
        page.line(format!("Canary: {}", canary.message));
    }

    if let Some(group) = status.facts.get("identity").and_then(|identity| identity["groupId"].as_str()) {
        let url = status.facts.get("url").and_then(Value::as_str).unwrap_or_default();
        page.line(format!("Group: {group}. REST API: {url}"));
    }
    let leader = ["activeController", "leader"].iter().find_map(|key| status.facts.get(*key)?.as_i64());
    let is_in_wave = |node: &NodeStatus<String>| status.roll.wave.iter().any(|member| member.id == node.id);
    let mut nodes = Vec::from_iter(&status.nodes);
    nodes.sort_by_key(|node| (&node.zone, node.id));
    let mut zone_above = None;
    if !nodes.is_empty() {
        page.line("");
        page.row(&["ZONE", "ID", "POD", "ROLE", "STATE", "RESTART"]);
    }
    for node in &nodes {
        let zone = node.zone.as_deref().unwrap_or("-");
        let leads = leader == Some(node.id.into()) && !node.roles.iter().any(|role| role == "leader");
        let marks = [(leads, "leader"), (node.votes == Some(false), "not a voter"), (node.leaving, "leaving")];
        let marks = marks.into_iter().filter_map(|(applies, mark)| applies.then_some(mark));
        let roles: Vec<&str> = node.roles.iter().map(String::as_str).chain(marks).collect();
        let state = match (is_in_wave(node), node.caught_up) {
            (true, _) => "restarting",
            (false, true) => "caught up",
            (false, false) => "NOT CAUGHT UP",
        };
        let zone = if zone_above.replace(zone) == Some(zone) { "" } else { zone };
        page.row(&[zone, &node.id.to_string(), &node.pod, &roles.join(", "), state, &node.pending_restart.join("; ")]);
    }

    let restarting = status.roll.wave.len();
    let waiting = nodes.iter().filter(|node| !node.pending_restart.is_empty() && !is_in_wave(node)).count();
    if restarting + waiting > 0 {
        let (rest, all) = (nodes.len().saturating_sub(restarting + waiting), counted(nodes.len(), "node"));
        page.line("");
        page.line(format!("Rolling restart: of {all}, {rest} up to date, {restarting} restarting, {waiting} to go"));
    }
    // The prefixes and quotas are the spec's, which is not in force if it is refused or has yet to be seen.
    let is_in_force = Some(status.observed_generation) == target.object.metadata.generation
        && status.blockers.iter().all(|it| ![StatusReason::Refused, StatusReason::NotValidated].contains(&it.reason));
    tenants::add_table(&mut page, status.facts.get("tenants"), is_in_force.then(|| target.spec()))?;

    let explained =
        status.blockers.iter().map(|blocker| match command_for(blocker.reason, &target.object.name_any()) {
            Some(command) => format!("{} ({command})", blocker.message),
            None => blocker.message.clone(),
        });
    page.section("Waiting for:", explained);
    page.section("Warnings:", status.warnings.iter().map(|warning| &warning.message));
    Ok(page)
}

/// The plugin's command that clears a blocker, if there is one. Any other advice is in the operator's message.
fn command_for(reason: StatusReason, name: &str) -> Option<String> {
    match reason {
        StatusReason::Held => Some(format!("to go on: kubectl quorate resume {name}")),
        StatusReason::OutsideWindow => Some(format!("to restart now: kubectl quorate restart {name}")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(generation: i64, status: Value) -> String {
        let metadata = json!({"namespace": "shop", "name": "k", "generation": generation});
        let object = serde_json::from_value(json!({"metadata": metadata, "spec": {}, "status": status})).unwrap();
        page(&Target { kind: KINDS[0], object }).unwrap().text().unwrap()
    }

    #[test]
    fn an_old_status_is_not_called_ready() {
        let time = "2026-01-01T00:00:00Z";
        let ready =
            json!({"type": "Ready", "status": "True", "reason": "R", "message": "fine", "lastTransitionTime": time});
        let status = json!({"observedGeneration": 1, "conditions": [ready]});
        assert!(text(1, status.clone()).contains("Ready: fine"));
        assert!(text(2, status).contains("Unseen"));
    }

    #[test]
    fn a_message_cannot_steer_the_terminal() {
        let text = text(1, json!({"blockers": [{"reason": "Refused", "message": "a\u{1b}[2J\nb"}]}));
        assert!(text.contains("  a [2J b\n"), "{text}");
    }
}

//! What a command prints as it goes, and how it waits.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::kinds::Kind;
use super::object::Object;
use super::scope::Scope;
use crate::Exit;
use crate::output::Page;

const POLL: Duration = Duration::from_secs(1);
/// Long enough for the operator to notice that the step before has removed the cause.
const LONGEST_STALL: Duration = Duration::from_secs(60);
const MOST_NAMED: usize = 5;

/// Scripts may match on the name.
pub fn step(name: &str, what: &str) -> Result<()> {
    let mut page = Page::default();
    page.line(format!("[{name}] {what}"));
    page.print()
}

pub fn say(text: &str) -> Result<()> {
    let mut page = Page::default();
    page.line(format!("  {text}"));
    page.print()
}

pub fn section(title: &str, items: &[String]) -> Result<()> {
    let mut page = Page::default();
    page.section(title, items);
    page.print()
}

pub fn refuse(reasons: &[String]) -> Result<Exit> {
    section("Refused:", reasons)?;
    Ok(Exit::Refused)
}

/// The first few, and how many more there are.
pub fn some_of(names: impl IntoIterator<Item = impl ToString>) -> String {
    let names = Vec::from_iter(names.into_iter().map(|name| name.to_string()));
    match names.split_at_checked(MOST_NAMED) {
        Some((named, rest)) if !rest.is_empty() => format!("{} and {} more", named.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

pub enum Progress {
    Done,
    Waiting(String),
    /// Only a person can make it go on.
    Stalled(String),
}

impl Progress {
    /// Done once there are none of these objects.
    pub fn until_none<'a>(what: &str, objects: impl IntoIterator<Item = &'a Value>) -> Self {
        let names = some_of(objects.into_iter().map(Object::name));
        if names.is_empty() { Self::Done } else { Self::Waiting(format!("waiting for {what}: {names}")) }
    }
}

impl Scope {
    /// Prints each new reason to wait.
    pub async fn wait(&self, look: impl AsyncFn() -> Result<Progress>) -> Result<()> {
        let start = Instant::now();
        let (mut shown, mut last_unstalled) = (String::new(), start);
        loop {
            let why = match look().await? {
                Progress::Done => return Ok(()),
                Progress::Waiting(why) => {
                    last_unstalled = Instant::now();
                    why
                }
                Progress::Stalled(why) if last_unstalled.elapsed() < LONGEST_STALL => format!("Stalled: {why}"),
                Progress::Stalled(why) => bail!("Stalled: {why}. Once that is dealt with, run this again"),
            };
            let has_time = self.timeout.is_none_or(|timeout| start.elapsed() < timeout);
            ensure!(has_time, "--timeout has passed ({why}): run this again to go on");
            if why != shown {
                say(&why)?;
                shown = why;
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// An object that is deleted with `Orphan` stays until the garbage collector has released what it owned.
    pub async fn wait_until_gone(&self, kind: Kind, objects: &[Value]) -> Result<()> {
        for object in objects {
            let api = self.objects_in(kind, Some(object.namespace()));
            self.wait(async || {
                let left = api.get(object.name()).await?.filter(|found| found.uid() == object.uid());
                Ok(Progress::until_none(&format!("the deletion of a {}", kind.name), &left))
            })
            .await?;
        }
        Ok(())
    }
}

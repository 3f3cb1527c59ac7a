//! The plugin, the operator and a broker are killed at each step of a takeover, a revert and a finish.

use std::cell::Cell;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use quorate_e2e::proxy::{RouteCrds, Traefik};
use quorate_e2e::strimzi::manifests::{Manifests, ROUTED_HOSTS};
use quorate_e2e::strimzi::objects::{Kind, Objects, annotation, is_going, name};
use quorate_e2e::strimzi::{NAME, PAUSE};
use quorate_e2e::{budget, eventually, operator};

use crate::takeover_story::Story;

const NAMESPACE: &str = "interrupted";
const NODES: [i32; 3] = [0, 1, 2];
const STEP_SECONDS: u32 = 300;
/// Far shorter than a step, so that the plugin dies with the step half done.
const POLL: Duration = Duration::from_millis(5);

/// The line with which the plugin announces a step, and how to see that the step has made its first write.
struct Step(&'static str, fn(&Objects) -> Result<bool>);

const UNTIL_OBSERVED: [Step; 4] = [
    Step("[save]", |objects| Ok(objects.find(Kind::SECRET, &format!("{NAME}.takeover"))?.is_some())),
    Step("[freeze]", is_paused),
    Step("[detach]", |objects| Ok(!objects.list(Kind::PVC, "quorate.dev/cluster")?.is_empty())),
    Step("[observe]", |objects| Ok(objects.find(Kind::QUORATE_CLUSTER, NAME)?.is_some())),
];
const FROM_ADOPTION: [Step; 3] = [
    Step("[adopt]", |objects| Ok(objects.list(Kind::POD_SET, "")?.iter().all(is_going))),
    Step("[roll]", |objects| {
        Ok(objects.nodes()?.iter().any(|node| !annotation(&node.pod, "quorate.dev/revision").is_empty()))
    }),
    Step("[apply]", |objects| Ok(!objects.list(Kind::QUORATE_TOPIC, "")?.is_empty())),
];
const REVERT: [Step; 5] = [
    Step("[write-back]", at_once),
    Step("[release]", |objects| is_asked(objects, "quorate.dev/takeover-revert")),
    Step("[hand-back]", |objects| Ok(objects.list(Kind::QUORATE_CLUSTER, "")?.iter().all(is_going))),
    Step("[resume]", |objects| Ok(!is_paused(objects)?)),
    Step("[clean-up]", at_once),
];
const FINISH: [Step; 3] = [
    Step("[close]", |objects| is_asked(objects, "quorate.dev/takeover-finished")),
    Step("[remove]", |objects| Ok(objects.list(Kind::TOPIC, "")?.len() < 2)),
    Step("[quorum]", at_once),
];

fn at_once(_: &Objects) -> Result<bool> {
    Ok(true)
}

fn is_paused(objects: &Objects) -> Result<bool> {
    Ok(annotation(&objects.get(Kind::KAFKA, NAME)?, PAUSE) == "true")
}

fn is_asked(objects: &Objects, key: &str) -> Result<bool> {
    Ok(objects.find(Kind::QUORATE_CLUSTER, NAME)?.is_none_or(|cluster| !annotation(&cluster, key).is_empty()))
}

pub fn interrupted_at_every_step() -> Result<()> {
    let crds = RouteCrds::absent()?;
    crds.install()?;
    let mut story = Story::declare(NAMESPACE, Manifests::combined(NAMESPACE))?;
    let _traefik = Traefik::start(NAMESPACE, &ROUTED_HOSTS)?;
    story.begin()?;
    let story = &story;
    let saboteur = Saboteur { story, kills: Cell::new(0) };
    let (belongings, settings) = (story.belongings()?, story.objects().dynamic_settings()?);
    let routes = route_uids(story)?;
    let has_everything = |pods: usize| {
        let starts = story.strimzi.starts()?;
        ensure!(starts.values().all(|(had, _)| *had == pods), "the nodes' pods and crashes are {starts:?}");
        ensure!(route_uids(story)? == routes, "the routes are not the same objects");
        story.still_has(&belongings)
    };

    let proposal = story.proposal()?;
    let file = proposal.path().display().to_string();
    let (take_over, finish) = (["-f", file.as_str()], ["--finish", "--yes"]);
    saboteur.interrupts(&take_over, &UNTIL_OBSERVED)?;
    saboteur.interrupts(&["--revert"], &REVERT)?;
    story.stage("a revert before the adoption replaces no pod", STEP_SECONDS, || {
        story.command(&["--revert"])?.exits_with(0)?;
        story.is_strimzis()?;
        let now = story.objects().dynamic_settings()?;
        ensure!(now == settings, "the dynamic settings are {now:#?}, not {settings:#?}");
        has_everything(1)
    })?;

    saboteur.interrupts(&take_over, &FROM_ADOPTION)?;
    story.stage("the takeover ends, and each node has had one new pod", STEP_SECONDS, || {
        story.command(&take_over)?.exits_with(0)?;
        story.is_quorates("Reversible", "Static")?;
        has_everything(2)
    })?;

    saboteur.interrupts(&finish, &FINISH)?;
    let finishes = || {
        story.command(&finish)?.exits_with(0)?;
        story.has_nothing_of_strimzis()?;
        story.is_quorates("Finished", "Dynamic")?;
        has_everything(2)
    };
    story.stage("the finish ends", STEP_SECONDS, finishes)?;
    story.stage("a GitOps sync brings Strimzi's resources back, and nothing is deleted", 120, || {
        story.gitops_wakes_strimzi()?;
        has_everything(2)
    })?;
    story.stage("they are removed again", STEP_SECONDS, || {
        story.command(&[])?.exits_with(0)?;
        finishes()
    })?;
    story.end()
}

fn route_uids(story: &Story) -> Result<Vec<String>> {
    let routes = story.objects().list(Kind::TLS_ROUTE, "")?;
    Ok(routes.iter().map(|route| format!("{} {}", name(route), route["metadata"]["uid"])).collect())
}

struct Saboteur<'a> {
    story: &'a Story,
    kills: Cell<usize>,
}

impl Saboteur<'_> {
    /// Runs the command once for each step, and kills everything there.
    fn interrupts(&self, flags: &[&str], steps: &[Step]) -> Result<()> {
        steps.iter().try_for_each(|step| {
            let what = format!("the plugin, the operator and a broker are killed at {}", step.0);
            self.story.stage(&what, STEP_SECONDS, || self.interrupt(flags, step))
        })
    }

    fn interrupt(&self, flags: &[&str], Step(line, has_begun): &Step) -> Result<()> {
        let objects = self.story.objects();
        operator::replace_pod()?;
        let mut plugin = self.story.command(flags)?;
        plugin.reaches(line)?;
        while !has_begun(objects)? {
            ensure!(budget::overrun().is_none(), "the time budget ran out before the step's first write");
            sleep(POLL);
        }
        drop(plugin);

        // While it is frozen it takes no second node down, which would cost the quorum.
        operator::signal(&operator::leader()?, "STOP")?;
        let killed = self.kill_a_broker();
        operator::kill()?;
        killed?;

        // The roll goes on without the plugin, and must not be over before the next step.
        if *line == "[adopt]" {
            return Ok(());
        }
        eventually("every node is back", || objects.all_in_sync(&NODES))
    }

    /// The one that is starting, if there is one. Otherwise each in turn, which keeps the kubelet's back-off short.
    fn kill_a_broker(&self) -> Result<()> {
        let (story, objects) = (self.story, self.story.objects());
        let in_turn = NODES[self.kills.replace(self.kills.get() + 1) % NODES.len()];
        let starting = eventually("a node is starting, or all are in sync", || {
            let nodes = objects.nodes()?;
            match NODES.into_iter().find(|id| !nodes.iter().any(|node| node.id == *id && node.is_ready())) {
                None => objects.all_in_sync(&NODES).map(|()| None),
                starting => Ok(starting),
            }
        })?;
        let id = starting.unwrap_or(in_turn);
        let (pod, before) = (format!("{NAME}-node-{id}"), story.strimzi.starts()?.remove(&id));
        println!("      killing {pod}");
        eventually("its container runs", || story.cluster.signal(&pod, "KILL"))?;
        // Until then its pod still reads as ready.
        eventually("the kubelet has noticed", || {
            ensure!(story.strimzi.starts()?.remove(&id) != before || story.cluster.pod_is_ready(&pod).is_err());
            Ok(())
        })
    }
}

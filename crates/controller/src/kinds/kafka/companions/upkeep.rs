//! Keeps the companions' objects up to date. The nodes depend on none of them, so a failed write skips no other.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use quorate_api::{Notice, Problem, StatusReason};
use quorate_planner::PodState;

use crate::conditions::notice;
use crate::engine::snapshot::Snapshot;
use crate::kinds::kafka::companions::companion_kind::CompanionKind;
use crate::kinds::kafka::companions::workload::{Companion, TOKEN_FILES};
use crate::kinds::kafka::desired::{KafkaSnapshot, Rendered};
use crate::kinds::kafka::security::identities::Identity;
use crate::nodes::pods;
use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::objects::secrets::SecretData;
use crate::options::cluster_domain::ClusterDomain;
use crate::pki::authorities::Authorities;
use crate::ports::kubernetes::{Kind, Write};
use crate::reader::Reader;
use crate::state::COMPANION_LABEL;

/// The Secrets to read, including those of a companion that is being removed.
pub fn secret_names(rendered: &Rendered, existing: &Existing) -> Vec<(Kind, String)> {
    let owner = &rendered.owner;
    let is_wanted_or_exists =
        |which: &CompanionKind| rendered.has(*which) || existing.has(Kind::Deployment, &which.name(owner));
    let names = CompanionKind::ALL.into_iter().filter(is_wanted_or_exists).flat_map(|which| {
        [Identity::Companion(which).secret_name(owner)]
            .into_iter()
            .chain((which == CompanionKind::AdminServer).then(|| which.name(owner)))
    });
    names.map(|name| (Kind::Secret, name)).collect()
}

/// For each companion: its certificate and its tokens, as they are or newly issued.
#[derive(Default)]
pub struct CompanionSecrets(Vec<Result<Vec<Child>, Problem>>);

impl CompanionSecrets {
    pub fn issue(
        io: &Reader,
        rendered: &Rendered,
        cas: &Authorities,
        existing: &Existing,
        domain: &ClusterDomain,
    ) -> Self {
        let secrets = |companion: &Companion| {
            let certificate = companion.certificate(io, &rendered.owner, cas, existing, domain)?;
            Ok([certificate].into_iter().chain(tokens(io, &rendered.owner, companion.which, existing)).collect())
        };
        Self(rendered.companions.iter().map(secrets).collect())
    }
}

#[derive(Default)]
pub struct Upkeep {
    pub writes: Vec<Write>,
    pub blockers: Vec<Notice>,
}

pub fn plan(snapshot: &KafkaSnapshot<'_>, secrets: CompanionSecrets) -> Upkeep {
    let Snapshot { desired, existing, .. } = snapshot;
    let mut upkeep = Upkeep::default();
    for (companion, secrets) in desired.companions.iter().zip(secrets.0) {
        match secrets {
            Ok(secrets) => upkeep.run(snapshot, companion, secrets),
            Err(problem) => upkeep.blockers.push(notice(StatusReason::CompanionFailing, problem)),
        }
    }
    for which in CompanionKind::ALL.into_iter().filter(|which| !desired.has(*which)) {
        let tokens = (which == CompanionKind::AdminServer).then(|| (Kind::Secret, which.name(&desired.owner)));
        let objects = tokens.into_iter().chain(which.objects(&desired.owner));
        upkeep.writes.extend(objects.filter_map(|(kind, name)| existing.delete(kind, &name)));
    }
    upkeep
}

impl Upkeep {
    fn run(&mut self, snapshot: &KafkaSnapshot<'_>, companion: &Companion, secrets: Vec<Child>) {
        let (owner, existing, container) = (&snapshot.desired.owner, snapshot.existing, companion.which.container());
        let name = companion.which.name(owner);
        let children = secrets.into_iter().chain([companion.policy.clone(), companion.service(owner)]);
        self.writes.extend(children.filter_map(|child| existing.apply(&child)));

        let is_its = |pod: &&Pod| {
            pod.metadata.deletion_timestamp.is_none()
                && pod.labels().get(COMPANION_LABEL).is_some_and(|it| it == container)
        };
        let its_pods = || snapshot.inventory().pods.values().filter(is_its);
        self.writes.extend(its_pods().filter_map(|pod| companion.metadata.clone().update(Kind::Pod, &pod.metadata)));

        let running = existing.get::<Deployment>(&name);
        let update = existing.apply(&companion.deployment(owner, running.as_ref()));
        let failure = its_pods().find_map(|pod| match pods::state(pod, container) {
            PodState::FailingToStart(cause) => Some(cause),
            _ => None,
        });
        if let Some(cause) = failure.filter(|_| update.is_none()) {
            self.blockers.push(notice(
                StatusReason::CompanionFailing,
                format!("a pod of {name} fails to start ({cause}); see its log"),
            ));
        } else if update.is_some() || !running.as_ref().is_some_and(is_rolled_out) {
            self.blockers
                .push(notice(StatusReason::CompanionStarting, format!("the Deployment {name} is not yet available")));
        }
        self.writes.extend(update);
    }
}

/// The admin server's tokens. If the user has created a Secret of that name, it is used as it is.
fn tokens(io: &Reader, owner: &Owner, which: CompanionKind, existing: &Existing) -> Option<Child> {
    let name = which.name(owner);
    if which != CompanionKind::AdminServer || existing.foreign(Kind::Secret, &name).is_some() {
        return None;
    }
    let known = SecretData::read(existing, &name).unwrap_or_default();
    let token = |(_, key): (&str, &'static str)| {
        (key, Some(known.text(key)).filter(|token| !token.is_empty()).unwrap_or_else(|| io.entropy.token()))
    };
    Some(SecretData::new(TOKEN_FILES.map(token)).child(owner.child(&name)))
}

fn is_rolled_out(deployment: &Deployment) -> bool {
    deployment.status.as_ref().is_some_and(|status| {
        status.observed_generation == deployment.metadata.generation
            && [status.replicas, status.updated_replicas, status.available_replicas] == [Some(1); 3]
    })
}

#[test]
fn a_deployment_is_rolled_out_once_its_only_pod_is_new_and_available() {
    for (case, observed, replicas, available, expected) in [
        ("it is done", 2, 1, 1, true),
        ("Kubernetes has not seen the change", 1, 1, 1, false),
        ("the old pod still runs", 2, 2, 1, false),
        ("the new pod is not available", 2, 1, 0, false),
    ] {
        let status = k8s_openapi::api::apps::v1::DeploymentStatus {
            observed_generation: Some(observed),
            replicas: Some(replicas),
            updated_replicas: Some(1),
            available_replicas: Some(available),
            ..Default::default()
        };
        let mut deployment = Deployment { status: Some(status), ..Default::default() };
        deployment.metadata.generation = Some(2);
        assert_eq!(is_rolled_out(&deployment), expected, "{case}");
    }
}

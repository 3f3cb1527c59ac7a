//! The canary and the admin server: their Deployments, Services, NetworkPolicies and Secrets.

use k8s_openapi::api::apps::v1::{Deployment, DeploymentSpec};
use k8s_openapi::api::core::v1::{
    Container, ContainerPort, EnvVar, HTTPGetAction, PodSpec, PodTemplateSpec, Probe, Service, ServicePort, ServiceSpec,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::ResourceExt;
use quorate_api::{
    ADMIN_SERVER_CONTAINER, CANARY_CONTAINER, Companion as Settings, KafkaClusterSpec, Notice, Problem, StatusReason,
    Tls, keys,
};
use quorate_node_spec::{CANARY_TOPIC, REPLICATION_PORT, file, path};
use quorate_planner::{Nodes, PodState};
use serde_json::json;

use super::certificates::Holder;
use super::render::Rendered;
use super::services::Front;
use crate::Options;
use crate::children::{Child, Existing, Labels};
use crate::conditions::notice;
use crate::digest::digest;
use crate::metadata::Metadata;
use crate::network::{self, Rule};
use crate::nodeset::live::Live;
use crate::nodeset::pods;
use crate::overrides::{Overrides, env};
use crate::owner::Owner;
use crate::pod::{self, Access, Parts};
use crate::secrets::Entries;
use crate::tls::{Authorities, Faults, Request, Stores};
use crate::world::{Kind, World, Write, decode};

pub(super) const PORT: i32 = 8080;
const LABEL: &str = "quorate.dev/companion";
const TOKENS: &str = "/quorate/tokens";
const TOKEN_FILES: [(&str, &str); 2] = [("TOKEN_FILE", "token"), ("READ_ONLY_TOKEN_FILE", "read-only-token")];
/// In the admin server's TLS Secret: the key and certificate that its clients see.
const KEYSTORE: &str = "https.pem";
/// The user of Quorate's image.
const USER: i64 = 65532;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Which {
    Canary,
    AdminServer,
}

impl Which {
    const ALL: [Self; 2] = [Self::Canary, Self::AdminServer];

    pub(super) fn container(self) -> &'static str {
        match self {
            Self::Canary => CANARY_CONTAINER,
            Self::AdminServer => ADMIN_SERVER_CONTAINER,
        }
    }

    /// Of its Deployment and its Service, and of the admin server's tokens.
    pub(super) fn name(self, owner: &Owner) -> String {
        format!("{}-{}", owner.name, self.container())
    }

    fn selector(self, owner: &Owner) -> Labels {
        owner.selector().into_iter().chain([(LABEL.to_owned(), self.container().to_owned())]).collect()
    }

    /// The objects that exist only for it, the Deployment last: the others are looked for while that exists.
    pub(super) fn objects(self, owner: &Owner) -> Vec<(Kind, String)> {
        let name = self.name(owner);
        vec![
            (Kind::Secret, Holder::Companion(self).secret_name(owner)),
            (Kind::Service, name.clone()),
            (Kind::NetworkPolicy, network::policy_name(&name)),
            (Kind::Deployment, name),
        ]
    }
}

pub struct Companion {
    pub which: Which,
    pub spec: PodSpec,
    pub(super) policy: Child,
    metadata: Metadata,
    /// The admin server takes tokens, so it has TLS once any listener does.
    has_tls: bool,
}

pub(super) fn render(
    owner: &Owner,
    spec: &KafkaClusterSpec,
    overrides: &Overrides,
    options: &Options,
) -> Vec<Companion> {
    let canary = spec.canary.as_ref().map(|settings| {
        let scrapers = network::scrapers(owner, options, spec.metrics.as_ref());
        (Which::Canary, settings, Rule::new(PORT, scrapers.into_iter().chain([network::operator_peer(options)])))
    });
    let admin_server = spec.admin_server.as_ref().map(|server| {
        let peers = network::neighbours(owner, &spec.allowed_namespaces, &server.network_policy_peers);
        (Which::AdminServer, &server.companion, Rule::new(PORT, peers))
    });
    let companion = |(which, settings, rule): (Which, &Settings, Rule)| {
        let has_tls = which == Which::AdminServer && spec.listeners.iter().any(|listener| listener.tls.is_some());
        let (pod, metadata) = Companion::pod(which, owner, settings, has_tls, overrides, options);
        let policy =
            network::policy(owner, &network::policy_name(&which.name(owner)), which.selector(owner), vec![rule]);
        Companion { which, spec: pod, policy, metadata, has_tls }
    };
    canary.into_iter().chain(admin_server).map(companion).collect()
}

impl Companion {
    fn pod(
        which: Which,
        owner: &Owner,
        settings: &Settings,
        has_tls: bool,
        overrides: &Overrides,
        options: &Options,
    ) -> (PodSpec, Metadata) {
        let (mut image, platform) = (options.image.clone(), &options.platform);
        let tls = [("TLS_CA_FILE", file::CA), ("TLS_CERT_FILE", file::CERTIFICATE), ("TLS_KEY_FILE", file::KEY)];
        let mut variables =
            vec![("KAFKA_BOOTSTRAP_SERVERS", format!("{}:{REPLICATION_PORT}", Front::Bootstrap.host(owner)))];
        variables.extend(tls.map(|(name, file)| (name, format!("{}/{file}", path::TLS))));
        variables.extend(has_tls.then(|| ("HTTPS_KEYSTORE_FILE", format!("{}/{KEYSTORE}", path::TLS))));
        let mut volumes = vec![pod::own_volume(
            "tls",
            path::TLS,
            Access::ReadOnly,
            pod::secret_source(Holder::Companion(which).secret_name(owner)),
        )];
        if which == Which::AdminServer {
            variables.extend(TOKEN_FILES.map(|(name, file)| (name, format!("{TOKENS}/{file}"))));
            volumes.push(pod::own_volume("tokens", TOKENS, Access::ReadOnly, pod::secret_source(which.name(owner))));
        }
        let mut user = settings.pod.clone().unwrap_or_default();
        let built_in = variables
            .into_iter()
            .map(|(name, value)| EnvVar { name: name.into(), value: Some(value), value_from: None })
            .collect();
        let theirs = std::mem::replace(&mut user.env, built_in);
        env::merge(&mut user.env, &theirs);
        overrides.customize(None, which.container(), &mut image, &mut user);
        platform.add_pull_secrets(&mut user);

        let main = Container {
            name: which.container().into(),
            image: Some(image),
            image_pull_policy: platform.pull_policy.clone(),
            command: Some(vec![format!("/quorate-{}", which.container())]),
            ports: Some(vec![ContainerPort { name: Some("http".into()), container_port: PORT, ..Default::default() }]),
            resources: settings.resources.clone(),
            ..Default::default()
        };
        let health = HTTPGetAction {
            path: Some("/healthz".into()),
            port: IntOrString::Int(PORT),
            scheme: has_tls.then(|| "HTTPS".into()),
            ..Default::default()
        };
        let check = Probe { http_get: Some(health), ..Default::default() };
        let spec =
            Parts { main, installer: None, volumes, check, user: platform.user(USER), grace_seconds: 30 }.with(&user);
        (spec, pod::metadata(owner, which.container(), &user, which.selector(owner)))
    }

    /// Tells a canary to take its topic off these brokers, which it would otherwise put back.
    pub(super) fn keep_off(&mut self, brokers: &Nodes) {
        let is_told = self.which == Which::Canary && !brokers.is_empty();
        if let Some(main) = self.spec.containers.first_mut().filter(|_| is_told) {
            let ids: Vec<String> = brokers.iter().map(ToString::to_string).collect();
            let variable = EnvVar { name: "LEAVING_BROKERS".into(), value: Some(ids.join(",")), value_from: None };
            env::merge(main.env.get_or_insert_default(), &[variable]);
        }
    }

    /// A `TOPIC` that is not given as a plain value is not known here.
    pub(super) fn canary_topic(&self) -> Option<String> {
        let main = self.spec.containers.first().filter(|_| self.which == Which::Canary)?;
        let topic =
            main.env.iter().flatten().rfind(|variable| variable.name == "TOPIC").and_then(|it| it.value.as_deref());
        Some(topic.map_or(CANARY_TOPIC, str::trim).to_owned())
    }

    pub(super) fn deployment(&self, owner: &Owner, live: Option<&Deployment>) -> Child {
        let revision = digest(&json!(self.spec));
        // New metadata in the template would restart the pod, so it waits there for a change that does anyway.
        let running = live.and_then(|live| live.spec.as_ref()?.template.metadata.as_ref());
        let unchanged = running
            .filter(|running| running.annotations.as_ref().and_then(|all| all.get(keys::REVISION)) == Some(&revision));
        let mut metadata =
            unchanged.and_then(Metadata::applied).unwrap_or_else(|| self.metadata.clone()).for_template();
        metadata.annotations.get_or_insert_default().insert(keys::REVISION.into(), revision);
        let spec = DeploymentSpec {
            replicas: Some(1),
            revision_history_limit: Some(0),
            selector: LabelSelector { match_labels: Some(self.which.selector(owner)), ..Default::default() },
            template: PodTemplateSpec { metadata: Some(metadata), spec: Some(self.spec.clone()) },
            ..Default::default()
        };
        Child::new(
            Kind::Deployment,
            &Deployment { metadata: owner.child(&self.which.name(owner)), spec: Some(spec), status: None },
        )
    }

    fn certificate(
        &self,
        world: &World,
        owner: &Owner,
        cas: &Authorities,
        existing: &Existing<'_>,
    ) -> Result<Child, Problem> {
        let holder = Holder::Companion(self.which);
        let mut certificate = holder.certificate(world, owner, cas, existing)?;
        if self.has_tls {
            let name = self.which.name(owner);
            let keystore = Entries::read(existing, &holder.secret_name(owner)).unwrap_or_default().text(KEYSTORE);
            let request = Request {
                field: "spec.adminServer".into(),
                tls: &Tls::default(),
                // With `localhost`, for `kubectl port-forward`.
                hosts: vec![owner.host(&name), format!("{name}.{}", owner.namespace), name, "localhost".into()],
                advertised: Vec::new(),
                earlier: Stores { keystore, ..Default::default() },
            };
            certificate.entries.set(KEYSTORE, cas.keystore(world, existing, &request, &mut Faults::default())?);
        }
        Ok(certificate.child(owner))
    }

    fn service(&self, owner: &Owner) -> Child {
        let port = ServicePort {
            name: Some("http".into()),
            port: PORT,
            app_protocol: Some(if self.has_tls { "https" } else { "http" }.into()),
            ..Default::default()
        };
        let spec =
            ServiceSpec { selector: Some(self.which.selector(owner)), ports: Some(vec![port]), ..Default::default() };
        Child::new(
            Kind::Service,
            &Service { metadata: owner.child(&self.which.name(owner)), spec: Some(spec), status: None },
        )
    }
}

/// The Secrets to read, those of a companion that is on its way out included.
pub(super) fn secret_names(rendered: &Rendered, existing: &Existing<'_>) -> Vec<(Kind, String)> {
    let owner = &rendered.owner;
    let is_about = |which: &Which| rendered.has(*which) || existing.get(Kind::Deployment, &which.name(owner)).is_some();
    let names = Which::ALL.into_iter().filter(is_about).flat_map(|which| {
        [Holder::Companion(which).secret_name(owner)]
            .into_iter()
            .chain((which == Which::AdminServer).then(|| which.name(owner)))
    });
    names.map(|name| (Kind::Secret, name)).collect()
}

#[derive(Default)]
pub(super) struct Upkeep {
    pub writes: Vec<Write>,
    pub blockers: Vec<Notice>,
}

/// Nothing here holds up the nodes, so every write stands alone.
pub(super) fn keep_up(
    world: &World,
    rendered: &Rendered,
    cas: &Authorities,
    live: &Live,
    existing: &Existing<'_>,
) -> Upkeep {
    let owner = &rendered.owner;
    let (mut writes, mut blockers) = (Vec::new(), Vec::new());
    for companion in &rendered.companions {
        let name = companion.which.name(owner);
        let certificate = match companion.certificate(world, owner, cas, existing) {
            Ok(certificate) => certificate,
            Err(problem) => {
                blockers.push(notice(StatusReason::CompanionFailing, problem));
                continue;
            }
        };
        let running: Option<Deployment> = existing.get(Kind::Deployment, &name).and_then(|found| decode(found).ok());
        let secrets = [certificate].into_iter().chain(tokens(world, owner, companion.which, existing));
        writes.extend(
            secrets
                .chain([companion.policy.clone(), companion.service(owner)])
                .filter_map(|child| existing.apply(&child)),
        );
        let deployment = existing.apply(&companion.deployment(owner, running.as_ref()));

        let is_its = |pod: &&k8s_openapi::api::core::v1::Pod| {
            pod.labels().get(LABEL).is_some_and(|which| which == companion.which.container())
        };
        let its_pods = || live.pods.values().filter(is_its).filter(|pod| pod.metadata.deletion_timestamp.is_none());
        writes.extend(its_pods().filter_map(|pod| companion.metadata.clone().update(Kind::Pod, &pod.metadata)));
        let failing = its_pods().find_map(|pod| match pods::state(pod, companion.which.container()) {
            PodState::FailingToStart(cause) => Some(notice(
                StatusReason::CompanionFailing,
                format!("a pod of {name} fails to start ({cause}); see its log"),
            )),
            _ => None,
        });
        let rolling = deployment.is_some() || !running.as_ref().is_some_and(is_rolled_out);
        blockers.extend(failing.filter(|_| deployment.is_none()).or_else(|| {
            rolling
                .then(|| notice(StatusReason::CompanionStarting, format!("the Deployment {name} is not yet available")))
        }));
        writes.extend(deployment);
    }
    for which in Which::ALL.into_iter().filter(|which| !rendered.has(*which)) {
        let tokens = (which == Which::AdminServer).then(|| (Kind::Secret, which.name(owner)));
        writes.extend(
            tokens.into_iter().chain(which.objects(owner)).filter_map(|(kind, name)| existing.delete(kind, &name)),
        );
    }
    Upkeep { writes, blockers }
}

/// A Secret of that name that the user made is used as it is.
fn tokens(world: &World, owner: &Owner, which: Which, existing: &Existing<'_>) -> Option<Child> {
    let name = which.name(owner);
    if which != Which::AdminServer || existing.foreign(Kind::Secret, &name).is_some() {
        return None;
    }
    let known = Entries::read(existing, &name).unwrap_or_default();
    let token = |(_, key): (&str, &'static str)| {
        (key, Some(known.text(key)).filter(|token| !token.is_empty()).unwrap_or_else(|| world.entropy.token()))
    };
    Some(Entries::new(TOKEN_FILES.map(token)).child(owner.child(&name)))
}

fn is_rolled_out(deployment: &Deployment) -> bool {
    deployment.status.as_ref().is_some_and(|status| {
        status.observed_generation == deployment.metadata.generation
            && [status.replicas, status.updated_replicas, status.available_replicas] == [Some(1); 3]
    })
}

//! The companions: their Deployments, Services, NetworkPolicies and Secrets.

use k8s_openapi::api::apps::v1::{Deployment, DeploymentSpec};
use k8s_openapi::api::core::v1::{
    Container, ContainerPort, EnvVar, HTTPGetAction, PodSpec, PodTemplateSpec, Probe, Service, ServicePort, ServiceSpec,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use quorate_api::{Companion as Settings, KafkaClusterSpec, Problem, Tls, keys};
use quorate_node_spec::{CANARY_TOPIC, REPLICATION_PORT, file, path};
use quorate_planner::Nodes;
use serde_json::json;

use crate::digest::digest;
use crate::kinds::kafka::companions::companion_kind::CompanionKind;
use crate::kinds::kafka::companions::exporter;
use crate::kinds::kafka::security::identities::Identity;
use crate::layout::Layout;
use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::metadata::Metadata;
use crate::objects::network::{self, Rule};
use crate::objects::owner::Owner;
use crate::objects::pod_spec::{self, Access, Parts};
use crate::objects::secrets::SecretData;
use crate::options::Options;
use crate::options::cluster_domain::ClusterDomain;
use crate::overrides::env;
use crate::overrides::rules::Overrides;
use crate::pki::authorities::Authorities;
use crate::pki::listener_stores::{Faults, Request};
use crate::pki::stores::Stores;
use crate::reader::Reader;

pub const PORT: i32 = 8080;
const TOKENS: &str = "/quorate/tokens";
pub const TOKEN_FILES: [(&str, &str); 2] = [("TOKEN_FILE", "token"), ("READ_ONLY_TOKEN_FILE", "read-only-token")];
/// In the admin server's TLS Secret: the key and certificate that its clients see.
const KEYSTORE: &str = "https.pem";
/// The user of Quorate's image.
const USER: i64 = 65532;

pub struct Companion {
    pub which: CompanionKind,
    pub spec: PodSpec,
    pub policy: Child,
    pub metadata: Metadata,
    /// The admin server's clients send tokens, so it serves HTTPS once any listener has TLS.
    has_tls: bool,
}

/// What the spec says of one companion.
struct Wanted<'a> {
    which: CompanionKind,
    settings: &'a Settings,
    /// Who may reach its port.
    rule: Rule,
    /// Those that follow from the spec's fields.
    variables: Vec<(&'static str, String)>,
}

pub fn render(owner: &Owner, spec: &KafkaClusterSpec, overrides: &Overrides, options: &Options) -> Vec<Companion> {
    let scrapers = || network::scrapers(owner, options, spec.scrapers());
    let canary = spec.canary.as_ref().map(|settings| Wanted {
        which: CompanionKind::Canary,
        settings,
        rule: Rule::new(PORT, scrapers().into_iter().chain([network::operator_peer(options)])),
        variables: Vec::new(),
    });
    let admin_server = spec.admin_server.as_ref().map(|server| Wanted {
        which: CompanionKind::AdminServer,
        settings: &server.companion,
        rule: Rule::new(PORT, network::neighbours(owner, &spec.allowed_namespaces, &server.network_policy_peers)),
        variables: Vec::new(),
    });
    let exporter = spec.exporter.as_ref().map(|fields| Wanted {
        which: CompanionKind::Exporter,
        settings: &fields.companion,
        rule: Rule::new(PORT, scrapers()),
        variables: exporter::variables(fields),
    });
    let companion = |wanted: Wanted<'_>| {
        let which = wanted.which;
        let has_tls =
            which == CompanionKind::AdminServer && spec.listeners.iter().any(|listener| listener.tls.is_some());
        let (pod, metadata) = Companion::pod(&wanted, owner, has_tls, overrides, options);
        let policy_name = Layout::policy_of(&which.name(owner));
        let policy = network::policy(owner, &policy_name, which.selector(owner), vec![wanted.rule]);
        Companion { which, spec: pod, policy, metadata, has_tls }
    };
    [canary, admin_server, exporter].into_iter().flatten().map(companion).collect()
}

impl Companion {
    fn pod(
        wanted: &Wanted<'_>,
        owner: &Owner,
        has_tls: bool,
        overrides: &Overrides,
        options: &Options,
    ) -> (PodSpec, Metadata) {
        let (which, settings) = (wanted.which, wanted.settings);
        let (mut image, platform) = (options.image.clone(), &options.platform);
        let tls = [("TLS_CA_FILE", file::CA), ("TLS_CERT_FILE", file::CERTIFICATE), ("TLS_KEY_FILE", file::KEY)];
        let mut variables =
            vec![("KAFKA_BOOTSTRAP_SERVERS", format!("{}:{REPLICATION_PORT}", owner.layout().bootstrap_host()))];
        variables.extend(tls.map(|(name, file)| (name, format!("{}/{file}", path::TLS))));
        variables.extend(has_tls.then(|| ("HTTPS_KEYSTORE_FILE", format!("{}/{KEYSTORE}", path::TLS))));
        variables.extend(wanted.variables.iter().cloned());
        let mut volumes = vec![pod_spec::own_volume(
            "tls",
            path::TLS,
            Access::ReadOnly,
            pod_spec::secret_source(Identity::Companion(which).secret_name(owner)),
        )];
        if which == CompanionKind::AdminServer {
            variables.extend(TOKEN_FILES.map(|(name, file)| (name, format!("{TOKENS}/{file}"))));
            volumes.push(pod_spec::own_volume(
                "tokens",
                TOKENS,
                Access::ReadOnly,
                pod_spec::secret_source(which.name(owner)),
            ));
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
        (spec, pod_spec::metadata(owner, which.container(), &user, which.selector(owner)))
    }

    /// Tells the canary which brokers are leaving. Otherwise it would put its topic's replicas back on them.
    pub fn keep_off(&mut self, brokers: &Nodes) {
        let is_told = self.which == CompanionKind::Canary && !brokers.is_empty();
        if let Some(main) = self.spec.containers.first_mut().filter(|_| is_told) {
            let ids: Vec<String> = brokers.iter().map(ToString::to_string).collect();
            let variable = EnvVar { name: "LEAVING_BROKERS".into(), value: Some(ids.join(",")), value_from: None };
            env::merge(main.env.get_or_insert_default(), &[variable]);
        }
    }

    /// The canary's topic. A `TOPIC` that is set by `valueFrom` cannot be read here, and counts as the default.
    pub fn canary_topic(&self) -> Option<String> {
        let main = self.spec.containers.first().filter(|_| self.which == CompanionKind::Canary)?;
        let topic =
            main.env.iter().flatten().rfind(|variable| variable.name == "TOPIC").and_then(|it| it.value.as_deref());
        Some(topic.map_or(CANARY_TOPIC, str::trim).to_owned())
    }

    pub fn deployment(&self, owner: &Owner, live: Option<&Deployment>) -> Child {
        let revision = digest(&json!(self.spec));
        // New labels or annotations in the template would restart the pod. So they are patched onto the pod, and enter
        // the template only with the next change of its spec.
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
        Child::new(&Deployment { metadata: owner.child(&self.which.name(owner)), spec: Some(spec), status: None })
    }

    pub fn certificate(
        &self,
        io: &Reader,
        owner: &Owner,
        cas: &Authorities,
        existing: &Existing,
        domain: &ClusterDomain,
    ) -> Result<Child, Problem> {
        let identity = Identity::Companion(self.which);
        let mut certificate = identity.certificate(io, owner, cas, existing, domain)?;
        if self.has_tls {
            let name = self.which.name(owner);
            let keystore = SecretData::read(existing, &identity.secret_name(owner)).unwrap_or_default().text(KEYSTORE);
            let request = Request {
                field: "spec.adminServer".into(),
                tls: &Tls::default(),
                // With `localhost`, for `kubectl port-forward`.
                hosts: domain.with_full_names(vec![
                    owner.layout().host(&name),
                    format!("{name}.{}", owner.namespace),
                    name,
                    "localhost".into(),
                ]),
                advertised: Vec::new(),
                earlier: Stores { keystore, ..Default::default() },
            };
            certificate.entries.set(KEYSTORE, cas.keystore(io, existing, &request, &mut Faults::default())?);
        }
        Ok(certificate.child(owner))
    }

    pub fn service(&self, owner: &Owner) -> Child {
        let port = ServicePort {
            name: Some("http".into()),
            port: PORT,
            app_protocol: Some(if self.has_tls { "https" } else { "http" }.into()),
            ..Default::default()
        };
        let spec =
            ServiceSpec { selector: Some(self.which.selector(owner)), ports: Some(vec![port]), ..Default::default() };
        Child::new(&Service { metadata: owner.child(&self.which.name(owner)), spec: Some(spec), status: None })
    }
}

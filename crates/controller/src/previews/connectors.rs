//! What the reconcile of a `KafkaConnect`'s connectors and mirrors would do.
//!
//! A validation runs the connector's code on a worker, which may connect to any host that the config names. Whoever can
//! open a pull request writes that config. So it is sent with no placeholder in it, and nothing is resolved.

use quorate_api::{
    Change, ChangeAction, ConnectorState, ConnectorStatus, Destructive, DestructiveReason, Effect, KafkaConnectSpec,
    Notice, RunState, StatusReason, admits,
};
use quorate_clients::connect::{Config, Connector, NAME, Quoted};

use crate::conditions::{Phase, notice};
use crate::connectors::admission::{Admitted, Request, admit};
use crate::connectors::connect::Connect;
use crate::connectors::member::{self, Member};
use crate::connectors::principal::Principal;
use crate::connectors::redaction::Redactor;
use crate::connectors::settings::may_be_resolved;
use crate::connectors::values::Values;
use crate::connectors::wanted::WantedConnector;
use crate::connectors::workers::Workers;
use crate::connectors::{acls, connector, validation};
use crate::dependents::progress::unordered;
use crate::dependents::resource::{self, refused};
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::ports::connect::ConnectReads;
use crate::ports::kubernetes::{ApiError, Kind};
use crate::previews::dependents::{Effects, conclude};
use crate::previews::question::{AskedConnectors, ClusterName};
use crate::reader::Reader;
use crate::text::listed;

/// How Kafka starts an error about one setting's own value.
const ABOUT_ONE_VALUE: &str = "Invalid value ";

/// A `KafkaConnect` that is created or changed by the same files.
pub struct ProposedConnect {
    pub owner: Owner,
    pub spec: KafkaConnectSpec,
}

/// `namespace` is the preview's.
pub async fn preview(
    io: &Reader,
    options: &Options,
    namespace: &str,
    (home, name): &ClusterName,
    proposed: Option<&ProposedConnect>,
    asked: AskedConnectors,
) -> Result<Vec<Effect>, ApiError> {
    let (mut connectors, _) = resource::list(io, options, Kind::KafkaConnector, home, name).await?;
    let (mut mirrors, _) = resource::list(io, options, Kind::KafkaMirror, home, name).await?;
    let mut deletions = Vec::new();
    deletions
        .extend(asked.connectors.iter().filter_map(|it| deletion(&it.effect, &it.resource.status.facts.connectors)));
    deletions
        .extend(asked.mirrors.iter().filter_map(|it| deletion(&it.effect, &it.resource.status.facts.run.connectors)));
    let mut of_connectors = Effects::applying(namespace, &mut connectors, asked.connectors);
    let mut of_mirrors = Effects::applying(namespace, &mut mirrors, asked.mirrors);
    let members = member::together(connectors, mirrors);
    let mut take_effect = |owner: &Owner| {
        let effects = if owner.kind == Kind::KafkaMirror { &mut of_mirrors } else { &mut of_connectors };
        effects.get_mut(owner).map(std::mem::take)
    };
    let mut questions = Vec::from_iter(members.iter().filter_map(|it| Some((it.owner(), take_effect(it.owner())?))));

    let mut connect = Connect::read(io, options, home, name).await?;
    let mut has_other_plugins = false;
    let exclusion = connect.as_ref().ok().and_then(|it| exclusion(&it.owner, &it.spec.allowed_namespaces, namespace));
    if let Some(ProposedConnect { owner, spec }) = proposed {
        match &mut connect {
            Ok(Connect { spec: running, .. }) => {
                has_other_plugins = running.plugins != spec.plugins || running.image != spec.image;
                running.allowed_namespaces.clone_from(&spec.allowed_namespaces);
            }
            Err(_) => connect = Ok(Connect::not_running(io, owner.clone(), spec.clone())),
        }
    }
    let pause = connect.as_ref().ok().and_then(Connect::pause);
    match &connect {
        Ok(connect) if connect.admits(namespace) => {
            let workers = match exclusion {
                Some(why) => Err(why),
                None => Workers::observe(io, connect).await,
            };
            answer(io, options, connect, &workers, &members, has_other_plugins, &mut questions).await;
        }
        Ok(connect) => questions.iter_mut().for_each(|(_, effect)| conclude(effect, connect.not_allowed(namespace))),
        Err(absence) => questions.iter_mut().for_each(|(_, effect)| conclude(effect, absence.phase(home, name))),
    }
    let mut effects = Vec::from_iter(questions.into_iter().map(|(_, effect)| effect).chain(deletions));
    for effect in effects.iter_mut().filter(|effect| !effect.changes.is_empty()) {
        if let Some(pause) = &pause {
            conclude(effect, pause.clone());
        }
    }
    Ok(effects)
}

/// Why the workers are asked nothing for this namespace. `in_force` is from their accepted spec, and never from the
/// files, or a pull request could let itself in.
fn exclusion(connect: &Owner, in_force: &[String], namespace: &str) -> Option<Notice> {
    let Owner { namespace: home, name, .. } = connect;
    let why = format!(
        "{home}/{name} does not allow the namespace {namespace} yet, so its workers were asked neither about the config \
         nor whether the name is taken: for that, apply spec.allowedNamespaces first"
    );
    (!admits(home, in_force, namespace)).then(|| notice(StatusReason::NotValidated, why))
}

/// `None` unless the resource would be deleted.
fn deletion(effect: &Effect, records: &[ConnectorStatus]) -> Option<Effect> {
    let mut effect = effect.is_deleted.then(|| effect.clone())?;
    for ConnectorStatus { name, .. } in records.iter().filter(|record| record.state.is_some()) {
        effect.push(Change::new(ChangeAction::DeleteConnector, [name], format!("the connector {name} is deleted")));
        let loss = format!("the connector {name} copies no more records; its offsets stay");
        effect.destructive.push(Destructive::new(DestructiveReason::ConnectorDeleted, [name], loss));
    }
    Some(effect)
}

async fn answer(
    io: &Reader,
    options: &Options,
    connect: &Connect,
    workers: &Result<Workers, Notice>,
    members: &[Member],
    has_other_plugins: bool,
    questions: &mut [(&Owner, Effect)],
) {
    let mut requests = Vec::new();
    for admitted in admit(connect, members) {
        let question = questions.iter_mut().find(|(owner, _)| is_same(owner, admitted.member.owner()));
        requests.push(match question {
            Some((_, effect)) => ask(io, options, connect, admitted, effect).await,
            // It counts only for the ACLs that it has.
            None => admitted.held_back(Phase::Reconciling(notice(StatusReason::NotObserved, "it is not previewed"))),
        });
    }
    let principal = Principal::settle(io, options, connect, &mut requests, false).await;
    let values = connect.values(io);

    let previewer = Previewer { io, connect, principal: &principal, workers, values: &values, has_other_plugins };
    let mut previews = Vec::new();
    for (owner, effect) in questions {
        if let Some(request) = requests.iter().find(|request| is_same(owner, request.member.owner())) {
            previews.push(previewer.preview(request, effect));
        }
    }
    unordered(previews).await;
}

fn is_same(one: &Owner, other: &Owner) -> bool {
    (one.kind, &one.namespace, &one.name) == (other.kind, &other.namespace, &other.name)
}

async fn ask<'a>(
    io: &Reader,
    options: &Options,
    connect: &Connect,
    mut admitted: Admitted<'a>,
    effect: &mut Effect,
) -> Request<'a> {
    if let Some(objection) = admitted.objection.take() {
        return admitted.held_back(objection);
    }
    let mut wanted = admitted.member.wanted(io, options, connect).await;
    // The Secret may come with the same change, so the rest is previewed all the same.
    if let (Member::Connector(resource), Err(Phase::Stalled(why))) = (admitted.member, &wanted.connectors)
        && why.reason == StatusReason::ReferenceMissing
    {
        effect.blockers.push(why.clone());
        wanted.connectors = connector::with_empty_secrets(resource).map_err(refused);
    }
    admitted.asking_for(wanted)
}

struct Previewer<'a> {
    io: &'a Reader,
    connect: &'a Connect,
    principal: &'a Principal,
    workers: &'a Result<Workers, Notice>,
    values: &'a Values,
    /// Whether the workers that validate lack what the same change gives them.
    has_other_plugins: bool,
}

impl Previewer<'_> {
    async fn preview(&self, request: &Request<'_>, effect: &mut Effect) {
        let wanted = match &request.wanted.connectors {
            Ok(wanted) => wanted,
            Err(phase) => return conclude(effect, phase.clone()),
        };
        for record in request.records.iter().filter(|record| record.state.is_some()) {
            if !wanted.iter().any(|connector| connector.name == record.name) {
                let message = format!("the connector {} is deleted", record.name);
                effect.push(Change::new(ChangeAction::DeleteConnector, [&record.name], message));
            }
        }
        let workers = match self.workers {
            Ok(workers) => workers,
            Err(why) => {
                self.preview_new(request, wanted, effect);
                return effect.blockers.push(notice(why.reason, format!("it cannot be validated: {}", why.message)));
            }
        };
        for connector in wanted {
            let (name, record) = (&connector.name, request.record(&connector.name));
            let running = workers.connectors.get(name);
            let is_current = running.is_some_and(|running| running.config == self.values.config(connector));
            if running.is_some()
                && let Some(objection) = request.adoption_objection(self.connect, name, !is_current, None)
            {
                return conclude(effect, objection);
            }
            effect.warnings.extend(self.principal.warning(connector));
            let (state, earlier_refusals) = (request.wanted.state, effect.refusals.len());
            if !is_current {
                self.validate(workers, connector, effect).await;
            }
            let is_refused = effect.refusals.len() > earlier_refusals;
            for change in changes(connector, state, &record, running, is_current) {
                if !is_refused || is_made_despite_refusal(&change, state, &record) {
                    effect.push(change);
                }
            }
        }
    }

    /// What needs no worker: the connectors that the resource does not have yet, and their ACLs.
    fn preview_new(&self, request: &Request<'_>, wanted: &[WantedConnector], effect: &mut Effect) {
        for connector in wanted {
            let record = request.record(&connector.name);
            if record.state.is_none() {
                for change in changes(connector, request.wanted.state, &record, None, false) {
                    effect.push(change);
                }
                effect.warnings.extend(self.principal.warning(connector));
            }
        }
    }

    async fn validate(&self, workers: &Workers, connector: &WantedConnector, effect: &mut Effect) {
        let (config, withheld) = without_placeholders(connector);
        // It knows no stored secret, as blanking one would confirm a guess at it.
        let mut redactor = Redactor::default();
        redactor.add_inline(&config);
        let (refusal, doubt) = match self.io.http.validate_connector(&workers.chosen, &config).await {
            Ok(verdict) => {
                let errors = verdict.errors.iter().filter(|(key, _)| !withheld.contains(key));
                let (certain, doubtful): (Vec<_>, Vec<_>) =
                    errors.partition(|(key, error)| withheld.is_empty() || is_certain(&config, key, error));
                (validation::refusal(certain, &redactor), validation::refusal(doubtful, &redactor))
            }
            Err(error) => match validation::failure(&error, &config, &redactor) {
                why if why.reason != StatusReason::ConfigRefused => return effect.blockers.push(why),
                why if withheld.is_empty() || validation::is_unknown_class(&error) => (Some(why), None),
                why => (None, Some(why)),
            },
        };
        let qualified = |how: &str, why: Notice| notice(why.reason, format!("{how}, the workers say: {}", why.message));
        match refusal {
            Some(why) if self.has_other_plugins => effect.warnings.push(qualified("with their present plugins", why)),
            refusal => effect.refusals.extend(refusal),
        }
        let without = format!("without {}", listed(&withheld).unwrap_or_default());
        effect.warnings.extend(doubt.map(|why| qualified(&without, why)));
    }
}

/// The config to validate, and the keys that are left out of it.
fn without_placeholders(connector: &WantedConnector) -> (Config, Vec<String>) {
    let mut config = connector.config.clone();
    config.insert(NAME.to_owned(), connector.name.clone());
    let resolved = config.iter().filter(|(_, value)| may_be_resolved(value)).map(|(key, _)| key);
    let withheld = Vec::from_iter(connector.secrets.keys().chain(resolved).cloned());
    config.retain(|key, _| !withheld.contains(key));
    (config, withheld)
}

/// Whether the error would be there with the withheld settings too. A failed login, which a connector may report under
/// its host's key, would not.
fn is_certain(config: &Config, key: &str, error: &Quoted) -> bool {
    !config.contains_key(key) || error.unredacted().starts_with(ABOUT_ONE_VALUE)
}

fn changes(
    connector: &WantedConnector,
    state: ConnectorState,
    record: &ConnectorStatus,
    running: Option<&Connector>,
    is_current: bool,
) -> Vec<Change> {
    let name = &connector.name;
    let change = |action, what: &str| Change::new(action, [name], format!("the connector {name} {what}"));
    let mut changes = Vec::new();
    match running {
        None => changes.push(change(ChangeAction::CreateConnector, "is created")),
        Some(_) if record.state.is_none() => changes.push(change(ChangeAction::AdoptConnector, "is adopted")),
        Some(_) => {}
    }
    if running.is_some() && !is_current {
        changes.push(change(ChangeAction::ConfigureConnector, "gets a new config, for which its tasks restart"));
    }
    let entering = match (state, record.state) {
        (ConnectorState::Running, Some(RunState::Paused | RunState::Stopped)) => Some("is resumed"),
        (ConnectorState::Paused, own) if own != Some(RunState::Paused) => Some("is paused"),
        (ConnectorState::Stopped, own) if own != Some(RunState::Stopped) => Some("is stopped"),
        _ => None,
    };
    changes.extend(entering.map(|what| change(ChangeAction::SetConnectorState, what)));

    let wanted = Vec::from_iter(connector.acls.iter().map(acls::text));
    for (action, verb, from, to) in [
        (ChangeAction::AddAcls, "gets", &record.acls, &wanted),
        (ChangeAction::RemoveAcls, "loses", &wanted, &record.acls),
    ] {
        let rules = Vec::from_iter(to.iter().filter(|rule| !from.contains(rule)));
        let shown = listed(rules.iter().map(|rule| format!("({rule})")));
        changes.extend(shown.map(|shown| Change::new(action, &rules, format!("{name} {verb} ACLs: {shown}"))));
    }
    changes
}

/// A connector whose config is refused stays as it is, except that it can be paused or stopped.
fn is_made_despite_refusal(change: &Change, state: ConnectorState, record: &ConnectorStatus) -> bool {
    change.action == ChangeAction::SetConnectorState && state != ConnectorState::Running && record.state.is_some()
}

#[test]
fn a_refused_connector_is_only_paused_or_stopped() {
    let connector = WantedConnector { name: "c".into(), acls: vec![acls::topic("a", &[])], ..Default::default() };
    for (own, state, expected) in [
        (None, ConnectorState::Running, ""),
        (None, ConnectorState::Stopped, ""),
        (Some(RunState::Stopped), ConnectorState::Running, ""),
        (Some(RunState::Running), ConnectorState::Stopped, "the connector c is stopped"),
    ] {
        let record = ConnectorStatus { state: own, ..Default::default() };
        let running = own.map(|_| Connector::default());
        let mut made = changes(&connector, state, &record, running.as_ref(), false);
        made.retain(|change| is_made_despite_refusal(change, state, &record));
        let messages = Vec::from_iter(made.into_iter().map(|change| change.message));
        assert_eq!(messages.join("; "), expected, "{own:?} to {state}");
    }
}

#[test]
fn the_workers_are_asked_only_for_a_namespace_that_they_allow_now() {
    let connect = Owner::new(Kind::KafkaConnect, "kafka", "pipes", "uid");
    for (in_force, namespace, is_asked) in
        [("billing", "kafka", true), ("billing", "billing", true), ("*", "shop", true), ("billing", "shop", false)]
    {
        let found = exclusion(&connect, &[in_force.to_owned()], namespace);
        assert_eq!(found.is_none(), is_asked, "{namespace} under {in_force}");
    }
}

#[test]
fn nothing_that_a_worker_could_resolve_is_sent() {
    let config = [("host", "db"), ("route", "${topic}"), ("url", "https://h/${vault:db:password}")];
    let connector = WantedConnector {
        name: "c".into(),
        config: Config::from(config.map(|(key, value)| (key.to_owned(), value.to_owned()))),
        secrets: [("password".to_owned(), "hunter".to_owned())].into(),
        ..Default::default()
    };
    let (config, withheld) = without_placeholders(&connector);
    assert_eq!(Vec::from_iter(config.keys()), ["host", "name", "route"]);
    assert_eq!(withheld, ["password", "url"]);

    for (key, error, expected) in [
        ("host", "password authentication failed", false),
        ("host", "Invalid value db for configuration host", true),
        ("topic.prefix", "A value is required", true),
    ] {
        assert_eq!(is_certain(&config, key, &Quoted::new(error)), expected, "{error}");
    }
}

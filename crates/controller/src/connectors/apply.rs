//! Brings one resource's connectors to what it asks for.

use quorate_api::{Attempts, ConnectorFacts, ConnectorStatus, Notice, StatusReason};
use quorate_clients::connect::{Change, Config, Connector};
use serde_json::json;

use crate::conditions::{Phase, notice};
use crate::connectors::admission::Request;
use crate::connectors::connect::Connect;
use crate::connectors::diff::{self, Situation, Step};
use crate::connectors::principal::Principal;
use crate::connectors::redaction::Redactor;
use crate::connectors::values::{Values, awaited};
use crate::connectors::wanted::WantedConnector;
use crate::connectors::workers::{Indexes, Workers};
use crate::connectors::{acls, backoff, deletion, offsets, status, validation};
use crate::dependents::resource::Report;
use crate::digest::digest;
use crate::effects::direct::{change_connector, write_all};
use crate::effects::event::{Event, publish};
use crate::ports::connect::{ConnectError, ConnectReads};
use crate::world::World;

/// What the resources of one reconcile share.
pub struct Converger<'a> {
    pub world: &'a World,
    pub connect: &'a Connect,
    pub workers: &'a Workers,
    pub principal: &'a Principal,
    pub values: &'a Values,
    /// An error if the values could not be stored.
    pub indexes: Result<Indexes, Phase>,
    /// An allowed namespace whose resources cannot be listed.
    pub unseen: Option<&'a str>,
}

pub struct Converged {
    pub report: Report<ConnectorFacts>,
    /// Whether something is under way that no phase shows.
    pub is_unsettled: bool,
}

/// One resource's turn.
struct Turn<'a> {
    all: &'a Converger<'a>,
    request: &'a Request<'a>,
    has_finalizer: bool,
    /// The gravest becomes the resource's. Among equals that is the first.
    phases: Vec<Phase>,
    has_acted: bool,
    has_skipped_a_step: bool,
}

/// One connector within a turn.
struct Work<'a> {
    record: ConnectorStatus,
    running: Option<&'a Connector>,
    redactor: Redactor,
    /// What attempts at the wanted config are counted for. Other workers may have the plugin that it lacked.
    revision: String,
}

enum Setback {
    /// It passes by itself, so it is tried again at once.
    Passing(Notice),
    Lasting(Notice),
}

impl Converger<'_> {
    pub async fn run(&self, request: &Request<'_>) -> Converged {
        let member = request.member;
        let has_finalizer = member.has_finalizer();
        let mut turn =
            Turn { all: self, request, has_finalizer, phases: Vec::new(), has_acted: false, has_skipped_a_step: false };
        let (mut connectors, mut warnings) = (Vec::new(), Vec::new());
        match &request.wanted.connectors {
            Ok(wanted) => {
                for connector in wanted {
                    connectors.push(turn.converge(&connector.name, Some(connector)).await);
                    warnings.extend(self.principal.warning(connector));
                }
                for record in &request.records {
                    if record.state.is_some() && !wanted.iter().any(|connector| connector.name == record.name) {
                        connectors.extend(turn.remove(record).await);
                    }
                }
            }
            Err(why) => {
                turn.phases.push(why.clone());
                for record in &request.records {
                    connectors.push(turn.converge(&record.name, None).await);
                }
            }
        }

        let offsets = offsets::answer(self.world, self.connect, self.workers, self.values, request).await;
        let is_unsettled = turn.has_acted || (offsets.is_none() && offsets::is_open(member));
        let acted_on = member.restart_token().filter(|_| !turn.has_skipped_a_step).map(str::to_owned);
        let restart_token = acted_on.or_else(|| member.facts().restart_token.clone());
        let facts = ConnectorFacts { connectors, restart_token, offsets };
        Converged { report: Report { phase: status::gravest(turn.phases), warnings, facts }, is_unsettled }
    }

    /// Why the connector cannot be given `config` now.
    fn obstacle(&self, work: &Work<'_>, wanted: &WantedConnector, config: &Config) -> Option<Phase> {
        let marks = awaited(config, work.running.map(|running| &running.config));
        let lacking = match &self.indexes {
            _ if marks.is_empty() => None,
            Ok(indexes) => indexes.lacking(&marks).map(|pod| {
                let why = format!("waiting for the values of spec.configFrom to reach the pod {pod}");
                Phase::Reconciling(notice(StatusReason::AwaitingSecrets, why))
            }),
            Err(why) => Some(why.clone()),
        };
        let rejected = backoff::waiting(work.record.rejections.as_ref(), &work.revision, self.world.reader.clock.now());
        let reasons =
            [rejected.map(rejection), self.connect.pause(), self.principal.obstacle(wanted, &work.record), lacking];
        reasons.into_iter().flatten().next()
    }
}

fn rejection(attempts: &Attempts) -> Phase {
    match attempts.cause.reason {
        StatusReason::ConfigRefused => Phase::Stalled(attempts.cause.clone()),
        _ => Phase::Reconciling(attempts.cause.clone()),
    }
}

impl Turn<'_> {
    /// `wanted` is `None` while the spec is refused.
    async fn converge(&mut self, name: &str, wanted: Option<&WantedConnector>) -> ConnectorStatus {
        let (all, request) = (self.all, self.request);
        let (running, config) = (all.workers.connectors.get(name), wanted.map(|wanted| all.values.config(wanted)));
        let is_current = running.is_some_and(|running| config.as_ref() == Some(&running.config));
        if running.is_some()
            && wanted.is_some()
            && let Some(objection) = request.adoption_objection(all.connect, name, !is_current, all.unseen)
        {
            self.phases.push(objection);
            return request.record(name);
        }

        let mut work = Work {
            record: request.record(name),
            running,
            redactor: all.values.redactor(name, running.map(|running| &running.config), wanted),
            revision: digest(&json!([config, all.workers.revision])),
        };
        if is_current || work.record.state.is_some() {
            status::update(&mut work.record, running, &work.redactor);
        }
        let obstacle = match wanted.zip(config.as_ref()) {
            Some((wanted, _)) if is_current => {
                let awaited = all.principal.obstacle(wanted, &work.record);
                if awaited.is_none() {
                    note_applied(&mut work.record, wanted);
                }
                awaited
            }
            Some((wanted, config)) => all.obstacle(&work, wanted, config),
            None => None,
        };
        let token = request.member.restart_token();
        let steps = diff::steps(&Situation {
            record: &work.record,
            running,
            config: config.as_ref(),
            may_apply: obstacle.is_none(),
            state: request.wanted.state,
            is_restart_asked: token.is_some() && token != request.member.facts().restart_token.as_deref(),
            now: all.world.reader.clock.now(),
        });
        self.phases.extend(obstacle);

        let is_replaced = steps.contains(&Step::Apply);
        if let Err(why) = self.take(&mut work, steps, wanted.zip(config.as_ref())).await {
            self.phases.push(why);
            self.has_skipped_a_step = true;
        } else if is_replaced {
            // What was observed is the former config's.
            let why = notice(StatusReason::ConnectorPending, format!("{name} is starting with a new config"));
            self.phases.push(Phase::Reconciling(why));
            return work.record;
        }
        if work.record.state.is_some() {
            let may_have_no_tasks = wanted.is_none_or(|wanted| wanted.may_have_no_tasks);
            self.phases.push(status::phase(&work.record, request.wanted.state, may_have_no_tasks));
        }
        work.record
    }

    async fn take(
        &mut self,
        work: &mut Work<'_>,
        steps: Vec<Step>,
        wanted: Option<(&WantedConnector, &Config)>,
    ) -> Result<(), Phase> {
        if let Some(pause) = self.all.connect.pause() {
            return if steps.is_empty() { Ok(()) } else { Err(pause) };
        }
        if work.record.state.is_some() {
            self.claim().await.map_err(Phase::Reconciling)?;
        }
        for step in steps {
            let change = match step {
                Step::Enter(state) => Change::Enter(state),
                Step::Restart => Change::Restart { only_failed: false },
                Step::RestartFailed => Change::Restart { only_failed: true },
                Step::Apply => {
                    if let Some((wanted, config)) = wanted {
                        self.apply(work, wanted, config).await?;
                    }
                    continue;
                }
            };
            let sent = self.send(&work.record.name, &change).await;
            if step == Step::RestartFailed && sent != Err(ConnectError::Conflict) {
                self.note_restart(work).await;
            }
            sent.map_err(|error| Phase::Reconciling(failed(&change, &error, work)))?;
        }
        Ok(())
    }

    /// A config that is rejected is tried less and less often: its validation may log in to a database, or hang.
    async fn apply(&mut self, work: &mut Work<'_>, wanted: &WantedConnector, config: &Config) -> Result<(), Phase> {
        match self.validate_and_send(work, config).await {
            Ok(()) => {
                if work.record.state.is_none() {
                    status::update(&mut work.record, work.running, &work.redactor);
                }
                note_applied(&mut work.record, wanted);
                Ok(())
            }
            Err(Setback::Passing(why)) => Err(Phase::Reconciling(why)),
            Err(Setback::Lasting(why)) => {
                let now = self.all.world.reader.clock.now();
                let attempts = backoff::one_more(work.record.rejections.as_ref(), &work.revision, why, now);
                Err(rejection(work.record.rejections.insert(attempts)))
            }
        }
    }

    async fn validate_and_send(&mut self, work: &Work<'_>, config: &Config) -> Result<(), Setback> {
        let (all, name) = (self.all, &work.record.name);
        let (http, worker) = (&all.world.reader.http, &all.workers.chosen);
        let refusal = match http.validate_connector(worker, config).await {
            Ok(verdict) => validation::refusal(&verdict.errors, &work.redactor),
            Err(error) => Some(validation::failure(&error, config, &work.redactor)),
        };
        if let Some(why) = refusal {
            return Err(Setback::Lasting(why));
        }
        self.claim().await.map_err(Setback::Passing)?;

        let mut change = match work.running {
            Some(_) => Change::Configure(config.clone()),
            None => Change::Create(config.clone(), diff::target(self.request.wanted.state)),
        };
        let mut sent = self.send(name, &change).await;
        // It may exist with no status, and so not have been listed.
        if work.running.is_none() && sent == Err(ConnectError::Conflict) {
            match http.connector_config(worker, name).await {
                Ok(stored) if stored == *config => sent = Ok(()),
                Ok(_) if work.record.state.is_some() => {
                    change = Change::Configure(config.clone());
                    sent = self.send(name, &change).await;
                }
                _ => {}
            }
        }
        sent.map_err(|error| match error {
            ConnectError::Conflict => Setback::Passing(failed(&change, &error, work)),
            ConnectError::Refused { status: 400, .. } => {
                Setback::Lasting(validation::failure(&error, config, &work.redactor))
            }
            _ => Setback::Lasting(failed(&change, &error, work)),
        })
    }

    /// For a connector that the resource no longer asks for. Returns its record if it is still there.
    async fn remove(&mut self, record: &ConnectorStatus) -> Option<ConnectorStatus> {
        let all = self.all;
        let why = match all.connect.pause() {
            Some(pause) => pause,
            None => Phase::Reconciling(deletion::delete(all.world, &all.workers.chosen, &record.name).await.err()?),
        };
        self.phases.push(why);
        Some(record.clone())
    }

    async fn claim(&mut self) -> Result<(), Notice> {
        if !self.has_finalizer {
            let member = self.request.member;
            write_all(self.all.world, member.owner(), [member.set_finalizer(true)]).await?;
            self.has_finalizer = true;
        }
        Ok(())
    }

    async fn send(&mut self, connector: &str, change: &Change) -> Result<(), ConnectError> {
        self.has_acted = true;
        change_connector(self.all.world, &self.all.workers.chosen, connector, change).await
    }

    async fn note_restart(&self, work: &mut Work<'_>) {
        let (Some(running), Some(cause)) = (work.running, status::failure(&work.record)) else { return };
        let (world, revision) = (self.all.world, diff::revision(&running.config));
        let attempts = backoff::one_more(work.record.restarts.as_ref(), &revision, cause, world.reader.clock.now());
        let note = format!("Restart {} in a row, as {}", attempts.count, attempts.cause.message);
        work.record.restarts = Some(attempts);
        publish(world, self.request.member.owner(), &Event::warning("Restarting", note)).await;
    }
}

fn note_applied(record: &mut ConnectorStatus, wanted: &WantedConnector) {
    (record.acls, record.rejections) = (wanted.acls.iter().map(acls::text).collect(), None);
}

fn failed(change: &Change, error: &ConnectError, work: &Work<'_>) -> Notice {
    let why = validation::explained(error, &work.redactor);
    notice(StatusReason::ActionFailed, format!("cannot {change} the connector {} yet: {why}", work.record.name))
}

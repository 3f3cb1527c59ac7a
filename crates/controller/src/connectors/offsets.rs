//! Answers `kubectl quorate offsets`, which asks in an annotation and reads the status.

use quorate_api::{ConnectorState, OffsetsAction, OffsetsAnswer, OffsetsRequest};
use quorate_clients::connect::{Change, Connector, State};

use crate::connectors::admission::Request;
use crate::connectors::connect::Connect;
use crate::connectors::member::Member;
use crate::connectors::validation::explained;
use crate::connectors::values::Values;
use crate::connectors::workers::Workers;
use crate::effects::direct::change_connector;
use crate::effects::event::{Event, publish};
use crate::ports::connect::{ConnectError, ConnectReads};
use crate::ports::kubernetes::decode_text;
use crate::world::World;

/// It must fit in a status.
const LARGEST_ANSWER: usize = 512 << 10;

#[derive(Debug, PartialEq)]
enum Verdict {
    Go,
    Wait,
    Refuse(&'static str),
}

/// The request that has no answer yet. Or else the answer, for as long as its request is there.
fn open_request(member: &Member) -> Result<OffsetsRequest, Option<OffsetsAnswer>> {
    let Some(asked) = member.offsets_request().and_then(decode_text::<OffsetsRequest>) else { return Err(None) };
    match member.facts().offsets.as_ref().filter(|answer| answer.id == asked.id) {
        Some(answer) => Err(Some(answer.clone())),
        None => Ok(asked),
    }
}

pub fn is_open(member: &Member) -> bool {
    open_request(member).is_ok()
}

/// For a resource whose workers cannot be asked.
pub fn decline(member: &Member, why: &str) -> Option<OffsetsAnswer> {
    match open_request(member) {
        Ok(asked) => Some(OffsetsAnswer { id: asked.id, json: None, error: Some(why.to_owned()) }),
        Err(answer) => answer,
    }
}

/// `None` if nothing is asked, or the request has to wait.
pub async fn answer(
    world: &World,
    connect: &Connect,
    workers: &Workers,
    values: &Values,
    request: &Request<'_>,
) -> Option<OffsetsAnswer> {
    let member = request.member;
    let asked = match open_request(member) {
        Ok(asked) => asked,
        Err(answer) => return answer,
    };
    let name = &asked.connector;
    let running = workers.connectors.get(name).filter(|_| request.record(name).state.is_some());
    let is_fresh = asked.uid == member.owner().uid && asked.generation == member.generation();
    match verdict(asked.action, running, request.wanted.state, is_fresh, connect.paused) {
        Verdict::Go => {}
        Verdict::Wait => return None,
        Verdict::Refuse(why) => return decline(member, why),
    }

    let redactor = values.redactor(name, running.map(|running| &running.config), None);
    let change = match asked.action {
        OffsetsAction::Show => None,
        OffsetsAction::Set => Some(Change::SetOffsets(asked.offsets.clone())),
        OffsetsAction::Reset => Some(Change::ResetOffsets),
    };
    let outcome = async {
        if let Some(change) = &change {
            change_connector(world, &workers.chosen, name, change).await?;
            let note = format!("Was asked to {change} the connector {name}, and has done so");
            publish(world, member.owner(), &Event::normal("OffsetsChanged", note)).await;
        }
        world.reader.http.connector_offsets(&workers.chosen, name).await
    };
    match outcome.await {
        Ok(mut offsets) => {
            redactor.json(&mut offsets);
            match Some(offsets.to_string()).filter(|json| json.len() <= LARGEST_ANSWER) {
                None => decline(member, "it is done, but the offsets take over 512 KiB: read them with a console"),
                json => Some(OffsetsAnswer { id: asked.id.clone(), json, error: None }),
            }
        }
        Err(ConnectError::Conflict) => None,
        Err(error) => decline(member, &explained(&error, &redactor)),
    }
}

/// A change is refused at once unless the spec says `Stopped`, so that it cannot lie in wait for a later stop.
fn verdict(
    action: OffsetsAction,
    running: Option<&Connector>,
    state: ConnectorState,
    is_fresh: bool,
    is_paused: bool,
) -> Verdict {
    match running {
        None => Verdict::Refuse("this resource runs no such connector: see its status"),
        Some(_) if action == OffsetsAction::Show => Verdict::Go,
        Some(_) if !is_fresh => Verdict::Refuse("the resource has changed since the request was made: ask again"),
        Some(_) if state != ConnectorState::Stopped => Verdict::Refuse("spec.state: set it to Stopped first"),
        Some(_) if is_paused => Verdict::Refuse("the KafkaConnect has spec.paused set"),
        Some(running) if running.instance.state == State::Stopped && running.tasks.is_empty() => Verdict::Go,
        Some(_) => Verdict::Wait,
    }
}

#[test]
fn offsets_change_only_under_a_connector_that_is_stopped_on_purpose() {
    use ConnectorState::{Running, Stopped};
    use OffsetsAction::{Reset, Set, Show};

    for (action, own, state, is_fresh, is_paused, expected) in [
        (Show, Some(State::Running), Running, false, true, "Go"),
        (Show, None, Running, true, false, "Refuse"),
        (Reset, Some(State::Stopped), Stopped, true, false, "Go"),
        (Set, Some(State::Running), Stopped, true, false, "Wait"),
        (Set, Some(State::Stopped), Running, true, false, "Refuse"),
        (Reset, Some(State::Stopped), Stopped, false, false, "Refuse"),
        (Reset, Some(State::Stopped), Stopped, true, true, "Refuse"),
    ] {
        let mut running = own.map(|_| Connector::default());
        running.iter_mut().for_each(|running| running.instance.state = own.unwrap_or_default());
        let found = verdict(action, running.as_ref(), state, is_fresh, is_paused);
        assert!(format!("{found:?}").starts_with(expected), "{action:?} {own:?} {state}: {found:?}");
    }
}

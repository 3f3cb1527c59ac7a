//! A `KafkaConnector` or a `KafkaMirror`, as the batch treats both.

use quorate_api::{ConnectorFacts, keys};
use serde_json::json;

use crate::connectors::connect::Connect;
use crate::connectors::wanted::Wanted;
use crate::connectors::{connector, mirror};
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::ports::kubernetes::{Verb, Write};
use crate::reader::Reader;

pub enum Member {
    Connector(Box<connector::Resource>),
    Mirror(Box<mirror::Resource>),
}

macro_rules! either {
    ($member:expr, $resource:ident => $value:expr) => {
        match $member {
            Member::Connector($resource) => $value,
            Member::Mirror($resource) => $value,
        }
    };
}

/// Oldest first.
pub fn together(connectors: Vec<connector::Resource>, mirrors: Vec<mirror::Resource>) -> Vec<Member> {
    let connectors = connectors.into_iter().map(|resource| Member::Connector(resource.into()));
    let mut members = Vec::from_iter(connectors.chain(mirrors.into_iter().map(|it| Member::Mirror(it.into()))));
    members.sort_by_key(|member| either!(member, resource => resource.created));
    members
}

impl Member {
    pub fn owner(&self) -> &Owner {
        either!(self, resource => &resource.owner)
    }

    pub fn generation(&self) -> i64 {
        either!(self, resource => resource.generation)
    }

    pub fn facts(&self) -> &ConnectorFacts {
        match self {
            Self::Connector(resource) => &resource.status.facts,
            Self::Mirror(resource) => &resource.status.facts.run,
        }
    }

    pub fn is_deleted(&self) -> bool {
        either!(self, resource => resource.deleted.is_some())
    }

    pub fn adopts(&self) -> bool {
        either!(self, resource => resource.adopts)
    }

    pub fn restart_token(&self) -> Option<&str> {
        either!(self, resource => resource.restart_token.as_deref())
    }

    pub fn offsets_request(&self) -> Option<&str> {
        either!(self, resource => resource.offsets_request.as_deref())
    }

    /// It is put on just before the first change in Connect, so it also shows that the connector is this resource's.
    pub fn has_finalizer(&self) -> bool {
        either!(self, resource => resource.finalizers.iter().any(|it| it == keys::DELETE_CONNECTOR))
    }

    pub fn set_finalizer(&self, is_wanted: bool) -> Write {
        let (finalizers, version) = either!(self, resource => (&resource.finalizers, &resource.resource_version));
        let others = finalizers.iter().map(String::as_str).filter(|it| *it != keys::DELETE_CONNECTOR);
        let finalizers = Vec::from_iter(others.chain(is_wanted.then_some(keys::DELETE_CONNECTOR)));
        let patch = json!({"metadata": {"resourceVersion": version, "finalizers": finalizers}});
        Write { kind: self.owner().kind, name: self.owner().name.clone(), verb: Verb::Patch(patch) }
    }

    /// The connectors that its spec asks for.
    pub fn names(&self) -> Vec<String> {
        match self {
            Self::Connector(resource) => vec![connector::name(resource).to_owned()],
            Self::Mirror(resource) => mirror::names(resource),
        }
    }

    pub async fn wanted(&self, io: &Reader, options: &Options, connect: &Connect) -> Wanted {
        match self {
            Self::Connector(resource) => connector::wanted(io, resource).await,
            // Boxed, as there is one of these futures for each member.
            Self::Mirror(resource) => Box::pin(mirror::wanted(io, options, connect, resource)).await,
        }
    }
}

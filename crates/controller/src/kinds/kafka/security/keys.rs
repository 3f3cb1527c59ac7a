//! A cluster's CAs, and the certificates for its own ports.

use quorate_api::{ClusterLayout, KafkaClusterSpec, KafkaFacts, Problem, TakeoverPhase};
use quorate_node_spec::file;
use serde_json::json;

use crate::engine::context::Context;
use crate::kinds::kafka::desired::KafkaSnapshot;
use crate::kinds::kafka::security::identities::{Identity, principals};
use crate::nodes::pods;
use crate::objects::existing::Existing;
use crate::pki::adopted_ca::Stage;
use crate::pki::authorities::Authorities;
use crate::pki::leaf::Certificate;
use crate::reader::Reader;

pub struct Keys {
    pub cas: Authorities,
    pub operator: Certificate,
    pub node: Certificate,
}

impl Keys {
    /// Whatever is missing is made in memory, so the operator can log in to Strimzi's nodes before it has written anything.
    pub fn open(
        io: &Reader,
        context: &Context<'_, KafkaClusterSpec>,
        existing: &Existing,
        facts: &KafkaFacts,
    ) -> Result<Self, Problem> {
        let (owner, requests, domain) = (context.owner, context.requests(), &context.options.cluster_domain);
        let settings = context.accepted_spec().unwrap_or(&context.requested).certificates.as_ref();
        let cas = match owner.cluster_layout {
            ClusterLayout::Quorate => Authorities::open(io, owner, existing, requests, settings)?,
            ClusterLayout::Strimzi => {
                let runs_own_pods = context.inventory.node_pods().any(|pod| !pods::is_inherited(pod));
                let stage = match &facts.takeover {
                    Some(takeover) if takeover.phase == TakeoverPhase::Finished => Stage::Finished,
                    _ if runs_own_pods => Stage::Reversible,
                    _ => Stage::Unused,
                };
                Authorities::adopt(io, owner, existing, requests, settings, (stage, runs_own_pods))?
            }
        };
        let mut node = Identity::Node.certificate(io, owner, &cas, existing, domain)?;
        node.entries.set(file::PRINCIPALS, json!(principals(owner, &cas.internal.salt())).to_string());
        if cas.adopted.is_some() {
            node.entries.set(file::CA, cas.internal.issuers());
        }
        Ok(Self { operator: Identity::Operator.certificate(io, owner, &cas, existing, domain)?, node, cas })
    }

    /// With the clients' CA that the spec in force asks for. `open` runs before it is known which spec that is.
    pub fn following(&self, io: &Reader, snapshot: &KafkaSnapshot<'_>) -> Result<Self, Problem> {
        let (requests, settings) = (snapshot.context.requests(), snapshot.spec().certificates.as_ref());
        let cas = self.cas.clone().following(io, snapshot.existing, requests, settings)?;
        Ok(Self { cas, operator: self.operator.clone(), node: self.node.clone() })
    }
}

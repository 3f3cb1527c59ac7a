//! A cluster's CAs, and the certificates for its own ports.

use quorate_api::{Certificates, Problem};
use quorate_node_spec::file;
use serde_json::json;

use crate::kinds::kafka::desired::KafkaSnapshot;
use crate::kinds::kafka::security::identities::{Identity, principals};
use crate::objects::child::Labels;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::pki::authorities::Authorities;
use crate::pki::leaf::Certificate;
use crate::reader::Reader;

pub struct Keys {
    pub cas: Authorities,
    pub operator: Certificate,
    pub node: Certificate,
}

impl Keys {
    pub fn open(
        io: &Reader,
        owner: &Owner,
        existing: &Existing,
        annotations: Option<&Labels>,
        settings: Option<&Certificates>,
    ) -> Result<Self, Problem> {
        let cas = Authorities::open(io, owner, existing, annotations, settings)?;
        let mut node = Identity::Node.certificate(io, owner, &cas, existing)?;
        node.entries.set(file::PRINCIPALS, json!(principals(&cas.internal.salt())).to_string());
        Ok(Self { operator: Identity::Operator.certificate(io, owner, &cas, existing)?, node, cas })
    }

    /// With the clients' CA that the spec in force asks for. `open` runs before it is known which spec that is.
    pub fn following(&self, io: &Reader, snapshot: &KafkaSnapshot<'_>) -> Result<Self, Problem> {
        let (requests, settings) = (snapshot.context.requests(), snapshot.spec().certificates.as_ref());
        let cas = self.cas.clone().following(io, snapshot.existing, requests, settings)?;
        Ok(Self { cas, operator: self.operator.clone(), node: self.node.clone() })
    }
}

//! A cluster's CAs, and the certificates for its own ports.

use quorate_api::{Certificates, Problem};
use quorate_node_spec::file;
use serde_json::json;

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
}

//! The identities that have a certificate for Kafka's controller and replication ports.

use quorate_api::Problem;
use quorate_node_spec::Principals;
use sha2::{Digest, Sha256};

use crate::kinds::kafka::companions::companion_kind::CompanionKind;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::pki::authorities::Authorities;
use crate::pki::leaf::{Certificate, Subject, Usage};
use crate::ports::kubernetes::Kind;
use crate::reader::Reader;

#[derive(Clone, Copy)]
pub enum Identity {
    Node,
    Operator,
    Companion(CompanionKind),
}

impl Identity {
    const ALL: [Self; 4] = [
        Self::Node,
        Self::Operator,
        Self::Companion(CompanionKind::Canary),
        Self::Companion(CompanionKind::AdminServer),
    ];

    pub fn secret_name(self, owner: &Owner) -> String {
        match self {
            Self::Node => owner.layout().node_tls(),
            Self::Companion(which) => owner.layout().companion_tls(which.container()),
            Self::Operator => owner.layout().operator_credentials(),
        }
    }

    fn common_name(self) -> String {
        let name = match self {
            Self::Node => "node",
            Self::Operator => "operator",
            Self::Companion(which) => which.container(),
        };
        format!("quorate-{name}")
    }

    /// Its principal in Kafka, without `User:`. It ends in a hash of the internal CA's secret `salt`, so that no user,
    /// client CA or identity provider can claim the same name.
    pub fn principal(self, salt: &str) -> String {
        let name = self.common_name();
        format!("{name}@{}", hex::encode(&Sha256::digest(format!("{name} {salt}"))[..16]))
    }

    pub fn certificate(
        self,
        io: &Reader,
        owner: &Owner,
        cas: &Authorities,
        existing: &Existing,
    ) -> Result<Certificate, Problem> {
        let (hosts, usage) = match self {
            // A wildcard, so that a new node needs no new certificate.
            Self::Node => (
                vec![
                    format!("*.{}", owner.layout().kafka_domain()),
                    owner.layout().host(&owner.layout().controllers_service()),
                    owner.layout().bootstrap_host(),
                ],
                Usage::Peer,
            ),
            _ => (Vec::new(), Usage::Client),
        };
        let subject = Subject { common_name: self.common_name(), hosts, usage };
        cas.internal.certificate(io, existing, self.secret_name(owner), &subject, cas.lifetimes.internal)
    }
}

pub fn principals(salt: &str) -> Principals {
    let rules =
        Identity::ALL.map(|identity| format!("RULE:^CN={}$/{}/,", identity.common_name(), identity.principal(salt)));
    let super_users = [Identity::Node, Identity::Operator].map(|identity| format!("User:{}", identity.principal(salt)));
    Principals { mapping_rules: rules.concat() + "DEFAULT", super_users: super_users.into() }
}

pub fn secret_names(owner: &Owner) -> Vec<(Kind, String)> {
    let own = [Identity::Node, Identity::Operator].map(|identity| (Kind::Secret, identity.secret_name(owner)));
    own.into_iter().chain(Authorities::secret_names(owner)).collect()
}

//! The identities that have a certificate for Kafka's controller and replication ports.

use quorate_api::Problem;
use quorate_node_spec::Principals;
use sha2::{Digest, Sha256};

use crate::kinds::kafka::companions::companion_kind::CompanionKind;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::pki::authorities::Authorities;
use crate::pki::leaf::Certificate;
use crate::pki::signer::{Subject, Usage};
use crate::ports::kubernetes::Kind;
use crate::reader::Reader;

#[derive(Clone, Copy, PartialEq)]
pub enum Identity {
    Node,
    Operator,
    Companion(CompanionKind),
}

impl Identity {
    /// The nodes add the key to these names, by `ssl.principal.mapping.rules`. Kafka reads the rules only as it starts,
    /// so a new rule would need a restart of every node. Any other identity has the key in its certificate instead.
    const MAPPED: [Self; 4] = [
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

    fn name(self) -> String {
        let name = match self {
            Self::Node => "node",
            Self::Operator => "operator",
            Self::Companion(which) => which.container(),
        };
        format!("quorate-{name}")
    }

    /// The key is a hash of the internal CA's secret `salt`, so that no user, client CA or identity provider can claim
    /// the same name.
    fn name_with_key(self, salt: &str) -> String {
        let name = self.name();
        format!("{name}@{}", hex::encode(&Sha256::digest(format!("{name} {salt}"))[..16]))
    }

    fn common_name(self, salt: &str) -> String {
        if Self::MAPPED.contains(&self) { self.name() } else { self.name_with_key(salt) }
    }

    /// Its principal in Kafka, without `User:`. Where no rule matches, that is the certificate's whole subject.
    pub fn principal(self, salt: &str) -> String {
        if Self::MAPPED.contains(&self) { self.name_with_key(salt) } else { format!("CN={}", self.common_name(salt)) }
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
        let subject = Subject { common_name: self.common_name(&cas.internal.salt()), hosts, usage };
        cas.internal.certificate(io, existing, self.secret_name(owner), &subject, cas.lifetimes.internal)
    }
}

pub fn principals(salt: &str) -> Principals {
    let rules =
        Identity::MAPPED.map(|identity| format!("RULE:^CN={}$/{}/,", identity.name(), identity.principal(salt)));
    let super_users = [Identity::Node, Identity::Operator].map(|identity| format!("User:{}", identity.principal(salt)));
    Principals { mapping_rules: rules.concat() + "DEFAULT", super_users: super_users.into() }
}

pub fn secret_names(owner: &Owner) -> Vec<(Kind, String)> {
    let own = [Identity::Node, Identity::Operator].map(|identity| (Kind::Secret, identity.secret_name(owner)));
    own.into_iter().chain(Authorities::secret_names(owner)).collect()
}

#[test]
fn the_exporter_has_a_secret_principal_on_nodes_that_have_no_rule_for_it() {
    let exporter = Identity::Companion(CompanionKind::Exporter);
    let rules = principals("salt").mapping_rules;
    assert!(!rules.contains("exporter") && rules.ends_with(",DEFAULT"), "{rules}");
    assert_eq!(exporter.principal("salt"), format!("CN={}", exporter.common_name("salt")));
    assert_ne!(exporter.principal("salt"), exporter.principal("another salt"));
    assert!(exporter.common_name("salt").len() <= 64, "X.509 allows no longer common name");
}

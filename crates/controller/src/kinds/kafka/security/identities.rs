//! The identities that have a certificate for Kafka's controller and replication ports.
//!
//! With Strimzi's layout the nodes and the operator keep Strimzi's subjects, and no rule maps them. A broker forwards a
//! request under the principal that it has mapped, which Strimzi's controllers would not know.

use quorate_api::adoption::{self, OPERATOR_COMMON_NAME, ORGANIZATION};
use quorate_api::{ClusterLayout, Problem};
use quorate_node_spec::Principals;
use sha2::{Digest, Sha256};

use crate::kinds::kafka::companions::companion_kind::CompanionKind;
use crate::kinds::kafka::security::strimzi_names;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::options::cluster_domain::ClusterDomain;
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

    fn is_mapped(self, owner: &Owner) -> bool {
        owner.cluster_layout == ClusterLayout::Quorate && Self::MAPPED.contains(&self)
    }

    /// With no hosts.
    fn subject(self, owner: &Owner, salt: &str) -> Subject {
        let (common_name, organization) = match (owner.cluster_layout, self) {
            (ClusterLayout::Strimzi, Self::Node) => (adoption::node_common_name(&owner.name), Some(ORGANIZATION)),
            (ClusterLayout::Strimzi, Self::Operator) => (OPERATOR_COMMON_NAME.to_owned(), Some(ORGANIZATION)),
            _ if self.is_mapped(owner) => (self.name(), None),
            _ => (self.name_with_key(salt), None),
        };
        let usage = if self == Self::Node { Usage::Peer } else { Usage::Client };
        Subject { common_name, organization, hosts: Vec::new(), usage }
    }

    /// Its principal in Kafka, without `User:`. Where no rule matches, that is the certificate's whole subject.
    pub fn principal(self, owner: &Owner, salt: &str) -> String {
        match self.subject(owner, salt) {
            _ if self.is_mapped(owner) => self.name_with_key(salt),
            Subject { common_name, organization: Some(name), .. } => format!("CN={common_name},O={name}"),
            Subject { common_name, .. } => format!("CN={common_name}"),
        }
    }

    pub fn certificate(
        self,
        io: &Reader,
        owner: &Owner,
        cas: &Authorities,
        existing: &Existing,
        domain: &ClusterDomain,
    ) -> Result<Certificate, Problem> {
        let (mut subject, layout) = (self.subject(owner, &cas.internal.salt()), owner.layout());
        if self == Self::Node {
            // A wildcard, so that a new node needs no new certificate.
            let pods = format!("*.{}", layout.kafka_domain());
            subject.hosts = vec![pods, layout.host(&layout.controllers_service()), layout.bootstrap_host()];
            let mut earlier = strimzi_names::all(owner, existing, domain);
            earlier.retain(|name| !subject.hosts.contains(name));
            subject.hosts.extend(earlier);
        }
        cas.internal.certificate(io, existing, self.secret_name(owner), &subject, cas.lifetimes.internal)
    }
}

pub fn principals(owner: &Owner, salt: &str) -> Principals {
    let mapped = Identity::MAPPED.into_iter().filter(|identity| identity.is_mapped(owner));
    let rules = mapped.map(|identity| format!("RULE:^CN={}$/{}/,", identity.name(), identity.principal(owner, salt)));
    let user = |identity: Identity| format!("User:{}", identity.principal(owner, salt));
    let super_users = match owner.cluster_layout {
        ClusterLayout::Quorate => [Identity::Node, Identity::Operator].map(user).into(),
        ClusterLayout::Strimzi => adoption::super_users(&owner.name),
    };
    Principals { mapping_rules: String::from_iter(rules) + "DEFAULT", super_users }
}

pub fn secret_names(owner: &Owner) -> Vec<(Kind, String)> {
    let own = [Identity::Node, Identity::Operator].map(|identity| (Kind::Secret, identity.secret_name(owner)));
    own.into_iter().chain(Authorities::secret_names(owner)).collect()
}

#[test]
fn the_exporter_has_a_secret_principal_on_nodes_that_have_no_rule_for_it() {
    let (exporter, owner) =
        (Identity::Companion(CompanionKind::Exporter), Owner::new(Kind::KafkaCluster, "ns", "k", ""));
    let (rules, name) = (principals(&owner, "salt").mapping_rules, exporter.subject(&owner, "salt").common_name);
    assert!(!rules.contains("exporter") && rules.ends_with(",DEFAULT"), "{rules}");
    assert_eq!(exporter.principal(&owner, "salt"), format!("CN={name}"));
    assert_ne!(exporter.principal(&owner, "salt"), exporter.principal(&owner, "another salt"));
    assert!(name.len() <= 64, "X.509 allows no longer common name");
}

#[test]
fn strimzis_nodes_and_quorates_give_each_identity_the_same_principal() {
    let owner = Owner { cluster_layout: ClusterLayout::Strimzi, ..Owner::new(Kind::KafkaCluster, "ns", "my", "") };
    let Principals { mapping_rules, super_users } = principals(&owner, "salt");
    assert_eq!(mapping_rules, "DEFAULT");
    for (identity, start, is_super_user) in [
        (Identity::Node, "User:CN=my-kafka,O=io.strimzi", true),
        (Identity::Operator, "User:CN=cluster-operator,O=io.strimzi", true),
        (Identity::Companion(CompanionKind::Canary), "User:CN=quorate-canary@", false),
        (Identity::Companion(CompanionKind::AdminServer), "User:CN=quorate-admin-server@", false),
    ] {
        let principal = format!("User:{}", identity.principal(&owner, "salt"));
        assert!(
            principal.starts_with(start) && identity.subject(&owner, "salt").common_name.len() <= 64,
            "{principal}"
        );
        assert_eq!(super_users.contains(&principal), is_super_user, "{principal}");
    }
}

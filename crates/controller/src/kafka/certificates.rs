//! Who holds a certificate for Kafka's own ports.

use quorate_api::Problem;
use quorate_node_spec::Principals;
use sha2::{Digest, Sha256};

use super::companions::Which;
use super::services::Front;
use crate::children::Existing;
use crate::owner::Owner;
use crate::tls::{Authorities, Certificate, Subject, Usage};
use crate::world::{Kind, World};

#[derive(Clone, Copy)]
pub(crate) enum Holder {
    Node,
    Operator,
    Companion(Which),
}

impl Holder {
    const ALL: [Self; 4] =
        [Self::Node, Self::Operator, Self::Companion(Which::Canary), Self::Companion(Which::AdminServer)];

    pub fn secret_name(self, owner: &Owner) -> String {
        match self {
            Self::Node => owner.name_for("node-tls"),
            Self::Companion(which) => format!("{}-tls", which.name(owner)),
            Self::Operator => owner.name_for("operator"),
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

    /// Its name in Kafka, without `User:`. `salt` is the internal CA's. The key in the name keeps a user, a user's CA
    /// or an identity provider from giving anyone the same.
    pub fn principal(self, salt: &str) -> String {
        let name = self.common_name();
        format!("{name}@{}", hex::encode(&Sha256::digest(format!("{name} {salt}"))[..16]))
    }

    pub fn certificate(
        self,
        world: &World,
        owner: &Owner,
        cas: &Authorities,
        existing: &Existing<'_>,
    ) -> Result<Certificate, Problem> {
        let (hosts, usage) = match self {
            // A wildcard, so that a new node needs no new certificate.
            Self::Node => (
                vec![
                    format!("*.{}", Front::Nodes.host(owner)),
                    Front::Controllers.host(owner),
                    Front::Bootstrap.host(owner),
                ],
                Usage::Peer,
            ),
            _ => (Vec::new(), Usage::Client),
        };
        let subject = Subject { common_name: self.common_name(), hosts, usage };
        cas.internal.certificate(world, existing, self.secret_name(owner), &subject, cas.lifetimes.internal)
    }
}

pub(super) fn principals(salt: &str) -> Principals {
    let rules = Holder::ALL.map(|holder| format!("RULE:^CN={}$/{}/,", holder.common_name(), holder.principal(salt)));
    let super_users = [Holder::Node, Holder::Operator].map(|holder| format!("User:{}", holder.principal(salt)));
    Principals { mapping_rules: rules.concat() + "DEFAULT", super_users: super_users.into() }
}

pub(super) fn secret_names(owner: &Owner) -> Vec<(Kind, String)> {
    let holders = [Holder::Node, Holder::Operator].map(|holder| (Kind::Secret, holder.secret_name(owner)));
    holders.into_iter().chain(Authorities::secret_names(owner)).collect()
}

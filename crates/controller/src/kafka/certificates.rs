//! Who holds a certificate for Kafka's own ports.

use super::companions::Which;
use super::services::Front;
use crate::owner::Owner;
use crate::tls::{Authority, Subject};
use crate::world::Kind;

#[derive(Clone, Copy)]
pub(super) enum Holder {
    Node,
    Operator,
    Companion(Which),
}

impl Holder {
    pub fn secret_name(self, owner: &Owner) -> String {
        match self {
            Self::Node => owner.name_for("node-tls"),
            Self::Companion(which) => format!("{}-tls", which.name(owner)),
            Self::Operator => owner.name_for("operator"),
        }
    }

    pub fn subject(self, owner: &Owner) -> Subject {
        let (principal, hosts) = match self {
            // A wildcard, so that a new node needs no new certificate.
            Self::Node => (
                "node",
                vec![
                    format!("*.{}", Front::Nodes.host(owner)),
                    Front::Controllers.host(owner),
                    Front::Bootstrap.host(owner),
                ],
            ),
            Self::Companion(which) => (which.container(), Vec::new()),
            Self::Operator => ("operator", Vec::new()),
        };
        Subject { secret_name: self.secret_name(owner), common_name: format!("quorate-{principal}"), hosts }
    }
}

pub(super) fn secret_names(owner: &Owner) -> Vec<(Kind, String)> {
    let holders = [Holder::Node, Holder::Operator].map(|holder| (Kind::Secret, holder.secret_name(owner)));
    holders.into_iter().chain([Authority::secret_name(owner)]).collect()
}

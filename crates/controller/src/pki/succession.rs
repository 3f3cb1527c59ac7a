//! Which CA signs and which are trusted, while the clients' CA passes to, from or between the user's own. Pure.
//!
//! Quorate does not cross-sign a user's CA: its path length may forbid that, and it would vouch for more than was asked.
//! So trust goes first. Listeners trust the new CA, then users get certificates from it, and listeners present those
//! of the former CA until clients have had time to load the new root.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::pki::brought_ca::BroughtCa;
use crate::pki::signer::Signer;
use crate::pki::x509::Summary;

/// Wherever it has no `BroughtCa`, it means Quorate's own, which each method is given as `own`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Succession {
    pub current: Option<BroughtCa>,
    /// Oldest first.
    former: Vec<Former>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Former {
    ca: Option<BroughtCa>,
    /// When the listeners were seen to trust its successor.
    replaced: Option<Timestamp>,
    /// The roots that every client of its time has been given, by [`Summary::identity`].
    known_roots: Vec<String>,
}

/// The time, and how long a former CA stays trusted.
#[derive(Clone, Copy)]
pub struct Overlap {
    pub now: Timestamp,
    pub length: SignedDuration,
}

fn signer<'a>(ca: Option<&'a BroughtCa>, own: &'a Signer) -> &'a Signer {
    ca.map_or(own, |ca| &ca.signer)
}

/// Equal for a CA that was renewed with the same key, under the same root.
fn identity(ca: Option<&BroughtCa>) -> Option<Vec<String>> {
    let Signer { certificate, roots, .. } = &ca?.signer;
    Some(roots.iter().chain([certificate]).map(Summary::identity).collect())
}

impl Former {
    fn signer<'a>(&'a self, own: &'a Signer) -> &'a Signer {
        signer(self.ca.as_ref(), own)
    }

    fn trusted_until(&self, own: &Signer, overlap: Overlap) -> Timestamp {
        let since = self.replaced.unwrap_or(overlap.now);
        since.saturating_add(overlap.length).unwrap_or(since).min(self.signer(own).end)
    }

    /// Until when the listeners wait for its clients. They move on well before their certificates expire with it.
    fn awaited_until(&self, own: &Signer, overlap: Overlap) -> Timestamp {
        let since = self.replaced.unwrap_or(overlap.now);
        let left = self.signer(own).end.as_second() - since.as_second();
        since.saturating_add(overlap.length.min(SignedDuration::from_secs(left * 3 / 4))).unwrap_or(since)
    }

    /// Whether its clients may yet refuse a listener's certificate from `other`.
    fn holds_back(&self, other: &Signer, own: &Signer, overlap: Overlap) -> bool {
        overlap.now < self.awaited_until(own, overlap)
            && !other.roots.iter().any(|root| self.known_roots.contains(&root.identity()))
    }
}

impl Succession {
    /// For a cluster that has handed out nothing yet.
    pub fn starting_with(current: Option<BroughtCa>) -> Self {
        Self { current, former: Vec::new() }
    }

    pub fn follow(&mut self, wanted: Option<BroughtCa>, own: &Signer) {
        if self.is_current(wanted.as_ref()) {
            self.current = wanted;
            return;
        }
        let known_roots = self.roots(own).into_iter().map(Summary::identity).collect();
        let ca = std::mem::replace(&mut self.current, wanted);
        self.former.push(Former { ca, replaced: None, known_roots });
    }

    /// Whether it is the current CA, or a renewal of it with the same key.
    pub fn is_current(&self, ca: Option<&BroughtCa>) -> bool {
        identity(ca) == identity(self.current.as_ref())
    }

    /// Call it only once every listener has been seen to trust all the CAs.
    pub fn advance(&mut self, own: &Signer, overlap: Overlap) {
        let whole_second = Timestamp::from_second(overlap.now.as_second()).ok();
        for former in &mut self.former {
            former.replaced = former.replaced.or(whole_second);
        }
        self.former.retain(|former| overlap.now < former.trusted_until(own, overlap));
    }

    pub fn former_count(&self) -> usize {
        self.former.len()
    }

    pub fn trusts_quorates(&self) -> bool {
        self.current.is_none() || self.former.iter().any(|former| former.ca.is_none())
    }

    pub fn newest<'a>(&'a self, own: &'a Signer) -> &'a Signer {
        signer(self.current.as_ref(), own)
    }

    /// Newest first.
    pub fn all<'a>(&'a self, own: &'a Signer) -> Vec<&'a Signer> {
        let former = self.former.iter().rev().map(|former| former.signer(own));
        [self.newest(own)].into_iter().chain(former).collect()
    }

    /// What clients are to trust: the newest copy of each root.
    pub fn roots<'a>(&'a self, own: &'a Signer) -> Vec<&'a Summary> {
        let mut roots: Vec<&Summary> = Vec::new();
        for root in self.all(own).into_iter().flat_map(|ca| &ca.roots) {
            if roots.iter().all(|known| known.identity() != root.identity()) {
                roots.push(root);
            }
        }
        roots
    }

    /// The newest CA that the listeners are known to trust.
    pub fn for_users<'a>(&'a self, own: &'a Signer, now: Timestamp) -> &'a Signer {
        let unreplaced = self.former.iter().filter(|former| former.replaced.is_none());
        unreplaced.map(|former| former.signer(own)).find(|ca| now < ca.end).unwrap_or_else(|| self.newest(own))
    }

    /// The newest CA that all clients are taken to trust.
    pub fn for_listeners<'a>(&'a self, own: &'a Signer, overlap: Overlap) -> &'a Signer {
        let is_trusted = |ca: &&Signer| !self.former.iter().any(|former| former.holds_back(ca, own, overlap));
        self.all(own).into_iter().find(is_trusted).unwrap_or_else(|| self.newest(own))
    }

    /// The next time at which a client that has not loaded its Secrets again may be locked out.
    pub fn deadline(&self, own: &Signer, overlap: Overlap) -> Option<Timestamp> {
        let is_going = |former: &&Former| former.replaced.is_some() && !self.is_current(former.ca.as_ref());
        let deadline = |former: &Former| match former.holds_back(self.newest(own), own, overlap) {
            true => former.awaited_until(own, overlap),
            false => former.trusted_until(own, overlap),
        };
        self.former.iter().filter(is_going).map(deadline).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pki::test_ca::{TestCa, day};
    use crate::ports::kubernetes::decode_text;

    fn brought(chain: &[&TestCa]) -> Option<BroughtCa> {
        let certificates = String::from_iter(chain.iter().map(|ca| ca.pem.as_str()));
        Some(BroughtCa::try_from(chain[0].key.serialize_pem() + &certificates).unwrap())
    }

    fn on(number: i64) -> Overlap {
        Overlap { now: day(number), length: SignedDuration::from_hours(30 * 24) }
    }

    /// A cluster whose listeners load each change at once. Its own CA is named Q.
    struct Cluster {
        own: Signer,
        succession: Succession,
    }

    impl Cluster {
        fn with(ca: Option<BroughtCa>) -> Self {
            let own = brought(&[&TestCa::root("Q", 3650)]).unwrap().signer;
            Self { own, succession: Succession::starting_with(ca) }
        }

        fn change(&mut self, number: i64, ca: Option<BroughtCa>) {
            self.succession.follow(ca, &self.own);
            self.succession.advance(&self.own, on(number));
        }

        fn on(&mut self, number: i64) -> String {
            self.succession.advance(&self.own, on(number));
            self.succession = decode_text(&serde_json::to_string(&self.succession).unwrap()).unwrap();
            self.describe(number)
        }

        fn describe(&self, number: i64) -> String {
            let Self { own, succession } = self;
            let name = |ca: &Signer| ca.certificate.common_name.clone();
            format!(
                "users {}, listeners {}, trusted {}",
                name(succession.for_users(own, day(number))),
                name(succession.for_listeners(own, on(number))),
                String::from_iter(succession.all(own).into_iter().map(name)),
            )
        }
    }

    #[test]
    fn a_new_root_is_trusted_first_then_signs_for_users_and_last_for_listeners() {
        let mut cluster = Cluster::with(None);
        cluster.succession.follow(brought(&[&TestCa::root("A", 900)]), &cluster.own);
        assert_eq!(cluster.describe(50), "users Q, listeners Q, trusted AQ", "the time counts only once it is loaded");
        assert_eq!(cluster.on(50), "users A, listeners Q, trusted AQ");
        assert_eq!(cluster.succession.deadline(&cluster.own, on(50)), Some(day(80)));
        assert_eq!(cluster.on(79), "users A, listeners Q, trusted AQ");
        assert_eq!(cluster.on(80), "users A, listeners A, trusted A");

        cluster.change(100, None);
        assert_eq!(cluster.on(129), "users Q, listeners A, trusted QA");
        assert_eq!(cluster.on(130), "users Q, listeners Q, trusted Q");
    }

    #[test]
    fn a_renewal_waits_only_for_what_clients_lack() {
        let (root, aging) = (TestCa::root("R", 900), TestCa::root("A", 20));
        let under_root = |name| brought(&[&root.intermediate(name, 900), &root]);
        let other = || brought(&[&TestCa::root("B", 900)]);
        for (case, from, to, number, expected) in [
            ("the same key", brought(&[&aging]), brought(&[&aging.renewed(900)]), 0, "users A, listeners A, trusted A"),
            ("the same root", under_root("A"), under_root("B"), 0, "users B, listeners B, trusted BA"),
            ("the old one has time", brought(&[&aging]), other(), 14, "users B, listeners A, trusted BA"),
            ("the old one is near its end", brought(&[&aging]), other(), 15, "users B, listeners B, trusted BA"),
            ("the old one has expired", brought(&[&aging]), other(), 20, "users B, listeners B, trusted B"),
        ] {
            let mut cluster = Cluster::with(from);
            cluster.change(0, to);
            assert_eq!(cluster.on(number), expected, "{case}");
        }
    }

    #[test]
    fn a_change_during_another_locks_out_the_clients_of_neither() {
        let [first, second] = ["A", "B"].map(|name| brought(&[&TestCa::root(name, 900)]));
        let mut cluster = Cluster::with(None);
        cluster.change(0, first.clone());
        cluster.change(10, second);
        assert_eq!(cluster.on(29), "users B, listeners Q, trusted BAQ");
        assert_eq!(cluster.on(30), "users B, listeners A, trusted BA");
        assert_eq!(cluster.on(40), "users B, listeners B, trusted B");

        let mut reverted = Cluster::with(None);
        reverted.change(0, first);
        reverted.change(10, None);
        assert_eq!(reverted.succession.roots(&reverted.own).len(), 2);
        assert_eq!(reverted.on(29), "users Q, listeners Q, trusted QAQ");
        assert_eq!(reverted.on(35), "users Q, listeners Q, trusted QA");
    }
}

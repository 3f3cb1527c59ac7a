//! Where a mirror's records come from and go to, and whether they come back. Pure.

use std::collections::BTreeSet;

use quorate_api::{ClusterAccess, KafkaMirrorSpec, NamePattern, Reach};

use crate::connectors::mirror::names::{reaches, separator};
use crate::objects::owner::Owner;

/// A cluster, by all that it is known as: `<namespace>/<name>`, and the addresses of its brokers.
#[derive(Clone, Default)]
pub struct Place(BTreeSet<String>);

impl Place {
    /// `home` is the namespace of the resource that has `access`, and `workers` that of the pods which use it.
    pub fn of(access: &ClusterAccess, home: &str, workers: &str) -> Self {
        let mut place = Self::default();
        place.0.extend(access.cluster_in(home).map(|(namespace, name)| format!("{namespace}/{name}")));
        if let Some(external) = &access.external {
            place.add_addresses(&external.servers().join(","), workers);
        }
        place
    }

    /// `bootstrap` is comma-separated. A Service counts as one address, however much of its domain is written.
    pub fn add_addresses(&mut self, bootstrap: &str, workers: &str) {
        for (host, port) in bootstrap.split(',').filter_map(|server| server.trim().rsplit_once(':')) {
            let host = host.trim_end_matches('.').to_ascii_lowercase();
            let host = match Vec::from_iter(host.split('.')).as_slice() {
                [service] => format!("{service}.{workers}"),
                [service, namespace, "svc", ..] => format!("{service}.{namespace}"),
                _ => host.clone(),
            };
            self.0.insert(format!("{host}:{port}"));
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        !self.0.is_disjoint(&other.0)
    }
}

pub struct Route {
    /// `<namespace>/<name>`.
    pub mirror: String,
    pub source: Place,
    /// `None` if it is not known, and so may be any cluster.
    pub target: Option<Place>,
    topics: Vec<NamePattern>,
    excluded: Vec<NamePattern>,
    prefix: Option<String>,
}

impl Route {
    pub fn new(mirror: &Owner, spec: &KafkaMirrorSpec, source: Place, target: Option<Place>) -> Self {
        Self {
            mirror: format!("{}/{}", mirror.namespace, mirror.name),
            source,
            target,
            topics: spec.topics.clone(),
            excluded: spec.exclude_topics.clone(),
            prefix: spec.is_prefixed().then(|| spec.source_alias(&mirror.name).to_owned() + &separator(spec)),
        }
    }

    /// The other mirrors through which a record could come back to this one, in order. `None` if none can.
    pub fn loop_through<'a>(&self, others: &'a [Route]) -> Option<Vec<&'a str>> {
        let mut unvisited = Vec::from_iter(others);
        let mut paths = Vec::from_iter(unvisited.extract_if(.., |next| self.feeds(next)).map(|next| vec![next]));
        while let Some(path) = paths.pop() {
            let last = *path.last()?;
            if last.feeds(self) {
                return Some(path.into_iter().map(|route| route.mirror.as_str()).collect());
            }
            for next in unvisited.extract_if(.., |next| last.feeds(next)) {
                paths.push(path.iter().copied().chain([next]).collect());
            }
        }
        None
    }

    /// Whether `next` may copy a topic that this one writes. It errs towards yes.
    fn feeds(&self, next: &Self) -> bool {
        let writes_elsewhere = self.target.as_ref().is_some_and(|target| !target.is(&next.source));
        // Among prefixed topics MirrorMaker itself recognises those that have been on the target before.
        if writes_elsewhere || self.prefix.is_some() && next.prefix.is_some() {
            return false;
        }
        let (written, read) = match &self.prefix {
            Some(prefix) => {
                let written = reaches(&self.topics).into_iter().map(|reach| reach.after(prefix));
                let is_excluded = |reach: &Reach| next.excluded.iter().any(|pattern| covers(pattern, reach));
                (Vec::from_iter(written.filter(|reach| !is_excluded(reach))), reaches(&next.topics))
            }
            None => (without(&self.topics, &next.excluded), without(&next.topics, &self.excluded)),
        };
        written.iter().any(|written| read.iter().any(|read| written.overlaps(read)))
    }
}

/// What `patterns` reach, less those that `excluded` is sure to cover.
fn without(patterns: &[NamePattern], excluded: &[NamePattern]) -> Vec<Reach> {
    let mut patterns = patterns.to_vec();
    patterns.retain(|pattern| excluded.iter().all(|excluded| excluded.regex() != pattern.regex()));
    let mut left = reaches(&patterns);
    left.retain(|reach| !excluded.iter().any(|pattern| covers(pattern, reach)));
    left
}

/// Known only of a pattern that is literal text and then `.*`.
fn covers(pattern: &NamePattern, reach: &Reach) -> bool {
    let start = pattern.regex().strip_suffix(".*").and_then(|start| NamePattern(format!("^{start}")).reaches());
    match (start.as_deref(), reach) {
        (Some([Reach::Name(start)]), Reach::Name(name) | Reach::Prefix(name)) => name.starts_with(start),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::connectors::mirror::sample::spec;
    use crate::ports::kubernetes::Kind;

    fn place(access: Value) -> Place {
        Place::of(&serde_json::from_value(access).unwrap(), "ns", "ns")
    }

    /// `name` is the source's letter and then the target's, which is `?` if it is not known.
    fn route(name: &str, mut more: Value) -> Route {
        let [source, target] = [&name[..1], &name[1..]].map(|name| json!({"cluster": {"name": name}}));
        let target = (!name.ends_with('?')).then(|| place(target));
        more["source"] = source.clone();
        Route::new(&Owner::new(Kind::KafkaMirror, "ns", name, "uid"), &spec(more), place(source), target)
    }

    #[test]
    fn a_loop_needs_a_way_back_and_a_topic_that_takes_it() {
        let (all, shop) = (|| json!({"topics": [".*"]}), || json!({}));
        let prefixed = || json!({"topics": [".*"], "topicNames": "Prefixed"});
        let all_but = |pattern: &str| json!({"topics": [".*"], "excludeTopics": [pattern]});
        for (own, others, expected) in [
            (shop(), vec![("ba", shop())], Some("ns/ba")),
            (shop(), vec![("ba", json!({"topics": ["shop.orders"]}))], Some("ns/ba")),
            (shop(), vec![("ba", json!({"topics": [r"billing\..*"]}))], None),
            (shop(), vec![("ba", all_but(r"shop\..*"))], None),
            (shop(), vec![("ba", all_but("sh.*"))], None),
            (shop(), vec![("ba", all_but("sh.p-.*"))], Some("ns/ba")),
            (shop(), vec![("bc", all()), ("ac", all())], None),
            (shop(), vec![("ca", all()), ("cb", all()), ("bc", all())], Some("ns/bc ns/ca")),
            (shop(), vec![("b?", shop())], Some("ns/b?")),
            (shop(), vec![("b?", all_but("sh.*")), ("c?", all())], None),
            (prefixed(), vec![("ba", prefixed())], None),
            (prefixed(), vec![("ba", all())], Some("ns/ba")),
            (prefixed(), vec![("ba", all_but(r"a\..*"))], None),
            (prefixed(), vec![("ba", shop())], None),
        ] {
            let case = format!("{own} {others:?}");
            let others = Vec::from_iter(others.into_iter().map(|(name, more)| route(name, more)));
            let found = route("ab", own).loop_through(&others).map(|path| path.join(" "));
            assert_eq!(found.as_deref(), expected, "{case}");
        }
    }

    #[test]
    fn a_cluster_is_known_by_any_spelling_of_its_service() {
        let mut cluster = place(json!({"cluster": {"name": "west"}}));
        cluster.add_addresses("west-bootstrap.ns.svc:9093", "ns");
        for (servers, expected) in [
            ("west-bootstrap:9093", true),
            ("other:1, SSL://West-Bootstrap.ns.svc.cluster.local.:9093", true),
            ("west-bootstrap.ns:9093", true),
            ("west-bootstrap.other.svc:9093", false),
            ("west-bootstrap.ns.example.com:9093", false),
        ] {
            assert_eq!(place(json!({"external": {"bootstrapServers": servers}})).is(&cluster), expected, "{servers}");
        }
        assert!(cluster.is(&place(json!({"cluster": {"name": "west", "namespace": "ns"}}))));
        assert!(!cluster.is(&place(json!({"cluster": {"name": "west", "namespace": "other"}}))));
    }
}

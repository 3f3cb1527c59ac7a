//! Which topics and groups a mirror takes, as MirrorMaker's filters decide it. Pure.

use quorate_api::checks::mirror::patterns;
use quorate_api::{KafkaMirrorSpec, NamePattern, Problem};
use regex_lite::Regex;

/// MirrorMaker's default.
const EXCLUDED_GROUPS: [&str; 3] = ["console-consumer-.*", "connect-.*", "__.*"];
/// The default topics of any `KafkaConnect`. The target may have one with the same namespace and name.
const CONNECTS_TOPICS: &str = r".*connect\.[^.]+\.[^.]+\.(configs|offsets|status)";

/// Regular expressions, none of them twice, as Kafka refuses that.
pub struct Filter {
    pub included: Vec<String>,
    pub excluded: Vec<String>,
}

pub struct Matcher {
    included: Vec<Regex>,
    excluded: Vec<Regex>,
}

impl Filter {
    /// `of_workers` are the workers' own topics. A copy into one of those would replace their connectors or offsets.
    pub fn of_topics(spec: &KafkaMirrorSpec, of_workers: &[&str]) -> Self {
        let mut excluded = spec.exclude_topics.clone();
        excluded.extend(of_workers.iter().chain(&[CONNECTS_TOPICS]).map(|topic| NamePattern((*topic).to_owned())));
        Self { included: regexes(&spec.topics), excluded: regexes(&excluded) }
    }

    pub fn of_groups(spec: &KafkaMirrorSpec) -> Self {
        let included = spec.groups.clone().unwrap_or_else(|| vec![NamePattern::every()]);
        let excluded = spec.exclude_groups.as_deref().map(regexes);
        Self {
            included: regexes(&included),
            excluded: excluded.unwrap_or_else(|| EXCLUDED_GROUPS.map(str::to_owned).into()),
        }
    }

    /// `None` if a pattern has a problem that [`unmatchable`] names.
    pub fn matcher(&self) -> Option<Matcher> {
        let all = |regexes: &[String]| regexes.iter().map(|regex| whole(regex)).collect::<Option<Vec<_>>>();
        Some(Matcher { included: all(&self.included)?, excluded: all(&self.excluded)? })
    }
}

impl Matcher {
    pub fn takes(&self, name: &str) -> bool {
        let any = |regexes: &[Regex]| regexes.iter().any(|regex| regex.is_match(name));
        any(&self.included) && !any(&self.excluded)
    }
}

/// The patterns that only Java can match. Quorate needs to match them too, to find a source's groups and its lag.
pub fn unmatchable(spec: &KafkaMirrorSpec) -> Vec<Problem> {
    let message = "is no regular expression that Quorate can match: use no look-around or back reference, and put \
                   what it leaves out in excludeTopics or excludeGroups";
    let refused = patterns(spec).into_iter().filter(|(_, pattern)| whole(&pattern.regex()).is_none());
    refused.map(|(field, _)| Problem::new(field, message)).collect()
}

fn whole(regex: &str) -> Option<Regex> {
    Regex::new(&format!("^(?:{regex})$")).ok()
}

fn regexes(patterns: &[NamePattern]) -> Vec<String> {
    let mut regexes = Vec::from_iter(patterns.iter().map(NamePattern::regex));
    regexes.sort();
    regexes.dedup();
    regexes
}

#[test]
fn a_name_must_match_whole_and_not_be_excluded() {
    use serde_json::json;

    use crate::connectors::mirror::sample::spec;

    let mirror = spec(json!({"topics": [r"shop\..*", "a.b|c", "d.e", "d.e"], "excludeTopics": [".*-tmp"]}));
    let filter = Filter::of_topics(&mirror, &["shop.configs"]);
    assert_eq!(filter.included, ["a.b|c", r"d\.e", r"shop\..*"]);
    let (topics, groups) = (filter.matcher().unwrap(), Filter::of_groups(&mirror).matcher().unwrap());
    assert_eq!(["shop.a", "c", "d.e"].map(|name| topics.takes(name)), [true; 3]);
    assert_eq!(["my-shop.a", "cc", "d-e", "shop.a-tmp", "shop.configs"].map(|name| topics.takes(name)), [false; 5]);
    assert!(!topics.takes("shop.connect.shop.pipes.offsets"));
    assert_eq!(["till", "connect-sink"].map(|name| groups.takes(name)), [true, false]);

    assert_eq!(unmatchable(&mirror), []);
    assert_eq!(unmatchable(&spec(json!({"groups": ["a", "b(?!c).*"]})))[0].field, "spec.groups[1]");
}

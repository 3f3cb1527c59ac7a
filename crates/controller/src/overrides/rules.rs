//! Which resources an `OperandOverride` reaches, and what it does to their containers.

use k8s_openapi::api::core::v1::{Container, PodSpec};
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};
use quorate_api::{ContainerOverride, OperandOverride, PodSettings, Problem, TargetKind};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::digest::digest;
use crate::objects::child::Labels;
use crate::objects::pod_spec::unless_empty;
use crate::overrides::env;
use crate::ports::kubernetes::{Kind, decode_resource};

/// How an override selects its targets. A later variant takes precedence over an earlier one.
#[derive(Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aim {
    Everything,
    BySelector,
    ByName,
}

/// One override, as a resource keeps it once it has taken it.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Override {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    /// A hash of its spec.
    pub version: String,
    pub aim: Aim,
    pub fleet_wide: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pool: Option<String>,
    pub containers: Vec<ContainerOverride>,
}

/// An `OperandOverride` that is valid.
pub struct OverrideRule {
    pub effect: Override,
    kind: Option<TargetKind>,
    name: Option<String>,
    selector: Selector,
}

impl OverrideRule {
    pub fn read(resource: &Value, operator_namespace: &str) -> Result<Self, Vec<Problem>> {
        let resource: OperandOverride = decode_resource(resource).map_err(|problem| vec![problem])?;
        let target = resource.spec.target.clone().unwrap_or_default();
        let selector = Selector::try_from(target.selector.clone().unwrap_or_default());
        let selector = selector.map_err(|error| {
            vec![Problem::new("spec.target.selector", format!("{error}: use In, NotIn, Exists or DoesNotExist"))]
        })?;
        let problems = resource.spec.problems();
        if !problems.is_empty() {
            return Err(problems);
        }
        let namespace = resource.namespace().unwrap_or_default();
        let effect = Override {
            fleet_wide: namespace == operator_namespace,
            namespace,
            name: resource.name_any(),
            uid: resource.uid().unwrap_or_default(),
            version: digest(&json!(resource.spec)),
            aim: match (&target.name, &target.selector) {
                (Some(_), _) => Aim::ByName,
                (None, Some(_)) => Aim::BySelector,
                (None, None) => Aim::Everything,
            },
            pool: target.pool,
            containers: resource.spec.containers,
        };
        Ok(Self { effect, kind: target.kind, name: target.name, selector })
    }

    pub fn targets(&self, kind: Kind, namespace: &str, name: &str, labels: &Labels) -> bool {
        (self.effect.fleet_wide || self.effect.namespace == namespace)
            && self.kind.is_none_or(|wanted| Kind::CLUSTERS.contains(&(kind, wanted)))
            && self.name.as_ref().is_none_or(|wanted| wanted == name)
            && self.selector.matches(labels)
    }
}

impl Override {
    pub fn id(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    /// The more specific target wins, then an override in the resource's own namespace, then the later name.
    fn strength(&self) -> impl Ord + '_ {
        (self.aim, !self.fleet_wide, &self.name)
    }

    /// `pool` is `None` for a companion.
    pub fn entry(&self, pool: Option<&str>, container: &str) -> Option<&ContainerOverride> {
        self.containers
            .iter()
            .find(|entry| entry.name == container)
            .filter(|_| self.pool.is_none() || self.pool.as_deref() == pool)
    }
}

/// The overrides of one resource, weakest first.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
pub struct Overrides(pub Vec<Override>);

impl FromIterator<Override> for Overrides {
    fn from_iter<I: IntoIterator<Item = Override>>(overrides: I) -> Self {
        let mut all: Vec<Override> = overrides.into_iter().collect();
        all.sort_by(|a, b| a.strength().cmp(&b.strength()));
        Self(all)
    }
}

impl Overrides {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, id: &str) -> Option<&Override> {
        self.0.iter().find(|known| known.id() == id)
    }

    /// With one override replaced, added or removed.
    pub fn with(&self, id: &str, replacement: Option<&Override>) -> Self {
        self.0.iter().filter(|known| known.id() != id).chain(replacement).cloned().collect()
    }

    pub fn apply(&self, pool: Option<&str>, container: &mut Container) {
        let name = container.name.clone();
        for entry in self.0.iter().filter_map(|each| each.entry(pool, &name)) {
            container.image = entry.image.clone().or(container.image.take());
            let before = container.env.clone().unwrap_or_default();
            let mut after = before.clone();
            after.retain(|variable| !entry.unset_env.contains(&variable.name));
            env::merge(&mut after, &entry.env);
            if after != before {
                container.env = unless_empty(after);
            }
        }
    }

    /// Changes a `pod` block and its main container's image, so that a revision is a hash of the result.
    pub fn customize(&self, pool: Option<&str>, main: &str, image: &mut String, pod: &mut PodSettings) {
        let mut main = Container {
            name: main.into(),
            image: Some(image.clone()),
            env: Some(pod.env.clone()),
            ..Default::default()
        };
        for container in [&mut main].into_iter().chain(&mut pod.sidecars).chain(&mut pod.init_containers) {
            self.apply(pool, container);
        }
        (*image, pod.env) = (main.image.unwrap_or_default(), main.env.unwrap_or_default());
    }

    /// The containers that `weaker` matches, and the fields that a stronger override sets instead.
    pub fn reach(&self, weaker: &Override, rendered_pods: &[RenderedPod]) -> (Vec<String>, Vec<String>) {
        fn fields(entry: &ContainerOverride) -> Vec<String> {
            let variables = entry.env.iter().map(|variable| &variable.name).chain(&entry.unset_env);
            entry
                .image
                .iter()
                .map(|_| "the image".to_owned())
                .chain(variables.map(|name| format!("the variable {name}")))
                .collect()
        }
        let (mut matched, mut shadowed) = (Vec::new(), Vec::new());
        for (pool, container) in rendered_pods.iter().flat_map(|rendered_pod| {
            rendered_pod.containers().map(|container| (rendered_pod.pool.as_deref(), &container.name))
        }) {
            let Some(entry) = weaker.entry(pool, container) else { continue };
            matched.push(container.clone());
            for field in fields(entry) {
                let decides = |other: &&Override| {
                    other.strength() > weaker.strength()
                        && other.entry(pool, container).is_some_and(|theirs| fields(theirs).contains(&field))
                };
                shadowed.extend(
                    self.0
                        .iter()
                        .rfind(decides)
                        .map(|other| format!("{field} of the container {container} is decided by {}", other.id())),
                );
            }
        }
        for list in [&mut matched, &mut shadowed] {
            list.sort();
            list.dedup();
        }
        (matched, shadowed)
    }
}

/// One kind of pod that a resource runs.
#[derive(PartialEq)]
pub struct RenderedPod {
    /// `None` for a companion.
    pub pool: Option<String>,
    pub spec: PodSpec,
    /// A pool's revision. It can change while `spec` does not, as when an override names the default image.
    pub revision: Option<String>,
}

impl RenderedPod {
    pub fn containers(&self) -> impl Iterator<Item = &Container> {
        self.spec.containers.iter().chain(self.spec.init_containers.iter().flatten())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::objects::child::labels;

    fn rule(namespace: &str, name: &str, target: Value) -> OverrideRule {
        let spec = json!({"target": target, "containers": [{"name": "kafka", "image": name}]});
        let resource = json!({"metadata": {"namespace": namespace, "name": name}, "spec": spec});
        OverrideRule::read(&resource, "quorate").map_err(|problems| format!("{problems:?}")).unwrap()
    }

    #[test]
    fn only_the_operators_namespace_reaches_others() {
        let gold = json!({"selector": {"matchLabels": {"tier": "gold"}}});
        let cases = [
            ("quorate", json!(null), true),
            ("quorate", json!({"name": "orders"}), true),
            ("shop", json!({"kind": "KafkaCluster"}), true),
            ("shop", gold.clone(), true),
            ("shop", json!({"selector": {"matchExpressions": [{"key": "tier", "operator": "DoesNotExist"}]}}), false),
            ("shop", json!({"name": "other"}), false),
            ("other", json!(null), false),
            ("other", json!({"name": "orders"}), false),
            ("other", gold, false),
        ];
        for (namespace, target, expected) in cases {
            let reaches = rule(namespace, "o", target.clone()).targets(
                Kind::KafkaCluster,
                "shop",
                "orders",
                &labels([("tier", "gold")]),
            );
            assert_eq!(reaches, expected, "{namespace}: {target}");
        }
    }

    #[test]
    fn each_override_wins_over_those_before_it() {
        let weakest_first = [
            rule("quorate", "z-fleet", json!(null)),
            rule("shop", "a-namespace", json!(null)),
            rule("shop", "b-namespace", json!(null)),
            rule("quorate", "selector", json!({"selector": {}})),
            rule("quorate", "z-name", json!({"name": "orders"})),
            rule("shop", "a-name", json!({"name": "orders", "pool": "broker"})),
        ];
        for count in 1..=weakest_first.len() {
            let overrides: Overrides = weakest_first[..count].iter().rev().map(|rule| rule.effect.clone()).collect();
            let mut container = Container { name: "kafka".into(), ..Default::default() };
            overrides.apply(Some("broker"), &mut container);
            assert_eq!(container.image.as_ref(), Some(&weakest_first[count - 1].effect.name));
        }
    }
}

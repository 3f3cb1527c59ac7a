//! The `KafkaUser` with which a mirror reads a `KafkaCluster`. The users' own reconcile gives it credentials.

use quorate_api::{AclRule, KafkaClusterRef, KafkaClusterSpec, KafkaUserSpec, Listener, Problem, StatusReason};
use serde_json::json;

use crate::conditions::{Phase, notice};
use crate::connectors::mirror::clients::awaiting;
use crate::dependents::limits::out_of_bounds;
use crate::dependents::resource::refused;
use crate::kinds::connect::login::{self, choose_listener, tenant_prefix};
use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::{ApiError, Kind, Write};
use crate::reader::Reader;
use crate::users::limits::objection_to;
use crate::users::user::User;

pub struct SourceUser<'a> {
    mirror: &'a Owner,
    /// Also that of its Secret.
    pub name: String,
    existing: Existing,
    stored: Option<User>,
}

impl<'a> SourceUser<'a> {
    pub async fn read(io: &Reader, mirror: &'a Owner) -> Result<Self, ApiError> {
        let (name, mut existing) = (mirror.layout().mirror_user(), Existing::new(io, mirror));
        existing.look_up(io, vec![(Kind::KafkaUser, name.clone())]).await?;
        let stored = existing.json(Kind::KafkaUser, &name).map(|user| User::new(Kind::KafkaUser, user)).transpose()?;
        Ok(Self { mirror, name, existing, stored })
    }

    fn stored_spec(&self) -> Option<&KafkaUserSpec> {
        self.stored.as_ref()?.spec.as_ref().ok()
    }

    pub fn deletion(&self) -> Option<Write> {
        self.existing.delete(Kind::KafkaUser, &self.name)
    }

    pub fn listener<'c>(&self, cluster: &'c KafkaClusterSpec) -> Result<&'c Listener, Phase> {
        let earlier = self.stored_spec().and_then(|spec| spec.authentication.as_ref()?.listener.as_deref());
        let why = "it has no listener for which Quorate can make credentials: add one with Scram, or use external";
        choose_listener(cluster, &self.mirror.namespace, earlier)
            .ok_or_else(|| refused(Problem::new("spec.source.cluster", why)))
    }

    /// What brings it up to date, if it is not.
    pub fn write(
        &self,
        (named, cluster): (&KafkaClusterRef, &KafkaClusterSpec),
        listener: &Listener,
        rules: Vec<AclRule>,
    ) -> Result<Option<Write>, Phase> {
        let Owner { namespace, name, .. } = self.mirror;
        let username = format!("{}mirror.{namespace}.{name}", tenant_prefix(cluster, namespace));
        let Some(mut spec) = login::user(named, listener, &username) else { return Ok(self.deletion()) };
        if let Some(problem) = self.existing.foreign(Kind::KafkaUser, &self.name) {
            return Err(refused(problem));
        }
        if let Some(problem) = tenants_objection(cluster, namespace, &rules) {
            return Err(out_of_bounds(problem));
        }
        // A user with ACLs gets no credentials from a cluster that does not enforce them.
        if cluster.authorization.is_some() {
            spec.acls = rules;
        }
        let mut has_other_rules = false;
        if let Some(stored) = self.stored_spec() {
            // Both are fixed in a `KafkaUser`.
            if stored.cluster != spec.cluster {
                return Ok(self.deletion());
            }
            spec.username.clone_from(&stored.username);
            // The general check for drift would let a rule stay that was added by hand.
            has_other_rules = !spec.acls.is_empty() && stored.acls != spec.acls;
        }
        let child = Child::untyped(Kind::KafkaUser, &self.mirror.child(&self.name), json!(spec));
        Ok(self.existing.apply(&child).or_else(|| has_other_rules.then(|| child.apply())))
    }

    /// MirrorMaker carries on after a denial, so it must not start before Kafka has the user's ACLs.
    pub fn check_ready(&self, is_being_written: bool) -> Result<(), Phase> {
        let user = self.stored.as_ref().filter(|_| !is_being_written);
        if user.is_some_and(User::is_ready) {
            return Ok(());
        }
        let mut conditions = user.into_iter().flat_map(|user| &user.status.conditions);
        let name = &self.name;
        Err(match conditions.find(|condition| condition.type_ == "Stalled" && condition.status == "True") {
            Some(stalled) => {
                let why = format!("spec.source: it needs the KafkaUser {name}, which is Stalled: {}", stalled.message);
                Phase::Stalled(notice(StatusReason::ReferenceMissing, why))
            }
            None => awaiting(&format!("the KafkaUser {name} to be Ready")),
        })
    }
}

/// The users' reconcile would refuse it too, but by a field that the mirror's author has not written.
fn tenants_objection(cluster: &KafkaClusterSpec, namespace: &str, rules: &[AclRule]) -> Option<Problem> {
    let tenant = cluster.tenant(namespace)?;
    rules.iter().find_map(|rule| {
        let field = if rule.group.is_some() { "spec.groups" } else { "spec.topics" };
        Some(Problem::new(field, format!("on the source, {}", objection_to(tenant, rule)?)))
    })
}

#[test]
fn a_tenant_mirrors_only_what_it_may_read() {
    use crate::connectors::mirror::acls::on_source;
    use crate::connectors::mirror::names::Names;

    let tenant = json!({"namespace": "shop", "prefixes": ["shop."], "readPrefixes": ["public."]});
    let cluster = json!({"version": "4.3.1", "pools": [], "listeners": [], "tenants": [tenant]});
    let cluster = serde_json::from_value(cluster).unwrap();
    for (namespace, more, expected) in [
        ("shop", json!({"topics": [r"shop\..*", "public.rates"], "groups": [r"shop\..*"]}), None),
        ("shop", json!({"topics": ["shop.*"]}), Some("spec.topics")),
        ("shop", json!({"groups": [".*"]}), Some("spec.groups")),
        ("trusted", json!({"topics": [".*"], "groups": [".*"]}), None),
    ] {
        let spec = crate::connectors::mirror::sample::spec(more.clone());
        let rules = on_source(&spec, &Names::new("m", &spec, None).unwrap(), &[]);
        let found = tenants_objection(&cluster, namespace, &rules).map(|problem| problem.field);
        assert_eq!(found.as_deref(), expected, "{more}");
    }
}

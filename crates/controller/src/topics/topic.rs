//! A `KafkaTopic`, as its reconcile keeps it.

use quorate_api::{KafkaTopicSpec, TopicFacts, WhenDeleted, keys};

use crate::dependents::resource::Dependent;

pub type Topic = Dependent<KafkaTopicSpec, TopicFacts>;

impl Topic {
    pub fn name(&self) -> &str {
        let named = self.spec.as_ref().map_or(&self.status.facts.topic_name, |spec| &spec.topic_name);
        named.as_ref().unwrap_or(&self.owner.name)
    }

    pub fn deletes_data(&self) -> bool {
        self.spec.as_ref().is_ok_and(|spec| spec.when_deleted == Some(WhenDeleted::Delete))
    }

    pub fn has_finalizer(&self) -> bool {
        self.finalizers.iter().any(|finalizer| finalizer == keys::DELETE_TOPIC)
    }
}

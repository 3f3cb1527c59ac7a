//! Names are checked as they are parsed, so that no other text reaches Kafka or librdkafka as one.

use quorate_companion::settings::check_topic_name;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::error::{Code, Result};

/// The longest string that Kafka's protocol can hold.
const LONGEST_GROUP_ID: usize = i16::MAX as usize;

#[derive(Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct TopicName(String);

impl TryFrom<String> for TopicName {
    type Error = String;

    fn try_from(name: String) -> std::result::Result<Self, String> {
        check_topic_name(&name).map(|()| Self(name)).map_err(|cure| format!("not a topic's name: {cure}"))
    }
}

impl TopicName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn to_change(&self) -> Result<&str> {
        if is_internal(&self.0) {
            let rule = "topics that start with two underscores belong to Kafka or its tools, and can only be read here";
            return Err(Code::InternalTopic.with(format!("{} is internal: {rule}", self.0)));
        }
        Ok(&self.0)
    }
}

pub fn is_internal(topic: &str) -> bool {
    topic.starts_with("__")
}

/// Kafka takes any text, slashes and NUL included.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct GroupId(String);

impl TryFrom<String> for GroupId {
    type Error = String;

    fn try_from(id: String) -> std::result::Result<Self, String> {
        let fits = (1..=LONGEST_GROUP_ID).contains(&id.len());
        fits.then_some(Self(id)).ok_or_else(|| format!("not a group's id: use 1 to {LONGEST_GROUP_ID} bytes"))
    }
}

impl GroupId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

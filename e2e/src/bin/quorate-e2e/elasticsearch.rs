//! Real Elasticsearch, held to the same checks as OpenSearch.

use anyhow::Result;

use crate::opensearch::zones_and_roll;

pub fn each_node_has_its_zone_and_a_roll_never_turns_red() -> Result<()> {
    zones_and_roll("elasticsearch", "elasticsearch.yaml")
}

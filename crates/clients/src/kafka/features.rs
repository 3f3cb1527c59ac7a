use std::time::Duration;

use kafka_protocol::messages::{ApiVersionsRequest, UpdateFeaturesRequest, update_features_request::FeatureUpdateKey};

use super::{AlterMode, Connection, Error, connection::within, error::accepted, text};

const METADATA_VERSION: &str = "metadata.version";
const KRAFT_VERSION: &str = "kraft.version";
const DYNAMIC_QUORUM: i16 = 1;
const UPGRADE: i8 = 1;
const LONGEST_LAG: Duration = Duration::from_secs(3);
const LAG_POLL: Duration = Duration::from_millis(25);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MetadataLevel {
    pub in_force: i16,
    /// The highest level that the node which was asked supports.
    pub highest_supported: i16,
}

impl Connection {
    /// Ask a node that has caught up.
    pub async fn describe_metadata_level(&mut self) -> Result<MetadataLevel, Error> {
        let answer = self.call(&introduction()).await?;
        accepted(answer.error_code, None)?;
        let in_force = answer.finalized_features.iter().find(|feature| feature.name.as_str() == METADATA_VERSION);
        let supported = answer.supported_features.iter().find(|feature| feature.name.as_str() == METADATA_VERSION);
        let (in_force, supported) = in_force.zip(supported).ok_or(Error::Incomplete("the metadata version"))?;
        Ok(MetadataLevel { in_force: in_force.max_version_level, highest_supported: supported.max_version })
    }

    /// Waits until the node has applied the metadata log up to `offset`. It fetches on one thread and applies on
    /// another, so one that the quorum calls caught up can still answer with old ISRs.
    pub async fn await_metadata(&mut self, offset: i64) -> Result<(), Error> {
        within(LONGEST_LAG, async {
            // Kafka gives the applied offset as the epoch of its features.
            while self.call(&introduction()).await?.finalized_features_epoch < offset {
                tokio::time::sleep(LAG_POLL).await;
            }
            Ok(())
        })
        .await
    }

    /// Ask the active controller or any broker. It cannot be taken back.
    pub async fn raise_metadata_level(&mut self, level: i16, mode: AlterMode) -> Result<(), Error> {
        self.raise_feature(METADATA_VERSION, level, mode).await
    }

    /// Ask the active controller, on Kafka 4.1 or later. It cannot be taken back.
    pub async fn make_quorum_dynamic(&mut self) -> Result<(), Error> {
        self.raise_feature(KRAFT_VERSION, DYNAMIC_QUORUM, AlterMode::Apply).await
    }

    async fn raise_feature(&mut self, feature: &str, level: i16, mode: AlterMode) -> Result<(), Error> {
        let update = FeatureUpdateKey::default()
            .with_feature(text(feature))
            .with_max_version_level(level)
            .with_upgrade_type(UPGRADE);
        let request = UpdateFeaturesRequest::default()
            .with_feature_updates(vec![update])
            .with_validate_only(mode == AlterMode::ValidateOnly)
            .with_timeout_ms(self.server_timeout_ms());
        let answer = self.call(&request).await?;
        accepted(answer.error_code, answer.error_message.as_ref())?;
        answer.results.iter().try_for_each(|result| accepted(result.error_code, result.error_message.as_ref()))
    }
}

pub(super) fn introduction() -> ApiVersionsRequest {
    ApiVersionsRequest::default()
        .with_client_software_name(text("quorate"))
        .with_client_software_version(text(env!("CARGO_PKG_VERSION")))
}

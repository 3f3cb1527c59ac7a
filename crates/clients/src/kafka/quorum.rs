use kafka_protocol::messages::{
    AddRaftVoterRequest, DescribeClusterRequest, DescribeQuorumRequest, RemoveRaftVoterRequest,
    add_raft_voter_request::Listener,
    describe_quorum_request::{PartitionData, TopicData},
    describe_quorum_response::ReplicaState,
};
use uuid::Uuid;

use super::{Connection, Error, error::accepted, text};

const METADATA_TOPIC: &str = "__cluster_metadata";
const CONTROLLER_ENDPOINTS: i8 = 2;

/// The metadata quorum, as its leader sees it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Quorum {
    pub leader: i32,
    pub high_watermark: i64,
    pub voters: Vec<Replica>,
    pub observers: Vec<Replica>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Replica {
    pub id: i32,
    pub directory: Uuid,
    pub log_end_offset: i64,
    /// By the leader's clock. `None` if this leader has never seen the replica caught up.
    pub last_caught_up_ms: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ControllerView {
    pub cluster_id: String,
    pub leader: Option<i32>,
}

impl Connection {
    /// What this controller knows. Brokers refuse.
    pub async fn describe_controller(&mut self) -> Result<ControllerView, Error> {
        let request = DescribeClusterRequest::default().with_endpoint_type(CONTROLLER_ENDPOINTS);
        let answer = self.call(&request).await?;
        accepted(answer.error_code, answer.error_message.as_ref())?;
        Ok(ControllerView {
            cluster_id: answer.cluster_id.to_string(),
            leader: Some(answer.controller_id.0).filter(|id| *id >= 0),
        })
    }

    /// Ask the active controller or any broker. Followers refuse.
    pub async fn describe_quorum(&mut self) -> Result<Quorum, Error> {
        let topic = TopicData::default()
            .with_topic_name(text(METADATA_TOPIC).into())
            .with_partitions(vec![PartitionData::default()]);
        let request = DescribeQuorumRequest::default().with_topics(vec![topic]);
        let answer = self.call(&request).await?;
        accepted(answer.error_code, answer.error_message.as_ref())?;
        let log = answer.topics.iter().flat_map(|t| &t.partitions).next();
        let log = log.ok_or(Error::Incomplete("the metadata log"))?;
        accepted(log.error_code, log.error_message.as_ref())?;
        Ok(Quorum {
            leader: log.leader_id.0,
            high_watermark: log.high_watermark,
            voters: log.current_voters.iter().map(replica).collect(),
            observers: log.observers.iter().map(replica).collect(),
        })
    }

    /// Ask the active controller. After a timeout the voter may or may not have been added.
    pub async fn add_voter(
        &mut self,
        id: i32,
        directory: Uuid,
        listener: &str,
        host: &str,
        port: u16,
    ) -> Result<(), Error> {
        let listener = Listener::default().with_name(text(listener)).with_host(text(host)).with_port(port);
        let request = AddRaftVoterRequest::default()
            .with_cluster_id(None)
            .with_timeout_ms(self.server_timeout_ms())
            .with_voter_id(id)
            .with_voter_directory_id(directory)
            .with_listeners(vec![listener]);
        let answer = self.call(&request).await?;
        accepted(answer.error_code, answer.error_message.as_ref())
    }

    /// Ask the active controller. Kafka does not check that a majority remains.
    pub async fn remove_voter(&mut self, id: i32, directory: Uuid) -> Result<(), Error> {
        let request = RemoveRaftVoterRequest::default()
            .with_cluster_id(None)
            .with_voter_id(id)
            .with_voter_directory_id(directory);
        let answer = self.call(&request).await?;
        accepted(answer.error_code, answer.error_message.as_ref())
    }
}

fn replica(state: &ReplicaState) -> Replica {
    Replica {
        id: state.replica_id.0,
        directory: state.replica_directory_id,
        log_end_offset: state.log_end_offset,
        last_caught_up_ms: Some(state.last_caught_up_timestamp).filter(|ms| *ms >= 0),
    }
}

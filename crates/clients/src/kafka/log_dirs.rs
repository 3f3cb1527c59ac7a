//! What is on a broker's volume.

use kafka_protocol::messages::{DescribeLogDirsRequest, describe_log_dirs_response::DescribeLogDirsResult};

use super::{ByPartition, Connection, Error, error::accepted};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DiskSpace {
    pub total_bytes: u64,
    pub usable_bytes: u64,
}

/// Each is about the broker that is asked.
impl Connection {
    /// The bytes of each replica.
    pub async fn describe_sizes(&mut self) -> Result<ByPartition<u64>, Error> {
        let mut sizes = ByPartition::new();
        for topic in self.log_dir(DescribeLogDirsRequest::default().with_topics(None)).await?.topics {
            for partition in &topic.partitions {
                let size = partition.partition_size.try_into().unwrap_or_default();
                sizes.insert((topic.name.to_string(), partition.partition_index), size);
            }
        }
        Ok(sizes)
    }

    pub async fn describe_disk_space(&mut self) -> Result<DiskSpace, Error> {
        let directory = self.log_dir(DescribeLogDirsRequest::default().with_topics(Some(Vec::new()))).await?;
        let bytes = |reported: i64| u64::try_from(reported).map_err(|_| Error::Incomplete("the volume's size"));
        Ok(DiskSpace { total_bytes: bytes(directory.total_bytes)?, usable_bytes: bytes(directory.usable_bytes)? })
    }

    /// A broker has one log directory.
    async fn log_dir(&mut self, request: DescribeLogDirsRequest) -> Result<DescribeLogDirsResult, Error> {
        let mut answer = self.call(&request).await?;
        accepted(answer.error_code, None)?;
        let directory = answer.results.pop().ok_or(Error::Incomplete("a log directory"))?;
        accepted(directory.error_code, None).map(|()| directory)
    }
}

use kafka_protocol::messages::{BrokerId, DescribeClusterRequest, UnregisterBrokerRequest};
use kafka_protocol::protocol::StrBytes;

use super::{Connection, Error, error::accepted};

const BROKER_ENDPOINTS: i8 = 1;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RegisteredBroker {
    pub id: i32,
    /// On the listener that was asked.
    pub address: Address,
    pub rack: Option<String>,
    /// Down, or not yet caught up.
    pub fenced: bool,
}

impl Address {
    pub(super) fn from_wire(host: &StrBytes, port: i32) -> Result<Self, Error> {
        Ok(Self { host: host.to_string(), port: port.try_into().map_err(|_| Error::Malformed)? })
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

impl Connection {
    /// Ask a broker. Gives fenced brokers too, by id.
    pub async fn describe_brokers(&mut self) -> Result<Vec<RegisteredBroker>, Error> {
        let request =
            DescribeClusterRequest::default().with_endpoint_type(BROKER_ENDPOINTS).with_include_fenced_brokers(true);
        let answer = self.call(&request).await?;
        accepted(answer.error_code, answer.error_message.as_ref())?;
        let mut brokers = Vec::new();
        for broker in &answer.brokers {
            brokers.push(RegisteredBroker {
                id: broker.broker_id.0,
                address: Address::from_wire(&broker.host, broker.port)?,
                rack: broker.rack.as_ref().map(ToString::to_string),
                fenced: broker.is_fenced,
            });
        }
        brokers.sort_by_key(|broker| broker.id);
        Ok(brokers)
    }

    /// Ask the active controller or any broker. Kafka does not check that the broker holds nothing.
    pub async fn unregister_broker(&mut self, id: i32) -> Result<(), Error> {
        let answer = self.call(&UnregisterBrokerRequest::default().with_broker_id(BrokerId(id))).await?;
        accepted(answer.error_code, answer.error_message.as_ref())
    }
}

//! What a `KafkaConnector` or a `KafkaMirror` asks of the workers.

use std::collections::BTreeMap;

use quorate_api::{AclRule, ConnectorState};
use quorate_clients::connect::Config;

use crate::conditions::Phase;
use crate::ports::kubernetes::Write;

/// Has no `Debug`, as it holds secrets.
#[derive(Clone, Default)]
pub struct WantedConnector {
    /// Its name in Connect.
    pub name: String,
    /// With `connector.class` and `tasks.max`, and without `name`.
    pub config: Config,
    /// The further settings, whose values reach the workers as files.
    pub secrets: BTreeMap<String, String>,
    /// What the workers' principal needs for it.
    pub acls: Vec<AclRule>,
    /// Whether it is healthy with no task, as a mirror is until a topic matches.
    pub may_have_no_tasks: bool,
}

/// All that one resource asks for.
pub struct Wanted {
    /// A pause or a stop counts even while `connectors` is an error.
    pub state: ConnectorState,
    /// With an error, the resource's connectors keep the configs and the ACLs that they have.
    pub connectors: Result<Vec<WantedConnector>, Phase>,
    /// For the resource's own children, in its namespace.
    pub writes: Vec<Write>,
}

impl Wanted {
    pub fn new(state: ConnectorState, connectors: Result<Vec<WantedConnector>, Phase>) -> Self {
        Self { state, connectors, writes: Vec::new() }
    }
}

//! Quorate's resources: their types, schemas, defaults and validation. No I/O.

mod app;
mod certificates;
mod kafka;
mod kafka_status;
pub mod keys;
mod listener;
mod member;
#[expect(clippy::duplicated_attributes, reason = "two print columns have the same type")]
mod overrides;
mod pod;
mod preview;
mod problem;
pub mod quantity;
mod reason;
mod rebalance;
mod restarts;
mod schema;
mod set;
mod sizing;
mod status;
mod topic;
mod user;
mod validate;
mod window;
mod zookeeper;

pub use app::*;
pub use certificates::*;
pub use kafka::*;
pub use kafka_status::*;
pub use listener::*;
pub use member::*;
pub use overrides::*;
pub use pod::*;
pub use preview::*;
pub use problem::Problem;
pub use reason::StatusReason;
pub use rebalance::*;
pub use restarts::*;
pub use schema::crds;
pub use set::*;
pub use sizing::Sizing;
pub use status::*;
pub use topic::*;
pub use user::*;
pub use window::*;
pub use zookeeper::*;

//! Quorate's resources: their types, schemas, defaults and validation. No I/O.

mod kafka;
pub mod keys;
#[expect(clippy::duplicated_attributes, reason = "two print columns have the same type")]
mod overrides;
mod pod;
mod problem;
pub mod quantity;
mod restarts;
mod schema;
mod status;
mod validate;

pub use kafka::*;
pub use overrides::*;
pub use pod::*;
pub use problem::Problem;
pub use restarts::*;
pub use schema::crds;
pub use status::*;

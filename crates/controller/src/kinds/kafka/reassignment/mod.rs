//! Partition reassignments, for scaling, rebalancing and changes of the replication factor, and moves between the
//! volumes of one broker.

pub mod arrivals;
pub mod backup;
pub mod batches;
pub mod goal;
pub mod growth;
pub mod replica_requests;
pub mod throttles;
pub mod volume_moves;

//! Partition reassignments, for scaling, rebalancing and changes of the replication factor.

pub mod backup;
pub mod batches;
pub mod goal;
pub mod growth;
pub mod replica_requests;
pub mod throttles;

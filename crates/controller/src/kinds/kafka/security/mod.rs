//! The identities of the cluster's own components, turning ACLs on, and checking SCRAM users after a restart.

pub mod authorization;
pub mod identities;
pub mod keys;
pub mod scram;
pub mod strimzi_names;

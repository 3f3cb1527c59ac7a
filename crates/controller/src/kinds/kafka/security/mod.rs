//! Who the cluster's own parts are to each other, turning ACLs on, and SCRAM users after a restart.

pub mod authorization;
pub mod identities;
pub mod keys;
pub mod scram;

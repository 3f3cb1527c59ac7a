//! `StatefulApp`. [`kind`] ties it to the engine.

pub mod api;
#[cfg(test)]
mod bad_input;
pub mod delay;
pub mod ensemble;
pub mod format;
pub mod indices;
pub mod kind;
pub mod nifi;
pub mod observe;
pub mod profile;
pub mod queues;
pub mod render;
pub mod scale_down;
#[cfg(test)]
mod scripted;
pub mod search;
pub mod snapshot;
pub mod solr;
pub mod systems;

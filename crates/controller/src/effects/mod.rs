//! What a reconcile writes, as values, and the one place that carries them out.

pub mod action;
pub mod classes;
pub mod direct;
pub mod event;
pub mod executor;
pub mod safety_check;
pub mod status_writer;

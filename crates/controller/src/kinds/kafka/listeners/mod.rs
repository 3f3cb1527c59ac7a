//! Listeners: their Services, routes, NetworkPolicy and certificates, and the [`addresses`] that brokers advertise.

pub mod addresses;
pub mod certificates;
pub mod changes;
pub mod cluster_services;
pub mod exposure;
pub mod listener_settings;
pub mod network_policy;
pub mod routes;
pub mod service;
pub mod service_style;
pub mod support;

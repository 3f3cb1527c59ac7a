//! The TLSRoutes, Ingresses and OpenShift Routes that put a listener's brokers behind one proxy.
//!
//! Their APIs may not be installed, so none is watched. A kind is read only while the spec asks for it, or a Service
//! records that it may still have such routes.

pub mod acceptance;
pub mod observe;
pub mod retirement;
pub mod route;
pub mod unavailable;

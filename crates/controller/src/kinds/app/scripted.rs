//! An app's API with prepared answers, for tests.

use async_trait::async_trait;
use quorate_clients::http::Request;
use quorate_planner::NodeId;
use quorate_planner::app::App;
use serde_json::Value;

use crate::kinds::app::api::Api;
use crate::kinds::app::profile::View;
use crate::layout::PoolLayout;
use crate::ports::http::{HttpError, HttpReads};

/// Answers each request with the first value whose key is part of the URL.
pub struct Script(pub Vec<(&'static str, Value)>);

#[async_trait]
impl HttpReads for Script {
    async fn send(&self, request: &Request) -> Result<Vec<u8>, HttpError> {
        let (_, answer) = self.0.iter().find(|(part, _)| request.url.contains(part)).ok_or(HttpError::Status(404))?;
        Ok(answer.as_str().map_or_else(|| answer.to_string(), str::to_owned).into_bytes())
    }
}

impl Script {
    /// Its nodes are `a-0.nodes` and so on.
    pub fn api(&self) -> Api {
        Api::unauthenticated(PoolLayout::of_statefulset("a".into()), "nodes")
    }
}

/// An app whose spec asks for this many nodes, all of which answer.
pub fn app(nodes: NodeId, view: View) -> App {
    let answers = (0..nodes).map(|id| (id, Ok(()))).collect();
    App {
        wanted: (0..nodes).collect(),
        upgraded: [].into(),
        answers,
        unresponsive: [].into(),
        locked_out: [].into(),
        cluster: Ok(view.cluster),
        allow_unprotected: false,
    }
}

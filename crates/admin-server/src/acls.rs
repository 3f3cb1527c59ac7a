//! `/acls`, which can only be read.

use axum::Json;
use axum::extract::{Query, State};
use quorate_clients::kafka::{self, ResponseError};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::Server;
use crate::error::{Code, Result};
use crate::paging::{Page, Paging};

const LONGEST_PRINCIPAL: usize = 1000;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// Only this one's, such as `User:checkout`.
    principal: Option<String>,
    /// The `next` of the page before.
    after: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Acl {
    principal: String,
    permission: String,
    operation: String,
    resource_type: String,
    name: String,
    pattern: String,
    host: String,
    /// An ACL has no name to page by, so all of it stands in for one.
    #[serde(skip)]
    cursor: String,
}

impl From<kafka::Acl> for Acl {
    fn from(kafka::Acl { principal, permission, resource_type, name, pattern, operation, host }: kafka::Acl) -> Self {
        let principal = quorate_node_spec::without_key(&principal).to_owned();
        Self {
            cursor: format!("{principal:?},{resource_type:?},{name:?},{pattern:?},{operation:?},{permission:?},{host}"),
            permission: format!("{permission:?}"),
            operation: format!("{operation:?}"),
            resource_type: format!("{resource_type:?}"),
            pattern: format!("{pattern:?}"),
            principal,
            name,
            host,
        }
    }
}

/// List ACLs, by principal.
#[utoipa::path(get, path = "/acls", params(Filter), responses((status = OK, body = Page<Acl>)))]
pub async fn list_acls(State(server): State<Server>, Query(filter): Query<Filter>) -> Result<Json<Page<Acl>>> {
    let principal = filter.principal.as_deref();
    if principal.is_some_and(|principal| !principal.contains(':') || principal.len() > LONGEST_PRINCIPAL) {
        return Err(Code::Invalid.with(format!("give principal as User:<name>, in up to {LONGEST_PRINCIPAL} bytes")));
    }
    let described = match server.kafka.any_broker().await?.describe_acls(principal).await {
        Err(error) if error.refusal() == Some(ResponseError::SecurityDisabled) => {
            return Err(Code::NotFound.with("the cluster has no ACLs, and allows everything; set spec.authorization"));
        }
        described => described?,
    };
    let mut acls: Vec<Acl> = described.into_iter().map(Acl::from).collect();
    acls.sort_by(|a, b| a.cursor.cmp(&b.cursor));
    Ok(Json(Paging { after: filter.after, limit: filter.limit }.page(acls, |acl| &acl.cursor)?))
}

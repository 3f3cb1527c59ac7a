//! `/acls`, which can only be read.

use axum::Json;
use axum::extract::{Query, State};
use quorate_clients::kafka::{self, Operation, Pattern, Permission, ResourceType, ResponseError};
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
        let (permission, operation) = (permission_name(permission), operation_name(operation));
        let (resource_type, pattern) = (resource_type_name(resource_type), pattern_name(pattern));
        // The principal and the name are quoted, because they may contain commas.
        let cursor = format!("{principal:?},{resource_type},{name:?},{pattern},{operation},{permission},{host}");
        Self { principal, permission, operation, resource_type, name, pattern, host, cursor }
    }
}

// These names are part of the REST API. They are spelled out so that renaming a Rust variant cannot change them.

fn permission_name(value: Permission) -> String {
    let name = match value {
        Permission::Deny => "Deny",
        Permission::Allow => "Allow",
        Permission::Other(code) => return unknown_name(code),
    };
    name.to_owned()
}

fn operation_name(value: Operation) -> String {
    let name = match value {
        Operation::All => "All",
        Operation::Read => "Read",
        Operation::Write => "Write",
        Operation::Create => "Create",
        Operation::Delete => "Delete",
        Operation::Alter => "Alter",
        Operation::Describe => "Describe",
        Operation::ClusterAction => "ClusterAction",
        Operation::DescribeConfigs => "DescribeConfigs",
        Operation::AlterConfigs => "AlterConfigs",
        Operation::IdempotentWrite => "IdempotentWrite",
        Operation::CreateTokens => "CreateTokens",
        Operation::DescribeTokens => "DescribeTokens",
        Operation::TwoPhaseCommit => "TwoPhaseCommit",
        Operation::Other(code) => return unknown_name(code),
    };
    name.to_owned()
}

fn resource_type_name(value: ResourceType) -> String {
    let name = match value {
        ResourceType::Topic => "Topic",
        ResourceType::Group => "Group",
        ResourceType::Cluster => "Cluster",
        ResourceType::TransactionalId => "TransactionalId",
        ResourceType::DelegationToken => "DelegationToken",
        ResourceType::User => "User",
        ResourceType::Other(code) => return unknown_name(code),
    };
    name.to_owned()
}

fn pattern_name(value: Pattern) -> String {
    let name = match value {
        Pattern::Literal => "Literal",
        Pattern::Prefixed => "Prefixed",
        Pattern::Other(code) => return unknown_name(code),
    };
    name.to_owned()
}

/// For a protocol code that a newer Kafka has added.
fn unknown_name(code: i8) -> String {
    format!("Other({code})")
}

/// List ACLs, by principal.
#[utoipa::path(get, path = "/acls", params(Filter), responses((status = OK, body = Page<Acl>)))]
pub async fn list_acls(State(server): State<Server>, Query(filter): Query<Filter>) -> Result<Json<Page<Acl>>> {
    let principal = filter.principal.as_deref();
    if principal.is_some_and(|principal| !principal.contains(':') || principal.len() > LONGEST_PRINCIPAL) {
        return Err(Code::Invalid.with(format!("give principal as User:<name>, in up to {LONGEST_PRINCIPAL} bytes")));
    }
    let client = server.kafka.client();
    let described = match client.any_broker().await?.describe_acls(principal).await {
        Err(error) if error.refusal() == Some(ResponseError::SecurityDisabled) => {
            return Err(Code::NotFound.with("the cluster has no ACLs, and allows everything; set spec.authorization"));
        }
        described => described?,
    };
    let mut acls: Vec<Acl> = described.into_iter().map(Acl::from).collect();
    acls.sort_by(|a, b| a.cursor.cmp(&b.cursor));
    Ok(Json(Paging { after: filter.after, limit: filter.limit }.page(acls, |acl| &acl.cursor)?))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_acl_keeps_its_json_and_its_cursor() {
        let acl = Acl::from(kafka::Acl {
            principal: "User:checkout".into(),
            permission: Permission::Allow,
            resource_type: ResourceType::Topic,
            name: "orders".into(),
            pattern: Pattern::Prefixed,
            operation: Operation::Read,
            host: "*".into(),
        });
        assert_eq!(acl.cursor, r#""User:checkout",Topic,"orders",Prefixed,Read,Allow,*"#);
        assert_eq!(
            json!(acl),
            json!({"principal": "User:checkout", "permission": "Allow", "operation": "Read", "resourceType": "Topic",
                   "name": "orders", "pattern": "Prefixed", "host": "*"})
        );
    }

    #[test]
    fn every_value_keeps_its_name() {
        let permissions = [Permission::Deny, Permission::Allow, Permission::Other(9)];
        assert_eq!(permissions.map(permission_name).join(" "), "Deny Allow Other(9)");
        let patterns = [Pattern::Literal, Pattern::Prefixed, Pattern::Other(9)];
        assert_eq!(patterns.map(pattern_name).join(" "), "Literal Prefixed Other(9)");
        let resource_types = {
            use ResourceType::*;
            [Topic, Group, Cluster, TransactionalId, DelegationToken, User, Other(9)]
        };
        assert_eq!(
            resource_types.map(resource_type_name).join(" "),
            "Topic Group Cluster TransactionalId DelegationToken User Other(9)"
        );
        let operations = {
            use Operation::*;
            [
                All,
                Read,
                Write,
                Create,
                Delete,
                Alter,
                Describe,
                ClusterAction,
                DescribeConfigs,
                AlterConfigs,
                IdempotentWrite,
                CreateTokens,
                DescribeTokens,
                TwoPhaseCommit,
                Other(99),
            ]
        };
        assert_eq!(
            operations.map(operation_name).join(" "),
            "All Read Write Create Delete Alter Describe ClusterAction DescribeConfigs AlterConfigs IdempotentWrite \
             CreateTokens DescribeTokens TwoPhaseCommit Other(99)"
        );
    }
}

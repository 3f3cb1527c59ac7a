use kafka_protocol::messages::{
    CreateAclsRequest, DeleteAclsRequest, DescribeAclsRequest, create_acls_request::AclCreation,
    delete_acls_request::DeleteAclsFilter,
};

use super::batch::in_order;
use super::{Connection, Error, Results, error::accepted, text};

const ANY: i8 = 1;

/// An enum of the protocol's, with room for what a later Kafka adds.
macro_rules! coded {
    ($name:ident { $($variant:ident = $code:literal),* }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name { $($variant,)* Other(i8) }

        impl $name {
            fn code(self) -> i8 {
                match self { $(Self::$variant => $code,)* Self::Other(code) => code }
            }

            fn from_code(code: i8) -> Self {
                match code { $($code => Self::$variant,)* code => Self::Other(code) }
            }
        }
    };
}

coded!(ResourceType { Topic = 2, Group = 3, Cluster = 4, TransactionalId = 5, DelegationToken = 6, User = 7 });
coded!(Pattern { Literal = 3, Prefixed = 4 });
coded!(Permission { Deny = 2, Allow = 3 });
coded!(Operation {
    All = 2, Read = 3, Write = 4, Create = 5, Delete = 6, Alter = 7, Describe = 8, ClusterAction = 9,
    DescribeConfigs = 10, AlterConfigs = 11, IdempotentWrite = 12, CreateTokens = 13, DescribeTokens = 14,
    TwoPhaseCommit = 15
});

/// Among one principal's, denials sort first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Acl {
    /// Such as `User:checkout`.
    pub principal: String,
    pub permission: Permission,
    pub resource_type: ResourceType,
    pub name: String,
    pub pattern: Pattern,
    pub operation: Operation,
    pub host: String,
}

/// Send these to the active controller, or to a broker. A node without an authorizer refuses with `SecurityDisabled`.
impl Connection {
    /// Sorted.
    pub async fn describe_acls(&mut self, principal: Option<&str>) -> Result<Vec<Acl>, Error> {
        let request = DescribeAclsRequest::default()
            .with_resource_type_filter(ANY)
            .with_resource_name_filter(None)
            .with_pattern_type_filter(ANY)
            .with_principal_filter(principal.map(text))
            .with_host_filter(None)
            .with_operation(ANY)
            .with_permission_type(ANY);
        let answer = self.call(&request).await?;
        accepted(answer.error_code, answer.error_message.as_ref())?;
        let acls = answer.resources.iter().flat_map(|resource| {
            resource.acls.iter().map(|acl| Acl {
                principal: acl.principal.to_string(),
                permission: Permission::from_code(acl.permission_type),
                resource_type: ResourceType::from_code(resource.resource_type),
                name: resource.resource_name.to_string(),
                pattern: Pattern::from_code(resource.pattern_type),
                operation: Operation::from_code(acl.operation),
                host: acl.host.to_string(),
            })
        });
        let mut acls: Vec<_> = acls.collect();
        acls.sort();
        Ok(acls)
    }

    pub async fn create_acls(&mut self, acls: &[Acl]) -> Result<Results, Error> {
        let creations = acls.iter().map(|acl| {
            AclCreation::default()
                .with_resource_type(acl.resource_type.code())
                .with_resource_name(text(&acl.name))
                .with_resource_pattern_type(acl.pattern.code())
                .with_principal(text(&acl.principal))
                .with_host(text(&acl.host))
                .with_operation(acl.operation.code())
                .with_permission_type(acl.permission.code())
        });
        let answer = self.call(&CreateAclsRequest::default().with_creations(creations.collect())).await?;
        let results = answer.results.iter().map(|result| accepted(result.error_code, result.error_message.as_ref()));
        Ok(in_order(0..acls.len(), results.enumerate()))
    }

    /// Deletes exactly these. One that is not there is fine.
    pub async fn delete_acls(&mut self, acls: &[Acl]) -> Result<Results, Error> {
        let filters = acls.iter().map(|acl| {
            DeleteAclsFilter::default()
                .with_resource_type_filter(acl.resource_type.code())
                .with_resource_name_filter(Some(text(&acl.name)))
                .with_pattern_type_filter(acl.pattern.code())
                .with_principal_filter(Some(text(&acl.principal)))
                .with_host_filter(Some(text(&acl.host)))
                .with_operation(acl.operation.code())
                .with_permission_type(acl.permission.code())
        });
        let answer = self.call(&DeleteAclsRequest::default().with_filters(filters.collect())).await?;
        let results = answer.filter_results.iter().map(|result| {
            accepted(result.error_code, result.error_message.as_ref())?;
            result.matching_acls.iter().try_for_each(|acl| accepted(acl.error_code, acl.error_message.as_ref()))
        });
        Ok(in_order(0..acls.len(), results.enumerate()))
    }
}

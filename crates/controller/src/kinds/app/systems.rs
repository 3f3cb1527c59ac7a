//! The profile of each system.

use quorate_api::AppSystem;

use crate::kinds::app::profile::Profile;
use crate::kinds::app::{nifi, search, solr};

pub fn profile_of(system: AppSystem) -> &'static dyn Profile {
    match system {
        AppSystem::Solr => &solr::Solr,
        AppSystem::NiFi => &nifi::NiFi,
        AppSystem::Elasticsearch => &search::ELASTICSEARCH,
        AppSystem::OpenSearch => &search::OPENSEARCH,
    }
}

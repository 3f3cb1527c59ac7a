//! SCRAM-SHA-512 credentials and quotas. A user's name has no `User:` before it here.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use bytes::Bytes;
use kafka_protocol::messages::{
    AlterClientQuotasRequest, AlterUserScramCredentialsRequest, DescribeClientQuotasRequest,
    DescribeUserScramCredentialsRequest,
    alter_client_quotas_request::{EntityData, EntryData, OpData},
    alter_user_scram_credentials_request::{ScramCredentialDeletion, ScramCredentialUpsertion},
    describe_client_quotas_request::ComponentData,
};
use ring::{digest, pbkdf2};
use uuid::Uuid;

use super::batch::in_order;
use super::{Connection, Error, Results, error::accepted, text};

const SCRAM_SHA_512: i8 = 2;
const USER_ENTITY: &str = "user";
const ANY_NAME: i8 = 2;

/// By Kafka's key, such as `producer_byte_rate`.
pub type Quotas = BTreeMap<String, f64>;
/// `None` removes a quota.
pub type QuotaChanges = BTreeMap<String, Option<f64>>;

/// Has no `Debug`, so that it cannot be logged.
#[derive(Clone)]
pub struct Password {
    pub user: String,
    pub password: String,
}

impl Password {
    fn salted(self, iterations: NonZeroU32) -> ScramCredentialUpsertion {
        let (salt, mut salted) = (Uuid::new_v4().into_bytes(), [0; digest::SHA512_OUTPUT_LEN]);
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA512, iterations, &salt, self.password.as_bytes(), &mut salted);
        ScramCredentialUpsertion::default()
            .with_name(text(self.user))
            .with_mechanism(SCRAM_SHA_512)
            .with_iterations(iterations.get().cast_signed())
            .with_salt(Bytes::copy_from_slice(&salt))
            .with_salted_password(Bytes::copy_from_slice(&salted))
    }
}

/// Send all of these to a broker.
impl Connection {
    /// The iterations of each user's credential, which is all that Kafka tells of it.
    pub async fn describe_passwords(&mut self) -> Result<BTreeMap<String, u32>, Error> {
        let answer = self.call(&DescribeUserScramCredentialsRequest::default().with_users(None)).await?;
        accepted(answer.error_code, answer.error_message.as_ref())?;
        let users = answer.results.iter().filter_map(|user| {
            let credential = user.credential_infos.iter().find(|credential| credential.mechanism == SCRAM_SHA_512)?;
            Some((user.user.to_string(), credential.iterations.unsigned_abs()))
        });
        Ok(users.collect())
    }

    /// The hashing takes milliseconds for each, and is done on another thread.
    pub async fn set_passwords(&mut self, passwords: Vec<Password>, iterations: NonZeroU32) -> Result<Results, Error> {
        let salt = move || passwords.into_iter().map(|password| password.salted(iterations)).collect();
        let upsertions = tokio::task::spawn_blocking(salt).await.map_err(|_| Error::Closed)?;
        self.alter_passwords(AlterUserScramCredentialsRequest::default().with_upsertions(upsertions)).await
    }

    /// A user without one is refused with `ResourceNotFound`.
    pub async fn delete_passwords(&mut self, users: &[String]) -> Result<Results, Error> {
        let deletion = |user| ScramCredentialDeletion::default().with_name(text(user)).with_mechanism(SCRAM_SHA_512);
        let request = AlterUserScramCredentialsRequest::default().with_deletions(users.iter().map(deletion).collect());
        self.alter_passwords(request).await
    }

    async fn alter_passwords(&mut self, request: AlterUserScramCredentialsRequest) -> Result<Results, Error> {
        let answer = self.call(&request).await?;
        let asked = request.upsertions.iter().map(|it| &it.name).chain(request.deletions.iter().map(|it| &it.name));
        let results = answer.results.iter().map(|it| (&it.user, accepted(it.error_code, it.error_message.as_ref())));
        Ok(in_order(asked, results))
    }

    /// Those that are set on a user alone, whatever its client id.
    pub async fn describe_quotas(&mut self) -> Result<BTreeMap<String, Quotas>, Error> {
        let users =
            ComponentData::default().with_entity_type(text(USER_ENTITY)).with_match_type(ANY_NAME).with_match(None);
        let request = DescribeClientQuotasRequest::default().with_components(vec![users]).with_strict(true);
        let answer = self.call(&request).await?;
        accepted(answer.error_code, answer.error_message.as_ref())?;
        let users = answer.entries.iter().flatten().filter_map(|entry| {
            let quotas = entry.values.iter().map(|quota| (quota.key.to_string(), quota.value));
            Some((entry.entity.first()?.entity_name.as_ref()?.to_string(), quotas.collect()))
        });
        Ok(users.collect())
    }

    pub async fn alter_quotas(&mut self, users: &[(String, QuotaChanges)]) -> Result<Results, Error> {
        let entries = users.iter().map(|(user, changes)| {
            let entity = EntityData::default().with_entity_type(text(USER_ENTITY)).with_entity_name(Some(text(user)));
            let operations = changes.iter().map(|(key, value)| {
                OpData::default().with_key(text(key)).with_value(value.unwrap_or_default()).with_remove(value.is_none())
            });
            EntryData::default().with_entity(vec![entity]).with_ops(operations.collect())
        });
        let answer = self.call(&AlterClientQuotasRequest::default().with_entries(entries.collect())).await?;
        let results = answer.entries.iter().filter_map(|entry| {
            let user = entry.entity.first()?.entity_name.as_deref()?;
            Some((user, accepted(entry.error_code, entry.error_message.as_ref())))
        });
        Ok(in_order(users.iter().map(|(user, _)| user.as_str()), results))
    }
}

//! A user's Secret, and its password in Kafka.

use std::collections::BTreeMap;

use futures::future::join_all;
use jiff::SignedDuration;
use quorate_api::adoption::StrimziCa;
use quorate_api::checks::user::secret_problem;
use quorate_api::{
    AuthenticationKind, ClusterLayout, Lifetime, Lifetimes, Login, Notice, Problem, UserAuthentication, UserFacts,
};
use quorate_clients::kafka::Password;
use quorate_node_spec::file;
use serde_json::{Value, json};

use crate::conditions::Phase;
use crate::dependents::cluster::{Cluster, unavailable};
use crate::dependents::resource::refused;
use crate::digest::digest;
use crate::effects::direct::write_all;
use crate::objects::existing::Existing;
use crate::objects::metadata::Metadata;
use crate::objects::secrets::SecretData;
use crate::pki::authority::Trust;
use crate::pki::clients_authority::ClientsAuthority;
use crate::pki::pkcs12;
use crate::pki::signer::{Subject, Usage};
use crate::pki::x509::Summary;
use crate::ports::kubernetes::{Kind, Verb, Write};
use crate::reader::Reader;
use crate::state::SCRAM_ITERATIONS;
use crate::users::client_files::{self, Credential, ListenerAccess};
use crate::users::strimzi_secret;
use crate::users::user::User;
use crate::world::World;

/// Longer than any certificate of Strimzi's lasts.
const A_CENTURY: SignedDuration = SignedDuration::from_hours(100 * 8760);

pub struct Issuer<'a> {
    io: &'a Reader,
    cluster: &'a Cluster,
    /// The cluster's own Secrets, with its CAs and its listeners' certificates.
    secrets: &'a Existing,
    salt: &'a str,
    clients: Option<ClientsAuthority>,
    /// The clients' CAs in PEM: those to trust, and the one that signs.
    cas: Option<String>,
    /// With Strimzi's layout: the `ca.crt` of its clients' CA.
    strimzis_ca: Option<String>,
    lifetime: Lifetime,
    /// The SCRAM iteration count of each user in Kafka. Any other count than Quorate's shows a password that was set by
    /// hand.
    passwords: Result<BTreeMap<String, u32>, Notice>,
}

/// What is left to do once a user's Secret has been written.
pub struct Issued {
    pub facts: UserFacts,
    /// The password to set in Kafka, with its hash for the status.
    pub password: Option<(Password, String)>,
}

fn waiting(cause: impl std::fmt::Display) -> Phase {
    Phase::Reconciling(unavailable(cause))
}

impl<'a> Issuer<'a> {
    pub fn secret_names(cluster: &Cluster) -> Vec<(Kind, String)> {
        let theirs = cluster.intent.spec.listeners.iter().filter_map(|it| it.tls.as_ref()?.secret_name.clone());
        let (owner, mut names) = (&cluster.owner, Vec::from_iter(theirs));
        if owner.cluster_layout == ClusterLayout::Strimzi {
            names.extend([StrimziCa::Clients.certificate_secret(&owner.name), owner.layout().ca_certificate()]);
        }
        names.into_iter().map(|name| (Kind::Secret, name)).chain([Trust::Clients.secret_name(owner)]).collect()
    }

    pub async fn new(io: &'a Reader, cluster: &'a Cluster, secrets: &'a Existing, salt: &'a str) -> Self {
        let passwords = async {
            let mut known = io.batches.passwords(&cluster.broker()?).await.map_err(unavailable)?;
            // A user that any broker has lost counts as lost, and gets its password set again.
            let brokers = cluster.brokers_that_may_lack_users();
            for other in join_all(brokers.iter().map(|broker| io.batches.passwords(broker)).collect::<Vec<_>>())
                .await
                .into_iter()
                .flatten()
            {
                known.retain(|user, _| other.contains_key(user));
            }
            Ok(known)
        };
        let clients = ClientsAuthority::read(&cluster.owner, secrets);
        let cas =
            clients.as_ref().map(|clients| clients.bundle() + &clients.for_users(io.clock.now()).certificate.pem());
        let strimzis_ca = (cluster.owner.cluster_layout == ClusterLayout::Strimzi).then(|| {
            let published = SecretData::read(secrets, &StrimziCa::Clients.certificate_secret(&cluster.owner.name));
            let published = published.map(|entries| entries.text(file::CA)).filter(|ca| !ca.is_empty());
            published.or_else(|| clients.as_ref().map(ClientsAuthority::bundle)).unwrap_or_default()
        });
        Self {
            io,
            cluster,
            secrets,
            salt,
            clients,
            cas,
            strimzis_ca,
            lifetime: Lifetimes::of(cluster.intent.spec.certificates.as_ref(), &mut Vec::new()).client_facing,
            passwords: passwords.await,
        }
    }

    /// Secrets are not watched, and each costs a request. So a Ready user's is reread only if `has_turn`, or if
    /// something that goes into it has changed.
    pub async fn issue(&self, world: &World, user: &User, has_turn: bool) -> Result<Issued, Phase> {
        let (spec, facts) = (user.spec.as_ref().map_err(|problem| refused(problem.clone()))?, &user.status.facts);
        let mut existing = Existing::new(self.io, &user.owner);
        let Some(authentication) = &spec.authentication else {
            self.replace_secret(world, user, None, &mut existing).await?;
            return Ok(Issued { facts: UserFacts::default(), password: None });
        };
        let access = self.access(authentication)?;
        let mut basis = json!([access.bootstrap, access.tls, access.ca, self.cas]);
        if let Some(ca) = &self.strimzis_ca {
            basis = json!([basis, ca, self.cluster.may_be_reverted()]);
        }
        let secret_revision = Some(digest(&basis));
        let is_lost = authentication.kind == Login::Scram && {
            let passwords = self.passwords.as_ref().map_err(|why| Phase::Reconciling(why.clone()))?;
            passwords.get(user.username()) != Some(&SCRAM_ITERATIONS.get())
        };
        if user.is_ready() && facts.secret_revision == secret_revision && !is_lost && !has_turn {
            return Ok(Issued { facts: facts.clone(), password: None });
        }

        let (name, credential) = self.prepare(user, authentication, &mut existing).await?;
        self.withheld(user, name, &credential, &existing).map_or(Ok(()), Err)?;
        let entries = self.entries(user, &access, &credential, &self.earlier(&existing, name));
        self.replace_secret(world, user, Some((name, entries)), &mut existing).await?;

        let mut facts = UserFacts { secret_name: Some(name.clone()), secret_revision, ..facts.clone() };
        let password = match credential {
            Credential::Password(password) => {
                let revision = digest(&json!([self.salt, user.owner.uid, password]));
                let is_new = is_lost || facts.password_revision.as_ref() != Some(&revision);
                is_new.then(|| (Password { user: user.username().to_owned(), password }, revision))
            }
            Credential::Certificate { .. } => {
                facts.password_revision = None;
                None
            }
        };
        Ok(Issued { facts, password })
    }

    /// What the Secret has now, under Quorate's keys.
    fn earlier(&self, existing: &Existing, name: &str) -> SecretData {
        let stored = SecretData::read(existing, name).unwrap_or_default();
        if self.strimzis_ca.is_some() { strimzi_secret::as_quorates(stored) } else { stored }
    }

    fn entries(
        &self,
        user: &User,
        access: &ListenerAccess,
        credential: &Credential,
        earlier: &SecretData,
    ) -> SecretData {
        let trusted_file = if self.strimzis_ca.is_some() { strimzi_secret::TRUSTED } else { file::CA };
        let mut entries = client_files::entries(user.username(), access, credential, trusted_file);
        // A password's Secret stays text, as `envFrom` takes nothing else.
        if matches!(credential, Credential::Certificate { .. }) {
            pkcs12::add_stores(&mut entries, earlier, self.io.entropy.as_ref());
        }
        if let Some(clients_ca) = &self.strimzis_ca {
            pkcs12::keep_strimzis_keystore(&mut entries, earlier);
            strimzi_secret::complete(&mut entries, earlier, user.username(), credential, clients_ca);
        }
        entries
    }

    /// Why the user gets no new credentials. Those that are already in its Secret are never withheld, so a password
    /// that a broker has lost is still set again.
    fn withheld(&self, user: &User, secret_name: &str, credential: &Credential, existing: &Existing) -> Option<Phase> {
        let earlier = self.earlier(existing, secret_name);
        let is_new = match credential {
            Credential::Password(password) => earlier.text(client_files::PASSWORD) != *password,
            Credential::Certificate { chain, .. } => earlier.text(file::CERTIFICATE) != *chain,
        };
        // A tenant can write its Secret itself, so a password in there does not show that Kafka ever had it.
        let is_unproven = matches!(credential, Credential::Password(_))
            && self.cluster.tenant(&user.owner.namespace).is_some()
            && user.status.facts.password_revision.is_none();
        let is_renewal = || {
            let leaf =
                Summary::of_first(&earlier.text(file::CERTIFICATE)).filter(|it| it.common_name == user.username());
            leaf.zip(self.clients.as_ref()).is_some_and(|(leaf, clients)| clients.has_signed(&leaf))
        };
        let why = user.unprotected(self.cluster).filter(|_| is_new || is_unproven);
        why.filter(|_| !(user.may_renew_without_acls(self.cluster) && is_renewal()))
    }

    /// Why the user could get no Secret, or must not take its principal over.
    pub async fn refusal(&self, user: &User) -> Option<Phase> {
        let is_stalled = |why: &Phase| matches!(why, Phase::Stalled(_));
        let Some(authentication) = &user.spec.as_ref().ok()?.authentication else {
            return user.unenforced(self.cluster).filter(is_stalled);
        };
        let mut existing = Existing::new(self.io, &user.owner);
        let unfit = match self.prepare(user, authentication, &mut existing).await {
            Ok((name, credential)) => self.withheld(user, name, &credential, &existing).filter(is_stalled),
            Err(why) => Some(why),
        };
        self.access(authentication).err().filter(is_stalled).or(unfit)
    }

    /// The name of its Secret, and what goes in it.
    async fn prepare<'u>(
        &self,
        user: &'u User,
        authentication: &'u UserAuthentication,
        existing: &mut Existing,
    ) -> Result<(&'u String, Credential), Phase> {
        if let Some(problem) = user.spec.as_ref().ok().and_then(secret_problem) {
            return Err(refused(problem));
        }
        let name = user.spec.as_ref().ok().and_then(|spec| spec.secret_name.as_ref()).unwrap_or(&user.owner.name);
        look_up(self.io, existing, authentication.password_from.iter().map(|source| &source.name).chain([name]))
            .await?;
        let cluster = &self.cluster.owner;
        let secret = existing.metadata(Kind::Secret, name).filter(|_| self.strimzis_ca.is_some());
        let is_adopted = secret.is_some_and(|it| strimzi_secret::is_for(it, &cluster.name, &user.owner.name));
        if let Some(Problem { message, .. }) = existing.foreign(Kind::Secret, name).filter(|_| !is_adopted) {
            return Err(refused(Problem::new("spec.secretName", message)));
        }
        Ok((name, self.credential(user, authentication, name, existing)?))
    }

    fn access(&self, authentication: &UserAuthentication) -> Result<ListenerAccess, Phase> {
        let kind = match authentication.kind {
            Login::Scram => AuthenticationKind::Scram,
            Login::MutualTls => AuthenticationKind::MutualTls,
        };
        let named = authentication.listener.as_ref();
        let mut listeners = self.cluster.intent.spec.listeners.iter();
        let listener = listeners
            .find(|it| it.authentication_kind() == Some(kind) && named.is_none_or(|name| *name == it.name))
            .ok_or_else(|| {
                let name = named.map(|name| format!(" {name}")).unwrap_or_default();
                let cure = format!("the cluster has no listener{name} with the authentication {kind}: add one there");
                refused(Problem::new("spec.authentication", cure))
            })?;
        let mut addresses = self.cluster.status.facts.listeners.iter();
        let address = addresses.find(|it| it.name == listener.name && !it.bootstrap.is_empty());
        let bootstrap = address.ok_or_else(|| waiting("the user's listener has no address yet"))?.bootstrap.clone();
        let ca = match listener.tls.as_ref().map(|tls| &tls.secret_name) {
            None => None,
            Some(None) => Some(self.listeners_ca()?),
            Some(Some(name)) => {
                let theirs = SecretData::read(self.secrets, name)
                    .ok_or_else(|| waiting("the Secret with the listener's certificate is missing"))?;
                Some(theirs.text(file::CA)).filter(|ca| !ca.trim().is_empty())
            }
        };
        Ok(ListenerAccess { bootstrap, tls: listener.tls.is_some(), ca })
    }

    /// With Strimzi's layout, another CA signs for the listeners than for users.
    fn listeners_ca(&self) -> Result<String, Phase> {
        if self.strimzis_ca.is_none() {
            return Ok(self.clients()?.bundle());
        }
        let public = SecretData::read(self.secrets, &self.cluster.owner.layout().ca_certificate());
        Ok(public.ok_or_else(|| waiting("it has no CA for its listeners yet"))?.text(file::CA))
    }

    fn clients(&self) -> Result<&ClientsAuthority, Phase> {
        self.clients.as_ref().ok_or_else(|| waiting("it has no CA for clients yet"))
    }

    fn credential(
        &self,
        user: &User,
        authentication: &UserAuthentication,
        secret_name: &str,
        existing: &Existing,
    ) -> Result<Credential, Phase> {
        let earlier = self.earlier(existing, secret_name);
        match (authentication.kind, &authentication.password_from) {
            (Login::MutualTls, _) => self.certificate(user, &earlier),
            (Login::Scram, None) => {
                let kept =
                    Some(earlier.text(client_files::PASSWORD)).filter(|it| client_files::check_password(it).is_ok());
                kept.map_or_else(|| self.new_password(user, secret_name), Ok).map(Credential::Password)
            }
            (Login::Scram, Some(source)) => {
                let password = SecretData::users_text(existing, &source.name, &source.key).and_then(|password| {
                    let checked = client_files::check_password(&password);
                    checked
                        .map(|()| password)
                        .map_err(|cure| format!("the password in the Secret {} {cure}", source.name))
                });
                password
                    .map(Credential::Password)
                    .map_err(|cure| refused(Problem::new("spec.authentication.passwordFrom", cure)))
            }
        }
    }

    /// While a takeover may be reverted, a password that is not found in its Secret is never replaced.
    fn new_password(&self, user: &User, secret_name: &str) -> Result<String, Phase> {
        if self.cluster.may_be_reverted() {
            let passwords = self.passwords.as_ref().map_err(|why| Phase::Reconciling(why.clone()))?;
            if passwords.contains_key(user.username()) {
                let message = format!(
                    "the user has a password in Kafka, and the Secret {secret_name} does not hold it: name the Secret \
                     that does, or give a password in spec.authentication.passwordFrom"
                );
                return Err(refused(Problem::new("spec.secretName", message)));
            }
        }
        Ok(self.io.entropy.token())
    }

    fn certificate(&self, user: &User, earlier: &SecretData) -> Result<Credential, Phase> {
        let (clients, now) = (self.clients()?, self.io.clock.now());
        let signer = clients.for_users(now);
        if signer.end <= now {
            return Err(waiting(format!("its CA for clients expired at {}", signer.end)));
        }
        let subject = Subject::new(user.username(), Vec::new(), Usage::Client);
        let (chain, key) = (earlier.text(file::CERTIFICATE), earlier.text(file::KEY));
        if self.strimzis_ca.is_some() && strimzi_secret::has_strimzis_certificate(earlier) && !key.is_empty() {
            let until_due = Lifetime { validity: A_CENTURY, ..self.lifetime };
            let leaf = Summary::of_first(&chain).map(|leaf| leaf.pem()).unwrap_or_default();
            if signer.is_current(&leaf, &subject, until_due, now) {
                return Ok(Credential::Certificate { chain, key });
            }
        }
        let issued = signer.keep_or_issue(self.io, Some((chain, key)), &subject, self.lifetime);
        let (chain, key) = issued.map_err(|_| waiting(clients.generated.unusable()))?;
        Ok(Credential::Certificate { chain, key })
    }

    /// Writes the Secret that is wanted, and removes the one before it if that had another name.
    async fn replace_secret(
        &self,
        world: &World,
        user: &User,
        wanted: Option<(&String, SecretData)>,
        existing: &mut Existing,
    ) -> Result<(), Phase> {
        let earlier = user.status.facts.secret_name.as_ref();
        let earlier = earlier.filter(|earlier| wanted.as_ref().is_none_or(|(name, _)| name != earlier));
        look_up(self.io, existing, earlier).await?;
        // While a takeover may be reverted, no Secret is deleted, neither here nor with its `KafkaUser`.
        let is_kept = self.cluster.may_be_reverted();
        let earlier = earlier.filter(|_| !is_kept);
        let writes = wanted.and_then(|(name, entries)| {
            let own = user.spec.as_ref().ok().map(|spec| Metadata {
                labels: spec.secret_labels.clone(),
                annotations: spec.secret_annotations.clone(),
            });
            let mut metadata = own.unwrap_or_default().recorded().added_to(user.owner.child(name));
            metadata.owner_references.take_if(|_| is_kept);
            secret_write(name, json!(entries.secret(metadata)), existing, self.strimzis_ca.is_some())
        });
        let writes = writes.into_iter().chain(earlier.and_then(|earlier| existing.delete(Kind::Secret, earlier)));
        write_all(world, &user.owner, writes).await.map_err(Phase::Reconciling)
    }
}

async fn look_up(io: &Reader, existing: &mut Existing, names: impl IntoIterator<Item = &String>) -> Result<(), Phase> {
    let names = names.into_iter().map(|name| (Kind::Secret, name.clone())).collect();
    existing.look_up(io, names).await.map_err(|error| waiting(format!("cannot read a Secret: {error}")))
}

/// Not by server-side apply, which would take over a Secret that another user of the same batch has just created.
fn secret_write(name: &str, mut body: Value, existing: &Existing, has_strimzis_keys: bool) -> Option<Write> {
    let verb = match existing.metadata(Kind::Secret, name) {
        None => Verb::Create(body),
        Some(metadata) => {
            // A merge patch removes only what it names, and what others have put on the Secret must stay.
            let applied = Metadata::applied(metadata).unwrap_or_default().recorded();
            for (field, earlier) in [("labels", applied.labels), ("annotations", applied.annotations)] {
                if let Some(wanted) = body["metadata"][field].as_object_mut() {
                    for key in earlier.into_keys() {
                        wanted.entry(key).or_insert(Value::Null);
                    }
                }
            }
            let is_left = |key: &&str| body["data"][*key].is_null() && existing.data(Kind::Secret, name, key).is_some();
            let strimzis = strimzi_secret::KEYS.into_iter().filter(|_| has_strimzis_keys);
            let known = client_files::KEYS.into_iter().chain(pkcs12::KEYS).chain(strimzis);
            let left: Vec<_> = known.filter(is_left).collect();
            if left.is_empty() && existing.matches(Kind::Secret, name, &body) {
                return None;
            }
            left.into_iter().for_each(|key| body["data"][key] = Value::Null);
            body["metadata"]["resourceVersion"] = metadata.resource_version.clone().into();
            Verb::Patch(body)
        }
    };
    Some(Write { kind: Kind::Secret, name: name.to_owned(), verb })
}

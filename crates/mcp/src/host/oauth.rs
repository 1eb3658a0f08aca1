//! OAuth for remote servers, on rmcp's client, which does the discovery, the registration, PKCE and refreshing.
//!
//! Signing in is a step that the user takes, never a side effect of connecting: a scheduled run has no browser, and a
//! server must not be able to open one. Tokens are kept by the server's URL, so no other server is ever sent them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use copydesk_platform::sign_in::Redirect;
use copydesk_platform::{files, sha256};
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialStore, OAuthClientConfig,
    StoredCredentials, WWWAuthenticateParams,
};
use serde::{Deserialize, Serialize};
use url::Url;

const FORMAT: u32 = 1;

/// The `oauth` of an `mcp.json` entry, for a server that does not let clients register themselves.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OAuthClient {
    /// It may be the URL of a client metadata document.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// The port of the redirect address that was registered.
    pub callback_port: u16,
}

/// One server's sign-in.
#[derive(Clone)]
pub struct Login {
    url: String,
    file: PathBuf,
    client: OAuthClient,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    format: u32,
    credentials: Option<StoredCredentials>,
    /// The `WWW-Authenticate` of the server's latest refusal. It says where to sign in, and for which scopes.
    challenge: Option<String>,
}

impl Login {
    pub fn new(url: &str, client: OAuthClient, home: &Path) -> Self {
        Self { url: url.into(), file: home.join("logins").join(format!("{}.json", &sha256::of(url)[..24])), client }
    }

    /// Signs in. `show` is given the address that the user must open in a browser.
    pub async fn sign_in(&self, show: impl FnOnce(&str)) -> Result<()> {
        let redirect = Redirect::listen(self.client.callback_port, "/callback").await?;
        let Stored { challenge, credentials, .. } = self.read()?;
        let mut manager = self.manager().await?;
        manager.set_metadata(manager.resolve_metadata_from_challenge(challenge.as_deref()).await?.metadata);

        let mut request = AuthorizationRequest::new(redirect.url.as_str()).with_client_name("copydesk");
        (request.client_id, request.client_secret) = (self.client.client_id.clone(), self.client.client_secret.clone());
        let needed = WWWAuthenticateParams::parse(&challenge.unwrap_or_default(), &Url::parse(&self.url)?).scope;
        if let Some((needed, earlier)) = needed.zip(credentials) {
            // Asking for the new scopes alone would give up those that other tools need.
            let more = needed.split_whitespace().filter(|scope| !earlier.granted_scopes.iter().any(|had| had == scope));
            request.scopes = earlier.granted_scopes.iter().cloned().chain(more.map(String::from)).collect();
        }
        let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;
        let address = Url::parse(session.get_authorization_url())?;
        ensure!(["http", "https"].contains(&address.scheme()), "its sign-in page is no web address");
        show(address.as_str());

        let state = address.query_pairs().find(|(name, _)| name == "state").unwrap_or_default().1.into_owned();
        session.handle_callback_url(redirect.wait(state).await?.as_str()).await?;
        Ok(())
    }

    /// Forgets the tokens, and says whether there were any.
    pub fn sign_out(&self) -> Result<bool> {
        let had_tokens = self.read().is_ok_and(|stored| stored.credentials.is_some());
        if self.file.exists() {
            std::fs::remove_file(&self.file).with_context(|| format!("can't remove {}", self.file.display()))?;
        }
        Ok(had_tokens)
    }

    /// What sends and refreshes the token, if the user has signed in.
    pub(super) async fn signed_in(&self) -> Result<Option<AuthorizationManager>> {
        let Stored { credentials: Some(_), challenge, .. } = self.read()? else { return Ok(None) };
        let mut manager = self.manager().await?;
        manager.set_metadata(manager.resolve_metadata_from_challenge(challenge.as_deref()).await?.metadata);
        if !manager.initialize_from_store().await? {
            return Ok(None);
        }
        if let OAuthClient { client_id: Some(id), client_secret: Some(secret), .. } = &self.client {
            manager.configure_client(OAuthClientConfig::new(id, &self.url).with_client_secret(secret))?;
        }
        Ok(Some(manager))
    }

    pub(super) fn keep_challenge(&self, challenge: &str) -> Result<()> {
        self.update(|stored| stored.challenge = Some(challenge.into()))
    }

    async fn manager(&self) -> Result<AuthorizationManager> {
        let mut manager = AuthorizationManager::new(&self.url).await?;
        manager.set_credential_store(self.clone());
        Ok(manager)
    }

    fn read(&self) -> Result<Stored> {
        let Some(text) = files::read_text(&self.file)? else { return Ok(Stored::default()) };
        let file = self.file.display();
        let stored: Stored = serde_json::from_str(&text).with_context(|| format!("can't read {file}; delete it"))?;
        ensure!(stored.format <= FORMAT, "{file} was written by a newer copydesk; upgrade to use it");
        Ok(stored)
    }

    fn update(&self, change: impl FnOnce(&mut Stored)) -> Result<()> {
        let mut stored = Stored { format: FORMAT, ..self.read()? };
        change(&mut stored);
        files::write_atomic(&self.file, serde_json::to_vec(&stored)?)
    }
}

#[async_trait]
impl CredentialStore for Login {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        self.read().map(|stored| stored.credentials).map_err(internal)
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.update(|stored| stored.credentials = Some(credentials)).map_err(internal)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.update(|stored| stored.credentials = None).map_err(internal)
    }
}

fn internal(error: anyhow::Error) -> AuthError {
    AuthError::InternalError(format!("{error:#}"))
}

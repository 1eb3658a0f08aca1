//! OAuth sign-in for a desktop app. The browser brings an authorization code back to a loopback port, and PKCE makes
//! that code useless to any other program that sees it.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use copydesk_platform::sign_in::Redirect;
use copydesk_platform::{Config, HttpClient, files};
use oauth2::{AuthorizationCode, CsrfToken, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, TokenResponse};
use serde::Deserialize;
use url::Url;

use super::token_store::{OAuthClient, TokenStore, explain};

const SCOPE: &str = "https://www.googleapis.com/auth/calendar.events";

/// A sign-in that waits for the reader to visit [`Self::url`].
pub struct Login {
    pub url: Url,
    app: OAuthClient,
    store: TokenStore,
    redirect: Redirect,
    state: CsrfToken,
    verifier: PkceCodeVerifier,
}

impl Login {
    pub async fn start(config: &Config, http: &HttpClient, client_secret: &Path) -> Result<Self> {
        let app = read_app(client_secret)?;
        let store = TokenStore::new(config, http);
        store.check_version()?;
        let redirect = Redirect::listen(0, "/").await?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (url, state) = store
            .client(&app)
            .set_redirect_uri(RedirectUrl::from_url(redirect.url.clone()))
            .authorize_url(CsrfToken::new_random)
            .add_scope(Scope::new(SCOPE.into()))
            .set_pkce_challenge(challenge)
            // Without these two, Google gives no refresh token, or gives one only the first time.
            .add_extra_param("access_type", "offline")
            .add_extra_param("prompt", "consent")
            .url();
        Ok(Self { url, app, store, redirect, state, verifier })
    }

    /// Waits for the browser, trades its code for tokens, and stores them.
    pub async fn finish(self) -> Result<()> {
        let client = self.store.client(&self.app).set_redirect_uri(RedirectUrl::from_url(self.redirect.url.clone()));
        let returned = self.redirect.wait(self.state.into_secret()).await?;
        let mut fields: HashMap<String, String> = returned.query_pairs().into_owned().collect();
        let Some(code) = fields.remove("code") else {
            let reason = fields.remove("error").unwrap_or_default();
            bail!("access was not granted ({reason}). If the app is in Testing, add your account as a test user");
        };
        let exchange = client.exchange_code(AuthorizationCode::new(code)).set_pkce_verifier(self.verifier);
        let tokens = exchange.request_async(&self.store).await.map_err(explain)?;
        let allowed = tokens.scopes().is_none_or(|scopes| scopes.iter().any(|scope| scope.as_str() == SCOPE));
        ensure!(allowed, "calendar access was left unticked; sign in again and tick it");
        let refresh_token = tokens.refresh_token().context("Google gave no refresh token; sign in again")?;
        self.store.save(self.app, &tokens, refresh_token)
    }
}

fn read_app(path: &Path) -> Result<OAuthClient> {
    #[derive(Deserialize)]
    struct File {
        installed: Option<OAuthClient>,
    }
    let name = path.display();
    let text = files::read_text(path)?;
    let text =
        text.with_context(|| format!("there is no {name}; docs/assistant.md shows how to get one from Google"))?;
    let file: File = serde_json::from_str(&text).with_context(|| format!("{name} is not Google's client file"))?;
    let app =
        file.installed.with_context(|| format!("{name} is not for a desktop app; create a \"Desktop app\" client"))?;
    ensure!(matches!(app.auth_uri.url().scheme(), "http" | "https"), "{name}: auth_uri is not a web address");
    Ok(app)
}

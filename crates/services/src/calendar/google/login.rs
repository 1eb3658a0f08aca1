//! OAuth sign-in for a desktop app. The browser brings an authorization code back to a loopback port, and PKCE makes
//! that code useless to any other program that sees it.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::extract::Query;
use axum::http::StatusCode;
use copydesk_platform::{Config, HttpClient, files};
use oauth2::{AuthorizationCode, CsrfToken, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, TokenResponse};
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::token_store::{OAuthClient, TokenStore, explain};

const SCOPE: &str = "https://www.googleapis.com/auth/calendar.events";
const SIGN_IN_TIMEOUT: Duration = Duration::from_secs(300);

type Fields = HashMap<String, String>;

/// A sign-in that waits for the reader to visit [`Self::url`].
pub struct Login {
    pub url: Url,
    app: OAuthClient,
    store: TokenStore,
    listener: TcpListener,
    redirect: RedirectUrl,
    state: CsrfToken,
    verifier: PkceCodeVerifier,
}

impl Login {
    pub async fn start(config: &Config, http: &HttpClient, client_secret: &Path) -> Result<Self> {
        let app = read_app(client_secret)?;
        let store = TokenStore::new(config, http);
        store.check_version()?;
        let listener = TcpListener::bind("127.0.0.1:0").await.context("can't listen for the browser's return")?;
        let redirect = RedirectUrl::new(format!("http://{}/", listener.local_addr()?))?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (url, state) = store
            .client(&app)
            .set_redirect_uri(redirect.clone())
            .authorize_url(CsrfToken::new_random)
            .add_scope(Scope::new(SCOPE.into()))
            .set_pkce_challenge(challenge)
            // Without these two, Google gives no refresh token, or gives one only the first time.
            .add_extra_param("access_type", "offline")
            .add_extra_param("prompt", "consent")
            .url();
        Ok(Self { url, app, store, listener, redirect, state, verifier })
    }

    /// Waits for the browser, trades its code for tokens, and stores them.
    pub async fn finish(self) -> Result<()> {
        let waited =
            tokio::time::timeout(SIGN_IN_TIMEOUT, browser_return(self.listener, self.state.into_secret())).await;
        let mut fields = waited.context("no sign-in within 5 minutes; run `copydesk calendar login` again")??;
        let Some(code) = fields.remove("code") else {
            let reason = fields.remove("error").unwrap_or_default();
            bail!("access was not granted ({reason}). If the app is in Testing, add your account as a test user");
        };
        let client = self.store.client(&self.app).set_redirect_uri(self.redirect);
        let exchange = client.exchange_code(AuthorizationCode::new(code)).set_pkce_verifier(self.verifier);
        let tokens = exchange.request_async(&self.store).await.map_err(explain)?;
        let allowed = tokens.scopes().is_none_or(|scopes| scopes.iter().any(|scope| scope.as_str() == SCOPE));
        ensure!(allowed, "calendar access was left unticked; sign in again and tick it");
        let refresh_token = tokens.refresh_token().context("Google gave no refresh token; sign in again")?;
        self.store.save(self.app, &tokens, refresh_token)
    }
}

/// The query of the first request that carries our `state`. Any other, such as for an icon, is turned away.
async fn browser_return(listener: TcpListener, state: String) -> Result<Fields> {
    let (sender, mut receiver) = tokio::sync::mpsc::channel(1);
    let page = move |Query(fields): Query<Fields>| async move {
        if fields.get("state") != Some(&state) {
            return (StatusCode::BAD_REQUEST, "This is not the sign-in that copydesk is waiting for.");
        }
        let _ = sender.try_send(fields);
        (StatusCode::OK, "You can close this tab and go back to copydesk.")
    };
    let done = CancellationToken::new();
    let _stops_the_server = done.clone().drop_guard();
    let server = axum::serve(listener, axum::Router::new().route("/", axum::routing::get(page)));
    tokio::spawn(server.with_graceful_shutdown(done.cancelled_owned()).into_future());
    receiver.recv().await.context("the sign-in listener stopped")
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

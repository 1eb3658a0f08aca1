//! The HTTP client that every request goes through. It adds timeouts, retries, size and concurrency limits, the
//! user's proxy, and SSRF protection.

mod error;
mod limiter;
mod proxy;
mod reachability;
mod response;
mod ssrf;
#[cfg(test)]
mod tests;

pub use error::HttpError;
pub use proxy::client_builder;
pub use response::{HttpResponse, MAX_BODY};

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use hyper_util::client::proxy::matcher::Matcher;
use parking_lot::Mutex;
use reqwest::cookie::{CookieStore, Jar};
use reqwest::{Client, ClientBuilder, Method, Request, StatusCode, header};
use tokio::time::{Instant, timeout, timeout_at};
use url::{Origin, Url};

use crate::config::HttpSettings;
use crate::redact_url::{has_credentials, with_credentials_of};
use limiter::Limiter;
use proxy::ProxyRules;
use reachability::Reachability;
use response::MAX_REDIRECTS;

/// With the default `backoff_ms`, these make a probe every 2 seconds for 20 seconds.
const NETWORK_PROBES: u32 = 10;
const BACKOFFS_PER_PROBE: u32 = 8;

/// A handle to the shared connections, concurrency limits and trusted origins. Cheap to clone.
#[derive(Clone)]
pub struct HttpClient {
    shared: Arc<Shared>,
    deadline: Option<Instant>,
    max_body: usize,
}

struct Shared {
    settings: HttpSettings,
    proxy: ProxyRules,
    limiter: Limiter,
    reachability: Reachability,
    services: Mutex<HashSet<Origin>>,
    sites: Mutex<HashSet<Origin>>,
    /// For each trusted site that has one, a URL with its user and password.
    logins: Mutex<HashMap<Origin, Url>>,
    // Building a client reads the system's certificates, so each is built on first use.
    // Only the first keeps idle connections: hundreds of sites would use up the open files.
    service_client: OnceLock<Client>,
    site_client: OnceLock<Client>,
    guarded_client: OnceLock<Client>,
}

impl HttpClient {
    pub fn new(settings: HttpSettings) -> Self {
        Self::with_proxy(settings, Matcher::from_system())
    }

    fn with_proxy(settings: HttpSettings, proxy: Matcher) -> Self {
        let shared = Shared {
            settings,
            proxy: ProxyRules::new(proxy),
            limiter: Limiter::new(settings.requests_per_host),
            reachability: Reachability::default(),
            services: Mutex::default(),
            sites: Mutex::default(),
            logins: Mutex::default(),
            service_client: OnceLock::new(),
            site_client: OnceLock::new(),
            guarded_client: OnceLock::new(),
        };
        Self { shared: shared.into(), deadline: None, max_body: MAX_BODY }
    }

    /// A handle whose requests all fail once this much time has passed from now.
    pub fn with_deadline(&self, time: Duration) -> Self {
        Self { deadline: Instant::now().checked_add(time), ..self.clone() }
    }

    /// A handle with another limit on the size of a response.
    pub fn with_max_body(&self, max_body: usize) -> Self {
        Self { max_body, ..self.clone() }
    }

    /// Lets requests reach one of the few services that the user configured, even at a private address.
    /// Its connections are reused, and its requests don't queue behind those to other hosts.
    pub fn trust(&self, url: &Url) {
        self.shared.services.lock().insert(url.origin());
    }

    /// Lets requests reach a feed's or page's site that the user typed or imported, even at a private address.
    /// A user and password in `url` are also given to that site's other pages, if they ask for one.
    pub fn trust_site(&self, url: &Url) {
        self.shared.sites.lock().insert(url.origin());
        if has_credentials(url) {
            self.shared.logins.lock().insert(url.origin(), url.clone());
        }
    }

    /// The bare client: to build a request for [`Self::send`], or to stream from a configured address.
    /// It follows no redirects and has no deadline.
    pub fn client(&self) -> &Client {
        self.shared.service_client.get_or_init(|| build(self.shared.proxy.client_builder()))
    }

    pub async fn get(&self, url: &str) -> Result<HttpResponse, HttpError> {
        let url = Url::parse(url).map_err(|error| HttpError::Refused(format!("not a URL ({error})")))?;
        self.send(Request::new(Method::GET, url)).await
    }

    /// Sends a request, and retries while the failure looks temporary. A status from 400 up is
    /// [`HttpError::Status`], which holds the response.
    pub async fn send(&self, request: Request) -> Result<HttpResponse, HttpError> {
        let settings = &self.shared.settings;
        let first_wait = Duration::from_millis(settings.backoff_ms);
        let backoff = ExponentialBuilder::new().with_min_delay(first_wait).with_max_times(settings.retries);
        let wait = |error: &HttpError, planned: Option<Duration>| match error {
            HttpError::Status(response) => planned.map(|planned| response.retry_after().unwrap_or(planned)),
            _ => planned,
        };
        let started = AtomicBool::new(false);
        let attempt = || self.follow_redirects(&request, &started);
        let attempts = attempt.retry(backoff).when(HttpError::is_temporary).adjust(wait);
        match self.deadline {
            None => attempts.await,
            Some(deadline) => timeout_at(deadline, attempts).await.unwrap_or_else(|_| {
                Err(if started.load(Ordering::Relaxed) { HttpError::Unfinished } else { HttpError::NotStarted })
            }),
        }
    }

    /// Whether requests have failed to connect, and no host has answered.
    pub fn seems_offline(&self) -> bool {
        !self.shared.reachability.hosts_to_probe().is_empty()
    }

    /// Waits a little for any host that could not be reached to answer. False if none does.
    pub async fn wait_for_network(&self) -> bool {
        let pause = Duration::from_millis(self.shared.settings.backoff_ms) * BACKOFFS_PER_PROBE;
        for _ in 0..NETWORK_PROBES {
            tokio::time::sleep(pause).await;
            for host in self.shared.reachability.hosts_to_probe() {
                // Only that it answers matters, which `send` records.
                let _ = self.with_deadline(pause.max(Duration::from_secs(1))).get(&host).await;
            }
            if !self.seems_offline() {
                return true;
            }
        }
        false
    }

    /// Starts a download too large for [`Self::get`], from this byte on. The caller reads the body, and sets the
    /// deadline and the limit.
    pub async fn stream(&self, mut url: Url, from: u64) -> Result<reqwest::Response, HttpError> {
        for _ in 0..=MAX_REDIRECTS {
            let request = self.client_for(&url).await?.get(url.clone());
            let request = if from > 0 { request.header(header::RANGE, format!("bytes={from}-")) } else { request };
            let response = request.send().await?;
            let location = response.headers().get(header::LOCATION).and_then(|location| location.to_str().ok());
            match location.and_then(|location| url.join(location).ok()) {
                Some(next) if response.status().is_redirection() => url = next,
                _ => return Ok(response),
            }
        }
        Err(HttpError::TooManyRedirects)
    }

    /// Follows redirects here, not in reqwest, so that the SSRF guard checks every hop.
    async fn follow_redirects(&self, first: &Request, started: &AtomicBool) -> Result<HttpResponse, HttpError> {
        let mut request = copy(first)?;
        // Some sites set a cookie, redirect, and want it back. None outlives the chain, so no site can track the reader.
        let cookies = Jar::default();
        let mut is_permanent = None;
        for _ in 0..=MAX_REDIRECTS {
            let mut hop = copy(&request)?;
            hop.headers_mut().extend(cookies.cookies(request.url()).map(|value| (header::COOKIE, value)));
            let response = self.send_once(hop, started).await;
            self.shared.reachability.record(request.url(), &response);
            let response = HttpResponse { has_moved: is_permanent == Some(true), ..response? };
            cookies.set_cookies(&mut response.headers.get_all(header::SET_COOKIE).iter(), &response.url);
            if let Some(url) = self.with_login(&request).filter(|_| response.status == StatusCode::UNAUTHORIZED) {
                *request.url_mut() = url;
                continue;
            }
            let location = response.header("location").and_then(|location| response.url.join(location).ok());
            let Some(next) = location.filter(|_| response.status.is_redirection()) else {
                let is_success = response.status.as_u16() < 400;
                return if is_success { Ok(response) } else { Err(HttpError::Status(response.into())) };
            };
            *is_permanent.get_or_insert(true) &= matches!(response.status.as_u16(), 301 | 308);
            let next = with_credentials_of(first.url(), next);
            let keeps_method = matches!(response.status.as_u16(), 307 | 308) || request.method() == Method::GET;
            if keeps_method && next.origin() == request.url().origin() {
                *request.url_mut() = next;
            } else {
                // Headers may hold a key, which must not travel to another host. Validators hold none.
                let validators = [header::IF_NONE_MATCH, header::IF_MODIFIED_SINCE]
                    .map(|name| request.headers().get(&name).map(|value| (name, value.clone())));
                request = Request::new(Method::GET, next);
                request.headers_mut().extend(validators.into_iter().flatten());
            }
        }
        Err(HttpError::TooManyRedirects)
    }

    /// The request's URL with its site's user and password, unless it has been sent with some already.
    fn with_login(&self, request: &Request) -> Option<Url> {
        let url = request.url();
        let login = self.shared.logins.lock().get(&url.origin())?.clone();
        let is_anonymous = !has_credentials(url) && !request.headers().contains_key(header::AUTHORIZATION);
        is_anonymous.then(|| with_credentials_of(&login, url.clone()))
    }

    async fn send_once(&self, request: Request, started: &AtomicBool) -> Result<HttpResponse, HttpError> {
        let origin = request.url().origin();
        let is_service = self.shared.services.lock().contains(&origin);
        let host = self.shared.limiter.host(origin);
        let _host_slot = host.acquire().await;
        let seconds = self.shared.settings.timeout_seconds;
        let time = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        let attempt = || async {
            // At the deadline every slot is freed at once. Whoever gets one then leaves it to `send` to give up.
            if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                std::future::pending::<()>().await;
            }
            started.store(true, Ordering::Relaxed);
            timeout(time, self.receive(copy(&request)?)).await.map_err(|_| HttpError::Timeout(seconds))?
        };
        match is_service || request.method() != Method::GET {
            true => attempt().await,
            false => self.shared.limiter.in_lanes(attempt).await,
        }
    }

    async fn receive(&self, mut request: Request) -> Result<HttpResponse, HttpError> {
        let client = self.client_for(request.url()).await?;
        // reqwest's builder moves a user and password from the URL to a Basic authorization header.
        let authorized = client.get(request.url().clone()).build()?;
        request.url_mut().clone_from(authorized.url());
        request.headers_mut().extend(authorized.headers().clone());

        let mut response = client.execute(request).await?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > self.max_body {
                return Err(HttpError::TooLarge(self.max_body));
            }
            body.extend_from_slice(&chunk);
        }
        let headers = response.headers().clone();
        Ok(HttpResponse { url: response.url().clone(), has_moved: false, status: response.status(), headers, body })
    }

    /// The client that may fetch this URL. This is where the SSRF guard applies.
    async fn client_for(&self, url: &Url) -> Result<&Client, HttpError> {
        let shared = &*self.shared;
        if shared.services.lock().contains(&url.origin()) {
            return Ok(self.client());
        }
        if !shared.sites.lock().contains(&url.origin()) {
            ssrf::check(url)?;
            if shared.proxy.proxy_for(url).is_none() {
                let guarded = || Client::builder().no_proxy().dns_resolver(ssrf::PublicOnly).pool_max_idle_per_host(0);
                return Ok(shared.guarded_client.get_or_init(|| build(guarded())));
            }
            // The connection goes to the proxy, whose own address may well be private.
            ssrf::check_proxied(url).await?;
        }
        Ok(shared.site_client.get_or_init(|| build(shared.proxy.client_builder().pool_max_idle_per_host(0))))
    }
}

fn build(builder: ClientBuilder) -> Client {
    let builder = builder.user_agent(concat!("copydesk/", env!("CARGO_PKG_VERSION")));
    builder.redirect(reqwest::redirect::Policy::none()).build().expect("the system's TLS set-up loads")
}

fn copy(request: &Request) -> Result<Request, HttpError> {
    request.try_clone().ok_or_else(|| HttpError::Refused("a streamed body".into()))
}

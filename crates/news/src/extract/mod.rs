//! Article extraction: fetches a page, and finds its main text. A page that holds no article is an error that says
//! why, since a cookie notice printed as news is worse than a story left out.

mod align;
mod article;
mod blocked;
pub mod blocks;
pub(crate) mod description;
mod metadata;
mod page;
mod pdf;
mod prepare;
mod sales;
#[cfg(test)]
mod tests;
mod walk;

pub use page::ExtractedPage;

use std::cell::Cell;
use std::panic::{UnwindSafe, catch_unwind, set_hook, take_hook};
use std::path::Path;
use std::sync::{LazyLock, Once};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use copydesk_paper::TextAvailability;
use copydesk_platform::{HttpClient, HttpError, HttpResponse, decode, files, html_limits, redact_url};
use tokio::sync::Semaphore;
use url::Url;

const EXTRACTION_DEADLINE: Duration = Duration::from_secs(20);

/// A page as it arrived, decoded but not yet extracted.
#[derive(Clone, Debug, PartialEq)]
pub enum PageBody {
    Html(String),
    Markdown(String),
    Plain(String),
    /// A video, a scanned PDF or the like, which prints as a headline and a link.
    Media,
}

impl PageBody {
    /// Downloads a page, and says where its redirects ended, one `<meta>` redirect included. A link to a video site is
    /// not fetched.
    pub async fn fetch(http: &HttpClient, url: &str) -> Result<(Self, Url)> {
        let address = Url::parse(url).with_context(|| format!("not a URL: {}", redact_url(url)))?;
        if is_video_site(&address) {
            return Ok((Self::Media, address));
        }
        let mut response = match http.get(url).await {
            Ok(response) => response,
            Err(HttpError::TooLarge(_)) if is_media_file(address.path()) => return Ok((Self::Media, address)),
            Err(HttpError::Status(response)) if blocked::is_challenge(&response.text()) => {
                bail!("{} (HTTP {})", blocked::Barrier::BotCheck, response.status.as_u16())
            }
            Err(error) => return Err(error.into()),
        };
        if let Some(target) = meta_redirect(&response) {
            response = http.get(target.as_str()).await?;
        }
        let url = response.url.clone();
        match response.body.starts_with(pdf::MAGIC) {
            true => Ok((on_a_core(move || Ok(Self::of_pdf(response.body))).await.unwrap_or(Self::Media), url)),
            false => Ok((Self::of_response(&response)?, url)),
        }
    }

    fn of_pdf(bytes: Vec<u8>) -> Self {
        pdf::text(bytes).map_or(Self::Media, Self::Plain)
    }

    /// Loads a local HTML, Markdown, PDF or text file.
    pub fn of_file(path: &Path) -> Result<Self> {
        let size = path.metadata().with_context(|| format!("can't read {}", path.display()))?.len();
        let is_pdf = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pdf"));
        if is_media_file(&path.to_string_lossy()) && (!is_pdf || html_limits::check_size(size.try_into()?).is_err()) {
            return Ok(Self::Media);
        }
        html_limits::check_size(usize::try_from(size)?)?;
        // Only HTML can declare its charset. Other text must be UTF-8 or UTF-16, like every file that people edit.
        let bytes = std::fs::read(path).with_context(|| format!("can't read {}", path.display()))?;
        if is_pdf {
            return catching_panics(|| Ok(Self::of_pdf(bytes)));
        }
        Ok(match Self::of_named_text(path, decode(&bytes, None)) {
            html @ Self::Html(_) => html,
            _ => Self::of_named_text(path, files::read_text(path)?.unwrap_or_default()),
        })
    }

    /// A file's text, of the type that its extension gives or, failing that, that its first character suggests.
    pub fn of_named_text(name: &Path, text: String) -> Self {
        match name.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "html" | "htm" | "xhtml" => Self::Html(text),
            "md" | "markdown" => Self::Markdown(text),
            "txt" => Self::Plain(text),
            _ if text.trim_start().starts_with('<') => Self::Html(text),
            _ => Self::Plain(text),
        }
    }

    fn of_response(response: &HttpResponse) -> Result<Self> {
        let kind = response.header("content-type").unwrap_or_default().split(';').next().unwrap_or_default();
        let kind = kind.trim().to_lowercase();
        Ok(match kind.split_once('/').unwrap_or_default() {
            ("video" | "audio" | "image", _) | ("application", "pdf") => Self::Media,
            ("text", "html") | ("application", "xhtml+xml") => Self::Html(response.text()),
            ("text", "markdown") => Self::Markdown(response.text()),
            ("text" | "", _) => Self::of_named_text(Path::new(response.url.path()), response.text()),
            _ if is_media_file(response.url.path()) => Self::Media,
            _ => bail!("this is {kind}, not a page"),
        })
    }

    /// Extracts the article.
    pub async fn read(self) -> Result<ExtractedPage> {
        on_a_core(move || self.extract()).await
    }

    fn extract(&self) -> Result<ExtractedPage> {
        let page = match self {
            Self::Html(html) => article::article(html)?,
            Self::Markdown(markdown) => blocks::of_markdown(html_limits::check_text(markdown)?)?,
            Self::Plain(text) => description::with_own("", blocks::of_plain(html_limits::check_text(text)?)),
            Self::Media => return Ok(ExtractedPage { basis: TextAvailability::LinkOnly, ..ExtractedPage::default() }),
        };
        if page.text.is_empty() {
            bail!("there is no readable text");
        }
        Ok(page)
    }
}

/// Runs `work` on a blocking thread. One page per core at a time, which bounds memory use.
async fn on_a_core<T: Send + 'static>(work: impl FnOnce() -> Result<T> + UnwindSafe + Send + 'static) -> Result<T> {
    static CORES: LazyLock<Semaphore> =
        LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(2, usize::from)));
    let _core = CORES.acquire().await?;
    let work = tokio::task::spawn_blocking(move || catching_panics(work));
    let timed_out = |_| anyhow!("the page is too complex to read in {} s", EXTRACTION_DEADLINE.as_secs());
    tokio::time::timeout(EXTRACTION_DEADLINE, work).await.map_err(timed_out)??
}

fn meta_redirect(response: &HttpResponse) -> Option<Url> {
    /// A redirect stub is tiny, so a real page is not parsed twice.
    const MAX_STUB_BYTES: usize = 4_096;
    let document = html_limits::parse(&(response.body.len() <= MAX_STUB_BYTES).then(|| response.text())?).ok()?;
    response.url.join(&blocked::redirect_of(&document)?).ok()
}

fn is_media_file(path: &str) -> bool {
    let path = path.to_lowercase();
    [".pdf", ".mp4", ".webm", ".mov", ".mp3", ".png", ".jpg", ".gif"].iter().any(|end| path.ends_with(end))
}

pub(crate) fn is_video_site(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_start_matches("www.").trim_start_matches("m.");
    matches!(host, "youtube.com" | "youtu.be" | "vimeo.com" | "twitch.tv" | "tiktok.com")
}

/// Runs the extractor so that a panic on one odd page costs that page, and prints nothing over the screen.
fn catching_panics<T>(work: impl FnOnce() -> Result<T> + UnwindSafe) -> Result<T> {
    thread_local!(static EXTRACTING: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous_hook = take_hook();
        set_hook(Box::new(move |panic| match EXTRACTING.get() {
            true => tracing::warn!("the extractor failed: {panic}"),
            false => previous_hook(panic),
        }));
    });
    EXTRACTING.set(true);
    let outcome = catch_unwind(work);
    EXTRACTING.set(false);
    outcome.unwrap_or_else(|_| bail!("the extractor failed on this page"))
}

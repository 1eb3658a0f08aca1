//! What a brief can do before its agent asks for anything. The network is then busy while the models load, and the
//! processor while the pages are on their way.

use copydesk_memory::Embedder;
use copydesk_news::extract::PageBody;
use copydesk_news::grounding::check_summary;
use copydesk_news::sources::HnList;
use copydesk_news::text::extractive::summarise;
use copydesk_paper::{Story, SummaryDepth};
use copydesk_platform::Source;

use crate::backend::Backend;
use crate::reading_list::FRONT_PAGE;

const SHORT_PAGE: &str = "<title>Tides</title><article><p>The harbour printed 400 tide tables in May. “They sold out \
    within a week, as they do every year,” the harbour master said.</p></article>";

impl Backend {
    /// Returns at once. Only for a process that is about to make one paper: what is fetched never expires.
    pub fn prefetch(&self) {
        if self.config.settings.sources.contains(&Source::Hn) {
            self.with_deadline(self.config.settings.http.gather_time()).wire.prefetch(HnList::Top, FRONT_PAGE);
        }
        tokio::spawn(warm_up());
    }
}

/// Reading, summarising and checking compile their regular expressions on first use.
async fn warm_up() {
    let Ok(page) = PageBody::Html(SHORT_PAGE.into()).read().await else { return };
    tokio::task::spawn_blocking(move || {
        let summary = summarise(&page.title, &page.text, SummaryDepth::Brief, &Embedder::off());
        let story = Story { title: page.title, text: page.text, ..Story::default() };
        check_summary(&summary.to_string(), &story, SummaryDepth::Brief).ok();
    });
}

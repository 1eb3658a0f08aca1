//! Stories whose text comes with the headline.

use copydesk_memory::shared_link;
use copydesk_paper::{Headline, TextAvailability};

use crate::extract::{ExtractedPage, blocks, description};

/// The page of a headline that needs no fetch: it brings its text, or has no page of its own.
pub fn inline_page(headline: &Headline) -> Option<ExtractedPage> {
    let page = match headline.text.as_deref().filter(|text| !text.trim().is_empty()) {
        Some(text) => description::with_own(&headline.title, blocks::of_marked_up(text, &headline.markup)),
        None if headline.discussion.as_ref() == Some(&headline.url) || shared_link(&headline.url).is_some() => {
            ExtractedPage { basis: TextAvailability::LinkOnly, ..ExtractedPage::default() }
        }
        None => return None,
    };
    let Headline { title, author, outlet, published, .. } = headline.clone();
    Some(ExtractedPage { title, author, outlet, published, ..page })
}

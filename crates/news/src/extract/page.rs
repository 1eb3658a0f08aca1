//! The result of extraction.

use copydesk_paper::{Markup, TextAvailability};
use jiff::Timestamp;

/// The article on a page, with its metadata and without boilerplate.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExtractedPage {
    pub title: String,
    /// Plain paragraphs, split by a blank line.
    pub text: String,
    pub markup: Markup,
    /// The same article with its headings and lists, and without link targets or images.
    pub markdown: String,
    /// What the author says that it is about, where the text does not open with that.
    pub description: Option<String>,
    pub author: Option<String>,
    pub outlet: Option<String>,
    pub published: Option<Timestamp>,
    /// The description is the opening post of a forum's thread.
    pub is_thread: bool,
    /// The page sells a product or a service, or only lists other pages.
    pub is_sales_or_index: bool,
    pub basis: TextAvailability,
}

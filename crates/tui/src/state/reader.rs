//! The reader screen's state: a stack of pages, with the daily paper at the bottom.
//!
//! A task loads what a page shows before the page is opened, so a key never waits for the archive or the network.

use std::sync::Arc;

use copydesk_memory::Mark;
use copydesk_paper::Edition;
use copydesk_session::SessionConfig;

use super::layout_cache::StoryMarks;
use super::reader_page::{PageItem, ReaderPage};
use super::tab::TabId;

/// The daily paper, and the pages that are open over it.
#[derive(Default)]
pub struct ReaderState {
    /// The latest paper. Until there is one, it is blank.
    pub front: ReaderPage,
    /// What has been opened over it.
    pub stack: Vec<ReaderPage>,
    /// The front paper belongs to the current edition period.
    pub is_current: bool,
    pub marks: StoryMarks,
    /// The marks that can be taken back, the latest last.
    pub(crate) undo: Vec<MarkChange>,
    /// A follow-up paper is being made, and opens when it is published.
    pub(crate) is_following: bool,
    /// The session for daily use, to go back to from the workshop.
    pub session: Option<Arc<SessionConfig>>,
    /// The tab whose panes show today's paper being made.
    pub printing: Option<TabId>,
    /// What went wrong, until it is dismissed.
    pub failure: Option<String>,
    /// A message too long for the footer, until the next key.
    pub remark: Option<String>,
    /// The paper, and not the panes, is what help goes back to.
    pub(crate) in_front: bool,
}

/// Stories, each by its content ID and link, whose mark is set or cleared.
pub(crate) struct MarkChange {
    pub mark: Mark,
    pub on: bool,
    pub stories: Vec<(String, String)>,
}

impl ReaderState {
    pub fn page(&self) -> &ReaderPage {
        self.stack.last().unwrap_or(&self.front)
    }

    pub fn page_mut(&mut self) -> &mut ReaderPage {
        self.stack.last_mut().unwrap_or(&mut self.front)
    }

    /// The topmost paper or list, whose cursor says which story the pages above it are about.
    pub fn list_mut(&mut self) -> &mut ReaderPage {
        self.stack.iter_mut().rfind(|page| page.content.is_list()).unwrap_or(&mut self.front)
    }

    /// The topmost paper.
    pub fn paper(&self) -> Option<&Arc<Edition>> {
        self.stack.iter().rev().chain([&self.front]).find_map(ReaderPage::edition)
    }

    /// Pages about one story replace each other, so that Esc always goes back to its list.
    pub fn open(&mut self, page: ReaderPage) {
        self.stack.pop_if(|top| !top.content.is_list());
        self.stack.pop_if(|top| top.title == page.title && top.edition().is_none());
        self.stack.push(page);
    }

    /// Opens a list that was fetched. If it is open already it is replaced, and the reader keeps their place in it.
    pub(crate) fn reload(&mut self, mut list: ReaderPage) {
        let Some(at) = self.stack.iter().position(|open| open.title == list.title) else { return self.open(list) };
        let old = self.stack.split_off(at);
        let keep_place = |old: &ReaderPage, new: &mut ReaderPage| {
            let same = |item: &PageItem| matches!(item, PageItem::Story(it) if old.story().is_some_and(|old| old.url == it.url));
            new.cursor = new.items.iter().position(same).unwrap_or(old.cursor.min(new.items.len().saturating_sub(1)));
            new.moved = true;
        };
        keep_place(&old[0], &mut list);
        let inner = match (list.items.get(list.cursor), old.get(1)) {
            (Some(PageItem::Source(source)), Some(old)) if old.title == source.name => {
                let mut inner = ReaderPage::source(source);
                keep_place(old, &mut inner);
                Some(inner)
            }
            _ => None,
        };
        self.stack.extend([list].into_iter().chain(inner));
    }

    pub(crate) fn put_in_front(&mut self, paper: Arc<Edition>) {
        if self.front.edition().is_none_or(|shown| shown.id != paper.id) {
            self.front = ReaderPage::paper(paper);
        }
    }
}

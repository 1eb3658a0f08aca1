//! One page of the reader screen, and moving in it: by story in a paper or a list, and by row in a text.

use std::ops::Range;
use std::sync::Arc;

use copydesk_news::render::view::PaperView;
use copydesk_news::sources::Comment;
use copydesk_news::sources::feeds::Subscription;
use copydesk_paper::{Article, Edition, Preference, Story};

use super::layout_cache::ReaderRows;
use super::scroll::Scroll;

/// A page, and where the user is in it.
#[derive(Default)]
pub struct ReaderPage {
    pub title: String,
    pub content: PageContent,
    /// What the cursor moves over or, outside a list, the story that the page is about.
    pub items: Vec<PageItem>,
    pub cursor: usize,
    pub scroll: Scroll,
    /// The cursor has moved, and the next drawing must bring it into view.
    pub moved: bool,
    /// The rows that were last on the screen.
    pub shown: Range<usize>,
    pub rows: ReaderRows,
}

/// What a page shows.
#[derive(Default)]
pub enum PageContent {
    #[default]
    Blank,
    Paper(Arc<Edition>),
    /// With the words to show if it is empty.
    List(&'static str),
    /// Every source's unread entries, a row each.
    Unread,
    LeftOut,
    Rules,
    Text(Box<Story>),
    Comments(Vec<Comment>),
    Why,
    Feeds(Vec<Subscription>),
    /// The open conversation, from this chat line on.
    Chat {
        from: usize,
    },
}

/// An entry of a paper or a list.
#[derive(Clone)]
pub enum PageItem {
    Story(Box<Article>),
    Edition(Arc<Edition>),
    Source(Arc<SourceItem>),
    /// A habit or, with no words, the place to add one.
    Rule(Preference),
}

/// A source of the reading list. An entry may never have been stored, so its link stands for its content ID.
pub struct SourceItem {
    pub name: String,
    pub folder: String,
    pub entries: Vec<Article>,
}

impl PageContent {
    pub fn is_list(&self) -> bool {
        matches!(self, Self::Paper(_) | Self::List(_) | Self::Unread | Self::LeftOut | Self::Rules)
    }

    /// The addresses of its links, in the order of their numbers.
    pub fn links(&self) -> Vec<String> {
        let mut links = Vec::new();
        let mut pending: Vec<&Comment> = Vec::new();
        match self {
            Self::Text(story) => drop(story.markup.show(&story.text, &mut links)),
            Self::Comments(comments) => pending.extend(comments.iter().rev()),
            _ => {}
        }
        while let Some(comment) = pending.pop() {
            comment.markup.show(&comment.text, &mut links);
            pending.extend(comment.replies.iter().rev());
        }
        links
    }
}

impl ReaderPage {
    pub fn new(title: impl Into<String>, content: PageContent, items: impl IntoIterator<Item = PageItem>) -> Self {
        Self { title: title.into(), content, items: items.into_iter().collect(), ..Self::default() }
    }

    pub fn paper(edition: Arc<Edition>) -> Self {
        let view = PaperView::of(&edition);
        let title = edition.date.strftime("%A %-d %B").to_string();
        let in_order = view.items().filter_map(|item| edition.articles().find(|one| one.content_id == item.content_id));
        Self::new(title, PageContent::Paper(edition.clone()), in_order.cloned().map(PageItem::from))
    }

    pub fn source(source: &SourceItem) -> Self {
        Self::new(
            &source.name,
            PageContent::List("It has no entries."),
            source.entries.iter().cloned().map(PageItem::from),
        )
    }

    pub fn edition(&self) -> Option<&Arc<Edition>> {
        if let PageContent::Paper(edition) = &self.content { Some(edition) } else { None }
    }

    pub fn story(&self) -> Option<&Article> {
        if let PageItem::Story(article) = self.items.get(self.cursor)? { Some(article) } else { None }
    }

    /// Whether there was an item to move to.
    pub fn move_by(&mut self, step: isize) -> bool {
        let to = self.cursor.checked_add_signed(step).filter(|to| *to < self.items.len());
        self.cursor = to.unwrap_or(self.cursor);
        self.moved = to.is_some();
        self.moved
    }

    /// To the next story or the one before, but first through whatever part of this one is off the screen.
    pub fn step(&mut self, step: isize) {
        let Some(rows) = self.rows.item_rows.get(self.cursor) else { return self.scroll.by(step) };
        let next = self.rows.item_rows.get(self.cursor + 1).map_or(0, |next| next.start);
        let unseen = self.rows.lines.get(self.shown.end..rows.end.max(next)).unwrap_or_default();
        let hidden = if step > 0 { unseen.iter().any(|line| line.width() > 0) } else { rows.start < self.shown.start };
        if hidden || !self.move_by(step) {
            self.scroll.by(step * (self.scroll.height as isize / 2).max(1));
        }
    }

    /// The cursor keeps to a story that can be seen.
    pub fn scroll_by(&mut self, rows: isize) {
        self.scroll.by(rows);
        self.shown = self.scroll.window(self.rows.lines.len(), self.scroll.height);
        let item_rows = &self.rows.item_rows;
        let shown = &self.shown;
        let starts_in_view = |place: &Range<usize>| shown.contains(&place.start);
        self.cursor = match rows {
            _ if item_rows.is_empty() => self.cursor,
            isize::MIN => 0,
            isize::MAX => item_rows.len() - 1,
            _ if item_rows.get(self.cursor).is_some_and(starts_in_view) => self.cursor,
            _ => {
                let above = || item_rows.iter().rposition(|place| place.start < shown.start);
                item_rows.iter().position(starts_in_view).or_else(above).unwrap_or(0)
            }
        };
    }

    pub fn turn(&mut self, pages: isize) {
        self.scroll_by(pages * (self.scroll.height as isize - 2).max(1));
    }
}

impl PageItem {
    /// A story, or a source's entries.
    pub fn articles(&self) -> &[Article] {
        match self {
            Self::Story(article) => std::slice::from_ref(article),
            Self::Source(source) => &source.entries,
            Self::Edition(_) | Self::Rule(_) => &[],
        }
    }
}

impl From<Article> for PageItem {
    fn from(article: Article) -> Self {
        Self::Story(article.into())
    }
}

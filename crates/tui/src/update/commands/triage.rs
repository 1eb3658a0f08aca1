//! Working through a list: marking stories, taking a mark back, and finding the next one that is unread.

use copydesk_memory::Mark;
use copydesk_paper::Article;
use copydesk_platform::text::count;

use crate::state::{App, MarkChange, PageItem, ReaderPage, ReaderTask};

/// The selected story. Without one, the footer says so.
pub fn story(app: &mut App) -> Option<Article> {
    let story = app.reader.page().story().cloned();
    if story.is_none() {
        app.notify("There is no story here.");
    }
    story
}

pub fn read_story(app: &mut App, article: Article) {
    set(app, Mark::Read, true, std::slice::from_ref(&article));
    app.queue_reader(ReaderTask::Text(article.into()));
}

pub fn toggle(app: &mut App, mark: Mark) {
    let Some(article) = story(app) else { return };
    if mark == Mark::Starred && article.content_id == article.url {
        return app.notify("Open it first, with Enter.");
    }
    let (marked, words) = match mark {
        Mark::Starred => (&app.reader.marks.starred, ["The star is off.", "Starred, and kept for good. S lists them."]),
        Mark::Read => (&app.reader.marks.read, ["Marked unread.", "Marked read."]),
    };
    let on = !marked.contains(&article.content_id);
    set(app, mark, on, &[article]);
    app.notify(words[usize::from(on)]);
}

/// Marks every story of the open list or, on the page of sources, of the selected source.
pub fn mark_all(app: &mut App) {
    let page = app.reader.list_mut();
    let articles: Vec<Article> = match page.items.get(page.cursor) {
        Some(PageItem::Source(source)) => source.entries.clone(),
        _ => page.items.iter().flat_map(PageItem::articles).cloned().collect(),
    };
    let changed = set(app, Mark::Read, true, &articles);
    app.notify(format!("Marked {} read. z takes that back.", count(changed, "story", "stories")));
}

pub fn undo(app: &mut App) {
    let Some(change) = app.reader.undo.pop() else { return app.notify("There is no mark to take back.") };
    app.notify(format!("Took back the mark on {}.", count(change.stories.len(), "story", "stories")));
    apply(app, &MarkChange { on: !change.on, ..change });
}

/// Returns how many changed. Only those are remembered, so that undoing leaves the others as they were.
fn set(app: &mut App, mark: Mark, on: bool, articles: &[Article]) -> usize {
    let marked = if mark == Mark::Read { &app.reader.marks.read } else { &app.reader.marks.starred };
    let changing = articles.iter().filter(|article| marked.contains(&article.content_id) != on);
    let change = MarkChange { mark, on, stories: changing.map(|it| (it.content_id.clone(), it.url.clone())).collect() };
    let changed = change.stories.len();
    if changed > 0 {
        apply(app, &change);
        app.reader.undo.push(change);
    }
    changed
}

fn apply(app: &mut App, MarkChange { mark, on, stories }: &MarkChange) {
    let marked = if *mark == Mark::Read { &mut app.reader.marks.read } else { &mut app.reader.marks.starred };
    // A list knows an entry by its link, and a paper by its content ID.
    for name in stories.iter().flat_map(|(id, url)| [id, url]) {
        let _ = if *on { marked.insert(name.clone()) } else { marked.remove(name) };
    }
    match mark {
        Mark::Read => {
            app.queue_reader(ReaderTask::MarkLinks(stories.iter().map(|(_, url)| url.clone()).collect(), *on))
        }
        Mark::Starred => stories.iter().for_each(|(id, _)| app.queue_reader(ReaderTask::Star(id.clone(), *on))),
    }
}

/// Moves to it, round the list and then on to the next source. From a page about one story, this opens its text.
pub fn next_unread(app: &mut App) {
    let is_open = !app.reader.page().content.is_list();
    let read = app.reader.marks.read.clone();
    let advance = |page: &mut ReaderPage, from: usize| {
        let is_unread = |at: &usize| page.items[*at].articles().iter().any(|it| !read.contains(&it.content_id));
        let next = (from..page.items.len()).chain(0..from.min(page.items.len())).find(is_unread);
        next.map(|next| (page.cursor, page.moved) = (next, true)).is_some()
    };
    let list = app.reader.list_mut();
    if !advance(list, list.cursor + 1) {
        let stack = &mut app.reader.stack;
        let sources = stack.iter().rposition(|page| matches!(page.items.first(), Some(PageItem::Source(_))));
        let next_source = sources.and_then(|at| {
            let page = &mut stack[at];
            let has_moved = advance(page, page.cursor + 1);
            let PageItem::Source(source) = &page.items[page.cursor] else { return None };
            has_moved.then(|| (at, ReaderPage::source(source)))
        });
        let Some((at, mut entries)) = next_source else { return app.notify("Nothing here is unread.") };
        advance(&mut entries, 0);
        stack.splice(at + 1.., [entries]);
    }
    if let Some(article) = app.reader.list_mut().story().cloned().filter(|_| is_open) {
        read_story(app, article);
    }
}

//! Commands on the daily paper.

use copydesk_memory::Mark;
use copydesk_paper::{Article, Preference, PreferenceKind};
use copydesk_platform::text::{count, one_line};
use copydesk_session::UserCommand;
use url::Url;

use crate::keys::{Action, ReaderAction};
use crate::state::{App, Effect, PageContent, PageItem, ReaderPage, ReaderTask, Screen};

/// Whether the reader screen took the action.
pub fn perform(app: &mut App, action: Action, words: &str) -> bool {
    match action {
        Action::Scroll(by @ (1 | -1)) => app.reader.page_mut().step(by),
        Action::Page(pages) => app.reader.page_mut().turn(pages),
        Action::Sideways(by) => neighbour(app, by),
        Action::Select => read(app),
        Action::Close => close(app),
        Action::Open => open(app),
        Action::Copy => copy(app),
        Action::Reader(action) => perform_own(app, action, words),
        _ => return false,
    }
    true
}

fn perform_own(app: &mut App, action: ReaderAction, words: &str) {
    match action {
        ReaderAction::Ask => ask(app, words),
        ReaderAction::Comments => comments(app),
        ReaderAction::Why => why(app),
        ReaderAction::Earlier => earlier(app),
        ReaderAction::Star => toggle(app, Mark::Starred),
        ReaderAction::Mark => toggle(app, Mark::Read),
        ReaderAction::More => react(app, PreferenceKind::More),
        ReaderAction::Less => react(app, PreferenceKind::Less),
        ReaderAction::List => {
            app.notify("Fetching the list…");
            app.queue_reader(ReaderTask::List);
        }
        ReaderAction::MarkAll => mark_all(app),
        ReaderAction::Unchosen => app.queue_reader(ReaderTask::Unchosen),
        ReaderAction::Starred => app.queue_reader(ReaderTask::Starred),
        ReaderAction::Editions => app.queue_reader(ReaderTask::Editions),
        ReaderAction::Find => find(app, words),
        ReaderAction::Feeds => app.queue_reader(ReaderTask::Feeds),
        ReaderAction::Mail => mail(app),
        ReaderAction::Again => app.print(true),
        ReaderAction::Panes => panes(app),
    }
}

/// The selected story. Without one, the footer says so.
fn story(app: &mut App) -> Option<Article> {
    let story = app.reader.page().story().cloned();
    if story.is_none() {
        app.notify("There is no story here.");
    }
    story
}

/// From a page about one story, this opens the neighbour's text.
fn neighbour(app: &mut App, step: isize) {
    let in_list = app.reader.page().content.is_list();
    let list = app.reader.list_mut();
    match (list.move_by(step), list.story().cloned()) {
        (false, _) => app.notify(if step > 0 { "That is the last one." } else { "That is the first one." }),
        (true, Some(article)) if !in_list => read_story(app, article),
        (true, None) if !in_list => drop(app.reader.stack.pop()),
        (true, _) => {}
    }
}

fn read(app: &mut App) {
    let page = app.reader.page();
    match page.items.get(page.cursor).cloned() {
        Some(PageItem::Edition(edition)) => app.reader.open(ReaderPage::paper(edition)),
        Some(PageItem::Source(source)) => {
            let entries = source.entries.iter().cloned().map(PageItem::from);
            app.reader.open(ReaderPage::new(&source.name, PageContent::List("It has no entries."), entries));
        }
        Some(PageItem::Story(_)) if matches!(page.content, PageContent::Text(_)) => app.reader.page_mut().turn(1),
        Some(PageItem::Story(article)) => read_story(app, *article),
        None => {}
    }
}

fn read_story(app: &mut App, article: Article) {
    if app.reader.marks.read.insert(article.content_id.clone()) {
        app.queue_reader(ReaderTask::MarkLinks(vec![article.url.clone()], true));
    }
    app.queue_reader(ReaderTask::Text(article.into()));
}

/// Marks every story of the open list or, on the page of sources, of the selected source.
fn mark_all(app: &mut App) {
    let page = app.reader.list_mut();
    let articles: Vec<&Article> = match page.items.get(page.cursor) {
        Some(PageItem::Source(source)) => source.entries.iter().collect(),
        _ => page
            .items
            .iter()
            .filter_map(|item| if let PageItem::Story(it) = item { Some(&**it) } else { None })
            .collect(),
    };
    let (ids, links): (Vec<_>, Vec<_>) = articles.iter().map(|it| (it.content_id.clone(), it.url.clone())).unzip();
    app.notify(format!("Marked {} read.", count(ids.len(), "story", "stories")));
    app.reader.marks.read.extend(ids);
    app.queue_reader(ReaderTask::MarkLinks(links, true));
}

fn close(app: &mut App) {
    if app.reader.stack.pop().is_none() && app.reader.failure.take().is_some() {
        app.queue_reader(ReaderTask::DismissFailure);
    }
}

fn ask(app: &mut App, question: &str) {
    let Some(article) = story(app).filter(|_| app.check_idle()) else { return };
    if article.content_id == article.url {
        return app.notify("Open it first, with Enter.");
    }
    if question.is_empty() {
        return app.begin_typing("/ask ");
    }
    let typed = format!("{question} (about \"{}\")", one_line(&article.title));
    app.start(&typed, UserCommand::Ask { story: article.content_id, question: question.into() });
}

fn comments(app: &mut App) {
    if let Some(article) = story(app) {
        app.notify("Fetching the comments…");
        app.queue_reader(ReaderTask::Comments(article.into()));
    }
}

fn why(app: &mut App) {
    if let Some(article) = story(app) {
        app.reader.open(ReaderPage::new("Why this story", PageContent::Why, [article.into()]));
    }
}

fn earlier(app: &mut App) {
    match story(app).map(|article| article.follows) {
        Some(Some(link)) => app.queue_reader(ReaderTask::Earlier(link.url)),
        Some(None) => app.notify("This story follows up no earlier one."),
        None => {}
    }
}

/// The story's address or, on its comments, theirs. Any other scheme could start a program, so it is refused.
fn link(app: &mut App) -> Option<Url> {
    let article = story(app)?;
    let discussion = article.discussion.filter(|_| matches!(app.reader.page().content, PageContent::Comments(_)));
    let url =
        Url::parse(&discussion.unwrap_or(article.url)).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    if url.is_none() {
        app.notify("This story has no http or https link.");
    }
    url
}

fn open(app: &mut App) {
    if let Some(url) = link(app) {
        app.notify(format!("Opening {url}"));
        app.effects.push(Effect::Open(url));
    }
}

fn copy(app: &mut App) {
    if let Some(url) = link(app) {
        app.effects.push(Effect::Copy { text: url.to_string(), label: url.into() });
    }
}

fn toggle(app: &mut App, mark: Mark) {
    let Some(Article { content_id, url, .. }) = story(app) else { return };
    if mark == Mark::Starred && content_id == url {
        return app.notify("Open it first, with Enter.");
    }
    let (marked, words) = match mark {
        Mark::Starred => {
            (&mut app.reader.marks.starred, ["The star is off.", "Starred, and kept for good. S lists them."])
        }
        Mark::Read => (&mut app.reader.marks.read, ["Marked unread.", "Marked read."]),
    };
    let on = !marked.remove(&content_id) && marked.insert(content_id.clone());
    app.notify(words[usize::from(on)]);
    app.queue_reader(match mark {
        Mark::Starred => ReaderTask::Star(content_id, on),
        Mark::Read => ReaderTask::MarkLinks(vec![url], on),
    });
}

fn react(app: &mut App, kind: PreferenceKind) {
    let Some(article) = story(app) else { return };
    app.notify(format!("{kind:?} like this, from the next paper on. /prefer lists and removes these."));
    app.queue_reader(ReaderTask::Prefer(Preference { content: article.title, kind, ..Preference::default() }));
}

fn find(app: &mut App, words: &str) {
    if words.is_empty() {
        return app.begin_typing("/find ");
    }
    app.notify("Searching…");
    app.queue_reader(ReaderTask::Find(one_line(words)));
}

fn mail(app: &mut App) {
    match app.reader.paper().cloned() {
        Some(paper) => app.queue_reader(ReaderTask::Mail(paper)),
        None => app.notify("There is no paper to mail yet."),
    }
}

fn panes(app: &mut App) {
    app.screen = Screen::Panes;
    app.typing = false;
    app.notify("t or /today goes back to your paper.");
}

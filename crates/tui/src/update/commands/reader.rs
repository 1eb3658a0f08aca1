//! Commands on the daily paper.

use copydesk_memory::Mark;
use copydesk_paper::{Preference, PreferenceKind};
use copydesk_platform::text::one_line;
use copydesk_session::UserCommand;
use url::Url;

use super::triage::{mark_all, next_unread, read_story, story, toggle, undo};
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
        Action::Open => link(app).into_iter().for_each(|url| open_url(app, url)),
        Action::Copy => copy(app),
        Action::Pick(index) => follow_link(app, &(index + 1).to_string()),
        Action::RunInSession => return propose(app, words),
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
        ReaderAction::List => fetch_list(app, false),
        ReaderAction::Unread => fetch_list(app, true),
        ReaderAction::Reload => {
            let is_unread = matches!(app.reader.list_mut().content, PageContent::Unread);
            fetch_list(app, is_unread);
        }
        ReaderAction::NextUnread => next_unread(app),
        ReaderAction::Undo => undo(app),
        ReaderAction::Link => follow_link(app, words),
        ReaderAction::Rules => app.queue_reader(ReaderTask::Rules),
        ReaderAction::LeftOut => app.queue_reader(ReaderTask::LeftOut),
        ReaderAction::Restore => {
            story(app).into_iter().for_each(|article| app.queue_reader(ReaderTask::Restore(article.content_id)))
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
        Some(PageItem::Source(source)) => app.reader.open(ReaderPage::source(&source)),
        Some(PageItem::Rule(habit)) => app.queue_reader(ReaderTask::EditRule(habit)),
        Some(PageItem::Story(_)) if matches!(page.content, PageContent::Text(_)) => app.reader.page_mut().turn(1),
        Some(PageItem::Story(article)) => read_story(app, *article),
        None => {}
    }
}

fn fetch_list(app: &mut App, is_unread: bool) {
    app.notify("Fetching the list…");
    app.queue_reader(ReaderTask::List(is_unread));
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

/// The story's address or, on its comments, theirs.
fn link(app: &mut App) -> Option<Url> {
    let article = story(app)?;
    let discussion = article.discussion.filter(|_| matches!(app.reader.page().content, PageContent::Comments(_)));
    let url = web_address(&discussion.unwrap_or(article.url));
    if url.is_none() {
        app.notify("This story has no http or https link.");
    }
    url
}

/// Any other scheme could start a program, so it is refused.
fn web_address(link: &str) -> Option<Url> {
    Url::parse(link).ok().filter(|url| ["http", "https"].contains(&url.scheme()))
}

fn open_url(app: &mut App, url: Url) {
    app.notify(format!("Opening {url}"));
    app.effects.push(Effect::Open(url));
}

fn copy(app: &mut App) {
    if let Some(url) = link(app) {
        app.effects.push(Effect::Copy { text: url.to_string(), label: url.into() });
    }
}

/// Opens a link of the text or the comments, by its number.
fn follow_link(app: &mut App, number: &str) {
    let links = app.reader.page().content.links();
    let link = number.parse::<usize>().ok().and_then(|number| links.get(number.checked_sub(1)?));
    match link.and_then(|link| web_address(link)) {
        Some(url) => open_url(app, url),
        None if links.is_empty() => app.notify("There is no numbered link here."),
        None if number.is_empty() => app.begin_typing("/link "),
        None => app.notify(format!("The links here are numbered 1 to {}.", links.len())),
    }
}

/// Words for a new rule are only a proposal, which the reader sees before it is stored.
fn propose(app: &mut App, typed: &str) -> bool {
    let Ok(UserCommand::Call { tool, arguments, .. }) = UserCommand::typed(typed) else { return false };
    let words = arguments["content"].as_str().filter(|_| tool == "store_preference");
    words.map(|words| app.queue_reader(ReaderTask::Propose(words.into()))).is_some()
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

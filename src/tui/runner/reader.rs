//! Tasks for the reader screen: making and mailing the daily paper, and loading pages from the archive.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use copydesk_backend::Backend;
use copydesk_backend::reading_list::{ListedEntry, ListedSource, unfetched};
use copydesk_backend::search::parse_query;
use copydesk_context::{Elicitation, ElicitationResult, Log};
use copydesk_memory::{Mark, Query};
use copydesk_news::sources::feeds::Feeds;
use copydesk_news::text::passages;
use copydesk_paper::{Article, Edition, RankedStory, Story};
use copydesk_platform::text::first_words;
use copydesk_tui::state::{
    FrontPage, Input, NO_TAB, PageContent, PageItem, ReaderMsg, ReaderPage, ReaderTask, SourceItem, TabId,
};
use futures::FutureExt;

use super::EffectRunner;
use crate::daily::{BriefOptions, LAST_FAILURE, SetupResult};
use crate::runtime::{Elicitor, Runtime};

const MAX_COMMENTS: usize = 10;
const MAX_EDITIONS: usize = 400;
const MAX_FOUND: usize = 20;
/// How many of a story's first words stand for it in a list.
const SUMMARY_WORDS: usize = 40;

impl EffectRunner {
    pub(super) fn start_reader_task(&mut self, task: ReaderTask) {
        match task {
            ReaderTask::Connect => self.connect_models(),
            ReaderTask::Print(tab, session_config, again) => {
                self.print(tab, BriefOptions { session_config, again, email: false })
            }
            ReaderTask::Mail(edition) => self.mail(edition),
            ReaderTask::Init => self.init(),
            ReaderTask::Comments(article) => self.load_comments(article),
            ReaderTask::Text(article) => self.load_text(article),
            ReaderTask::List(is_unread) => self.load_list(is_unread),
            ReaderTask::Propose(words) => self.propose_rule(words),
            ReaderTask::EditRule(habit) => self.edit_rule(habit),
            task => self.queue_on_archive(task),
        }
    }

    /// The runtime, with a model's download reported on the reader's screen.
    fn telling_reader(&self) -> Runtime {
        let spawner = self.spawner.clone();
        let models = self.runtime.models.telling(move |line| spawner.send(Input::Reader(ReaderMsg::Notice(line))));
        Runtime { models, ..self.runtime.clone() }
    }

    fn connect_models(&mut self) {
        let runtime = self.telling_reader();
        let spawner = self.spawner.clone();
        let connect = async move {
            let failure = runtime.models.configure(&runtime.backend).await.err().map(|error| format!("{error:#}"));
            spawner.send(Input::Reader(ReaderMsg::Connected(runtime.models.label())));
            if let Some(why) = &failure {
                spawner.send(Input::Reader(ReaderMsg::Notice(format!("The built-in editor stands in: {why}"))));
            }
            failure
        };
        self.connecting = connect.boxed().shared();
        self.spawner.spawn_droppable(self.connecting.clone().map(drop));
    }

    fn print(&mut self, tab: TabId, options: BriefOptions) {
        let cancel = self.spawner.cancel_token();
        let connecting = self.connecting.clone();
        let runtime = self.runtime.clone();
        let spawner = self.spawner.clone();
        self.printing = Some((tab, cancel.clone()));
        self.spawner.spawn(async move {
            let runtime = match cancel.run_until_cancelled(connecting).await.flatten() {
                // Unless `/model` has named another since.
                Some(why) if runtime.models.label() == runtime.models.fallback().shown() => runtime.without_model(&why),
                _ => runtime,
            };
            let new_log = || {
                let log = Log::default();
                runtime.record(&log, &options.session_config.id);
                spawner.watch(&log);
                spawner.send(Input::Reader(ReaderMsg::Printing(tab, log.clone())));
                log
            };
            let paper = runtime.deliver(&options, new_log, &cancel).await.map(|delivery| delivery.edition.into());
            spawner.send(Input::Idle(tab, Vec::new()));
            spawner.send(Input::Reader(ReaderMsg::Printed(paper.map_err(|error| format!("{error:#}")))));
        });
    }

    fn mail(&self, edition: Arc<Edition>) {
        let elicitor = self.elicitor(NO_TAB);
        let runtime = self.runtime.clone();
        let spawner = self.spawner.clone();
        self.request_for_reader(async move {
            let question = format!("Mail \"{}\" to {}?", edition.title, runtime.mailer()?.recipient());
            let answer = elicitor.answer(&Elicitation::confirm(question), 0).await;
            if !matches!(answer, ElicitationResult::Accept { .. }) {
                return Ok(ReaderMsg::Notice("Not mailed.".into()));
            }
            spawner.send(Input::Reader(ReaderMsg::Notice("Mailing…".into())));
            let _lock = runtime.lock().await?;
            runtime.mail(&edition).await.map(ReaderMsg::Notice)
        });
    }

    fn init(&self) {
        let elicitor = self.elicitor(NO_TAB);
        let runtime = self.telling_reader();
        let set_up = self.set_up.clone();
        self.request_for_reader(async move {
            let SetupResult { runtime, report } = runtime.interview(&elicitor).await?;
            *set_up.lock() = Some(runtime);
            Ok(ReaderMsg::SetUp(report))
        });
    }

    fn load_comments(&self, article: Box<Article>) {
        let runtime = self.runtime.clone();
        self.request_for_reader(async move {
            let discussion = article.discussion.as_deref().context("Only Hacker News stories have comments.")?;
            let comments = runtime.backend.wire.comments(discussion, MAX_COMMENTS).await.context("No comments")?;
            Ok(page("Comments", PageContent::Comments(comments), [PageItem::Story(article)]))
        });
    }

    fn load_text(&self, article: Box<Article>) {
        let backend = self.runtime.backend.clone();
        self.request_for_reader(async move {
            let story = backend.open_entry(&article.url).await?;
            let article = Article { content_id: story.content_id.clone(), ..*article };
            Ok(page("Full text", PageContent::Text(story.into()), [article.into()]))
        });
    }

    fn load_list(&self, is_unread: bool) {
        let backend = self.runtime.backend.clone();
        let spawner = self.spawner.clone();
        self.request_for_reader(async move {
            let missing = backend.refresh_reading_list().await?;
            if let Some(first) = missing.first() {
                let notice = format!("{} not fetched, such as {}: {}", missing.len(), first.what, first.why);
                spawner.send(Input::Reader(ReaderMsg::Notice(notice)));
            }
            backend.blocking(move |backend| list_page(backend, is_unread)).await
        });
    }

    fn queue_on_archive(&mut self, task: ReaderTask) {
        let previous = self.last_archive_task.take();
        let runtime = self.runtime.clone();
        let spawner = self.spawner.clone();
        self.last_archive_task = Some(self.spawner.spawn(async move {
            futures::future::OptionFuture::from(previous).await;
            let joined = tokio::task::spawn_blocking(move || on_archive(task, &runtime)).await;
            if let Some(outcome) = joined.unwrap_or_else(|panic| Err(panic.into())).transpose() {
                spawner.send(to_input(outcome));
            }
        }));
    }

    pub(super) fn request_for_reader(&self, work: impl Future<Output = Result<ReaderMsg>> + Send + 'static) {
        self.spawner.request(async move { Ok(to_input(work.await)) });
    }
}

/// An error is shown over the paper, not in the chat.
fn to_input(outcome: Result<ReaderMsg>) -> Input {
    Input::Reader(outcome.unwrap_or_else(|error| ReaderMsg::Notice(format!("{error:#}"))))
}

/// The tasks that need only local files. `None` if there is nothing to show.
fn on_archive(task: ReaderTask, runtime: &Runtime) -> Result<Option<ReaderMsg>> {
    let backend = &runtime.backend;
    let archive = &runtime.backend.archive;
    let stories =
        |stories: Vec<Story>| stories.into_iter().map(|one| list_item(backend, one)).collect::<Result<Vec<_>>>();
    Ok(Some(match task {
        ReaderTask::Front => {
            let today = runtime.todays_paper()?;
            ReaderMsg::Front(FrontPage {
                is_current: today.is_some(),
                paper: today.or(archive.editions(1)?.pop()).map(Arc::new),
                failure: archive.note(LAST_FAILURE)?.map(|failure| format!("The last `brief` failed on {failure}")),
                starred: archive.marked(Mark::Starred)?,
                read: archive.marked(Mark::Read)?,
            })
        }
        ReaderTask::Earlier(url) => {
            let story = archive.story_at(&url)?.context("The earlier story is no longer stored.")?;
            page("The earlier story", PageContent::Text(story.clone().into()), stories(vec![story])?)
        }
        ReaderTask::Unchosen => {
            let picks = archive.unchosen(backend.clock.now().start_of_day()?.timestamp())?;
            let items = picks.into_iter().filter(|pick| pick.left_out_by.is_none()).map(|pick| article_of(pick).into());
            page("Not chosen today", PageContent::List("No story has been passed over today."), items)
        }
        ReaderTask::Rules => super::rules::rules_page(backend)?,
        ReaderTask::LeftOut => {
            let item = |pick: RankedStory| {
                let summary = format!("Left out by “{}”", pick.left_out_by.as_deref().unwrap_or_default());
                Article { summary, ..article_of(pick) }.into()
            };
            page("Left out this week", PageContent::LeftOut, backend.left_out()?.into_iter().map(item))
        }
        ReaderTask::Restore(id) => {
            ReaderMsg::Notice(format!("The next paper will print “{}”. R prints one now.", backend.restore(&id)?.title))
        }
        ReaderTask::Starred => {
            let starred = archive.marked(Mark::Starred)?.into_iter().filter_map(|id| archive.story(&id).transpose());
            let mut starred: Vec<_> = starred.collect::<Result<_>>()?;
            starred.sort_by(|a, b| (b.date(), &a.title).cmp(&(a.date(), &b.title)));
            page("Starred", PageContent::List("Nothing is starred. Press s on a story to keep it."), stories(starred)?)
        }
        ReaderTask::Editions => {
            let items = archive.editions(MAX_EDITIONS)?.into_iter().map(|edition| PageItem::Edition(edition.into()));
            page("Past editions", PageContent::List("No paper has been printed yet."), items)
        }
        ReaderTask::Find(text) => {
            let title = format!("Found for \"{text}\"");
            let query = Query { limit: MAX_FOUND, ..parse_query(&text, &backend.clock.now())? };
            let mut found = Vec::new();
            for hit in backend.search_everything(&query)? {
                let summary = passages::matching(&query.text, &hit.story.text);
                let pick = archive.pick(&hit.story.content_id)?.unwrap_or_default();
                found.push(Article { summary, ..article_of(RankedStory { story: hit.story, ..pick }) }.into());
            }
            if !query.has_filter() {
                let papers = archive.search_editions(&Query { limit: 3, ..query })?;
                found.extend(papers.into_iter().map(|(edition, _)| PageItem::Edition(edition.into())));
            }
            page(&title, PageContent::List("Nothing in the archive matches. Try other words."), found)
        }
        ReaderTask::Feeds => {
            page("Feeds", PageContent::Feeds(Feeds::open(&backend.config, &backend.http)?.list()?), [])
        }
        ReaderTask::Star(id, on) => return archive.set_mark(&id, Mark::Starred, on).map(|()| None),
        ReaderTask::MarkLinks(links, on) => return backend.set_read(&links, on).map(|()| None),
        ReaderTask::Prefer(preference) => return backend.reader.add_preference(preference).map(|_| None),
        ReaderTask::DismissFailure => return archive.set_note(LAST_FAILURE, None).map(|()| None),
        _ => return Ok(None),
    }))
}

fn list_page(backend: &Backend, is_unread: bool) -> Result<ReaderMsg> {
    let sources = backend.reading_list()?;
    let now = backend.clock.now().timestamp();
    let read = sources.iter().flat_map(|source| &source.entries).filter(|entry| entry.is_read);
    let read = read.map(|entry| entry.headline.url.clone()).collect();
    let entry = |entry: &ListedEntry| {
        let story = Story { content_id: entry.headline.url.clone(), ..unfetched(&entry.headline, now) };
        article_of(RankedStory { story, ..RankedStory::default() })
    };
    if is_unread {
        let mut unread: Vec<_> = sources.iter().flat_map(|source| &source.entries).filter(|it| !it.is_read).collect();
        let mut seen = HashSet::new();
        unread.retain(|entry| seen.insert(&entry.headline.url));
        unread.sort_by_key(|entry| std::cmp::Reverse(entry.headline.published));
        let items = unread.into_iter().map(|unread| entry(unread).into());
        return Ok(ReaderMsg::List(ReaderPage::new("Unread", PageContent::Unread, items).into(), read));
    }
    let item = |ListedSource { name, folders, entries, .. }: ListedSource| {
        PageItem::Source(
            SourceItem { name, folder: folders.join(" / "), entries: entries.iter().map(entry).collect() }.into(),
        )
    };
    let content = PageContent::List("Nothing is listed. /init adds feeds.");
    Ok(ReaderMsg::List(ReaderPage::new("The whole list", content, sources.into_iter().map(item)).into(), read))
}

fn list_item(backend: &Backend, story: Story) -> Result<PageItem> {
    let pick = backend.archive.pick(&story.content_id)?.unwrap_or_default();
    Ok(article_of(RankedStory { story, ..pick }).into())
}

fn page(title: &str, content: PageContent, items: impl IntoIterator<Item = PageItem>) -> ReaderMsg {
    ReaderMsg::Page(ReaderPage::new(title, content, items).into())
}

/// A story that is in no paper, with its first words as its summary.
pub fn article_of(RankedStory { story, reason, also, follows, .. }: RankedStory) -> Article {
    Article {
        summary: first_words(&story.text, SUMMARY_WORDS),
        content_id: story.content_id,
        title: story.title,
        url: story.url,
        source: story.outlet,
        author: story.author,
        date: story.published,
        discussion: story.discussion,
        points: story.points,
        comments: story.comments,
        tags: story.topics,
        basis: story.basis,
        reason,
        also,
        follows,
        ..Article::default()
    }
}

//! The reading screen's backstage: every errand runs as a task, and comes back as a report.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::page::{Content, Item, Page, unset};
use crate::agent::Profile;
use crate::desk::{LAST_FAILURE, Order, Person, Settled, Sitting};
use crate::memory::{Mark, Query};
use crate::news::Newsroom;
use crate::news::feeds::Feeds;
use crate::trace::Log;
use crate::tui::messages::{Input, TabId};
use crate::types::{Answer, Article, Edition, Form, Pick, Preference, Story};

const COMMENTS: usize = 10;
const EDITIONS: usize = 400;
const FOUND: usize = 20;

pub enum Errand {
    /// Connects the configured models.
    Connect,
    Print(TabId, Arc<Profile>),
    PrintAgain(TabId, Arc<Profile>),
    Mail(Arc<Edition>),
    Init,
    Comments(Box<Article>),
    Front,
    Text(Box<Article>),
    /// The story at this address.
    Earlier(String),
    Unchosen,
    Starred,
    Editions,
    Find(String),
    Feeds,
    Mark(String, Mark, bool),
    Prefer(Preference),
    DismissFailure,
}

pub enum Report {
    Front(Front),
    Page(Box<Page>),
    /// What the models are now called.
    Connected(String),
    /// The log of the run that is making the paper.
    Printing(TabId, Log),
    Printed(Result<Arc<Edition>, String>),
    SetUp(Box<Sitting>, Vec<String>),
    Said(String),
}

pub struct Front {
    pub paper: Option<Arc<Edition>>,
    pub is_current: bool,
    pub failure: Option<String>,
    pub starred: HashSet<String>,
    pub read: HashSet<String>,
}

pub struct Porter {
    inbox: UnboundedSender<Input>,
    tasks: TaskTracker,
    closing: CancellationToken,
    person: Arc<dyn Person>,
    /// Ends when the models are connected, with the reason if they could not be.
    connecting: Shared<BoxFuture<'static, Option<String>>>,
    printing: Option<(TabId, CancellationToken)>,
    /// The latest errand to the store. Each waits for the one before, so that a quick star and unstar keep their order.
    last_in_store: Option<tokio::task::JoinHandle<()>>,
}

impl Porter {
    pub fn new(
        inbox: UnboundedSender<Input>,
        tasks: TaskTracker,
        closing: CancellationToken,
        person: Arc<dyn Person>,
    ) -> Self {
        let connecting = async { None }.boxed().shared();
        Self { inbox, tasks, closing, person, connecting, printing: None, last_in_store: None }
    }

    pub fn take(&mut self, errand: Errand, sitting: Sitting) {
        let (person, inbox) = (self.person.clone(), self.inbox.clone());
        match errand {
            Errand::Connect => self.connect(sitting),
            Errand::Print(tab, profile) => self.print(tab, Order { profile, again: false, email: false }, sitting),
            Errand::PrintAgain(tab, profile) => self.print(tab, Order { profile, again: true, email: false }, sitting),
            Errand::Mail(edition) => self.spawn(async move {
                let question = format!("Mail \"{}\" to {}?", edition.title, sitting.mailer()?.recipient());
                if !matches!(person.answer(&Form::confirm(question), 0).await, Answer::Accept { .. }) {
                    return Ok(Report::Said("Not mailed.".into()));
                }
                report(&inbox, Ok(Report::Said("Mailing…".into())));
                let _turn = sitting.take_turn().await?;
                sitting.mail(&edition).await.map(Report::Said)
            }),
            Errand::Init => self.spawn(async move {
                let Settled { sitting, report } = sitting.interview(&*person).await?;
                Ok(Report::SetUp(sitting.into(), report))
            }),
            Errand::Comments(article) => self.spawn(async move {
                let discussion = article.discussion.as_deref().context("Only Hacker News stories have comments.")?;
                let comments = sitting.room.wire.comments(discussion, COMMENTS).await.context("No comments")?;
                Ok(page("Comments", Content::Comments(comments), [Item::Story(article)]))
            }),
            errand => {
                let before = self.last_in_store.take();
                self.last_in_store = Some(self.tasks.spawn(async move {
                    futures::future::OptionFuture::from(before).await;
                    let done = tokio::task::spawn_blocking(move || in_store(errand, &sitting)).await;
                    done.unwrap_or_else(|lost| Err(lost.into()))
                        .transpose()
                        .into_iter()
                        .for_each(|it| report(&inbox, it));
                }));
            }
        }
    }

    pub fn cancel(&self, tab: TabId) {
        self.printing.iter().filter(|(printing, _)| *printing == tab).for_each(|(_, run)| run.cancel());
    }

    fn connect(&mut self, sitting: Sitting) {
        let inbox = self.inbox.clone();
        let connect = async move {
            let failure = sitting.models.configure(&sitting.room).await.err().map(|error| format!("{error:#}"));
            report(&inbox, Ok(Report::Connected(sitting.models.label())));
            failure.inspect(|why| report(&inbox, Ok(Report::Said(format!("The built-in editor stands in: {why}")))))
        };
        self.connecting = connect.boxed().shared();
        tokio::spawn(self.connecting.clone());
    }

    fn print(&mut self, tab: TabId, order: Order, sitting: Sitting) {
        let (cancel, connecting, inbox) = (self.closing.child_token(), self.connecting.clone(), self.inbox.clone());
        self.printing = Some((tab, cancel.clone()));
        self.tasks.spawn(async move {
            let sitting = match cancel.run_until_cancelled(connecting).await.flatten() {
                // Unless `/model` has named another since.
                Some(why) if sitting.models.label() == crate::editor::LABEL => sitting.without_model(&why),
                _ => sitting,
            };
            let log = || {
                let (log, to_app) = (Log::default(), inbox.clone());
                sitting.record(&log, &order.profile.id);
                log.forward(move |_| drop(to_app.send(Input::Logged)));
                report(&inbox, Ok(Report::Printing(tab, log.clone())));
                log
            };
            let paper = sitting.deliver(&order, log, &cancel).await.map(|delivery| delivery.edition.into());
            let _ = inbox.send(Input::Idle(tab, Vec::new()));
            report(&inbox, Ok(Report::Printed(paper.map_err(|error| format!("{error:#}")))));
        });
    }

    fn spawn(&self, work: impl Future<Output = Result<Report>> + Send + 'static) {
        let inbox = self.inbox.clone();
        tokio::spawn(async move { report(&inbox, work.await) });
    }
}

fn report(inbox: &UnboundedSender<Input>, outcome: Result<Report>) {
    let _ = inbox.send(Input::Reading(outcome.unwrap_or_else(|error| Report::Said(format!("{error:#}")))));
}

/// The errands that need only the stores.
fn in_store(errand: Errand, sitting: &Sitting) -> Result<Option<Report>> {
    let (room, archive) = (&sitting.room, &sitting.room.archive);
    let stories = |stories: Vec<Story>| stories.into_iter().map(|one| listed(room, one)).collect::<Result<Vec<_>>>();
    Ok(Some(match errand {
        Errand::Front => {
            let today = sitting.todays_paper()?;
            Report::Front(Front {
                is_current: today.is_some(),
                paper: today.or(archive.editions(1)?.pop()).map(Arc::new),
                failure: archive.note(LAST_FAILURE)?.map(|failure| format!("The last `brief` failed on {failure}")),
                starred: archive.marked(Mark::Starred)?,
                read: archive.marked(Mark::Read)?,
            })
        }
        Errand::Text(article) => {
            let story = archive.story(&article.content_id)?.context("This story's text is no longer stored.")?;
            page("Full text", Content::Text(story.into()), [Item::Story(article)])
        }
        Errand::Earlier(url) => {
            let story = archive.story_at(&url)?.context("The earlier story is no longer stored.")?;
            page("The earlier story", Content::Text(story.clone().into()), stories(vec![story])?)
        }
        Errand::Unchosen => {
            let picks = archive.unchosen(room.clock.now().start_of_day()?.timestamp())?;
            let items = picks.into_iter().map(|pick| unset(pick).into());
            page("Not chosen today", Content::List("No story has been passed over today."), items)
        }
        Errand::Starred => {
            let starred = archive.marked(Mark::Starred)?.into_iter().filter_map(|id| archive.story(&id).transpose());
            let mut starred: Vec<_> = starred.collect::<Result<_>>()?;
            starred.sort_by(|a, b| (b.date(), &a.title).cmp(&(a.date(), &b.title)));
            page("Starred", Content::List("Nothing is starred. Press s on a story to keep it."), stories(starred)?)
        }
        Errand::Editions => {
            let items = archive.editions(EDITIONS)?.into_iter().map(|edition| Item::Edition(edition.into()));
            page("Past editions", Content::List("No paper has been printed yet."), items)
        }
        Errand::Find(text) => {
            let (title, query) = (format!("Found for \"{text}\""), Query { text, limit: FOUND, ..Query::default() });
            let papers = archive.search_editions(&Query { limit: 3, ..query.clone() })?;
            let papers = papers.into_iter().map(|(edition, _)| Item::Edition(edition.into()));
            let found = stories(archive.search(&query)?.into_iter().map(|hit| hit.story).collect())?;
            page(&title, Content::List("Nothing in the archive matches. Try other words."), papers.chain(found))
        }
        Errand::Feeds => page("Feeds", Content::Feeds(Feeds::open(&room.config, &room.net)?.list()?), []),
        Errand::Mark(id, mark, on) => return archive.set_mark(&id, mark, on).map(|()| None),
        Errand::Prefer(preference) => return room.reader.add_preference(preference).map(|_| None),
        Errand::DismissFailure => return archive.set_note(LAST_FAILURE, None).map(|()| None),
        _ => return Ok(None),
    }))
}

fn listed(room: &Newsroom, story: Story) -> Result<Item> {
    let pick = room.archive.pick(&story.content_id)?.unwrap_or_default();
    Ok(unset(Pick { story, ..pick }).into())
}

fn page(title: &str, content: Content, items: impl IntoIterator<Item = Item>) -> Report {
    Report::Page(Page::new(title, content, items).into())
}

//! Carries out the app's errands. Each runs as a task and reports back as an input, so typing never waits.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::class::Tutor;
use super::messages::{Errand, Input, NO_TAB, Status, TabId};
use super::reading::Porter;
use crate::agent::{Profile, Switches};
use crate::config::Config;
use crate::desk::{Desk, Job, Person, Sitting, conversations};
use crate::news::Wire;
use crate::servers::Mode;
use crate::trace::{self, Log, SpanId};
use crate::types::{Answer, Form};

type Inbox = mpsc::UnboundedSender<Input>;
type Replies = Arc<Mutex<HashMap<(TabId, SpanId), oneshot::Sender<Answer>>>>;

pub struct Backstage {
    sitting: Sitting,
    /// The sitting of the other mode, once it has been opened.
    other: Option<Sitting>,
    desks: HashMap<TabId, Station>,
    comparison: CancellationToken,
    porter: Porter,
    tutor: Tutor,
    replies: Replies,
    inbox: Inbox,
    tasks: TaskTracker,
    closing: CancellationToken,
}

/// A desk, which works through its jobs in a task of its own.
struct Station {
    log: Log,
    jobs: mpsc::UnboundedSender<(String, Job, CancellationToken)>,
    running: CancellationToken,
}

impl Backstage {
    pub fn new(sitting: Sitting, inbox: Inbox) -> Self {
        let (mut states, to_app) = (sitting.room.embedder.state(), inbox.clone());
        tokio::spawn(async move {
            while to_app.send(Input::Embedding(states.borrow_and_update().clone())).is_ok()
                && states.changed().await.is_ok()
            {}
        });
        let (closing, comparison, tasks, replies): (CancellationToken, _, TaskTracker, Replies) = Default::default();
        let person = Arc::new(AtTheApp { tab: NO_TAB, inbox: inbox.clone(), replies: replies.clone() });
        let porter = Porter::new(inbox.clone(), tasks.clone(), closing.clone(), person);
        let tutor = Tutor::new(inbox.clone(), tasks.clone(), closing.clone());
        Self { sitting, other: None, desks: HashMap::new(), comparison, porter, tutor, replies, inbox, tasks, closing }
    }

    pub fn config(&self) -> &Config {
        &self.sitting.room.config
    }

    pub fn take(&mut self, errand: Errand) {
        if let Err(error) = self.begin(errand) {
            let _ = self.inbox.send(Input::Said(format!("{error:#}")));
        }
    }

    fn begin(&mut self, errand: Errand) -> Result<()> {
        let sitting = self.sitting.clone();
        match errand {
            Errand::Run { tab, profile, log, switches, typed, job } => {
                self.run(tab, (profile, log, switches), typed, job)
            }
            Errand::Cancel(tab) => {
                self.porter.cancel(tab);
                self.desks.get(&tab).into_iter().for_each(|station| station.running.cancel());
            }
            Errand::Answer(tab, span, answer) => {
                if let Some(reply) = self.replies.lock().remove(&(tab, span)) {
                    let _ = reply.send(answer);
                }
            }
            Errand::Compare(runs) => self.compare(runs),
            Errand::CancelComparison => self.comparison.cancel(),
            Errand::Model(words) => self.spawn(async move {
                sitting.models.switch(&words, &sitting.room).await.map(|()| Input::Changed(Status::of(&sitting)))
            }),
            Errand::Workshop(wire) => self.enter(Mode::Workshop, wire)?,
            Errand::Today => self.enter(Mode::Daily, None)?,
            Errand::Settle(settled) => {
                self.sitting = *settled;
                self.other = Some(sitting).filter(|left| left.mode == Mode::Workshop).or(self.other.take());
                let _ = self.inbox.send(Input::Settled(Status::of(&self.sitting)));
            }
            Errand::Reading(errand) => self.porter.take(errand, sitting),
            Errand::Class(chore) => self.tutor.take(chore, &sitting),
            Errand::Load(name) => self.spawn(async move { Ok(Input::Loaded(Profile::load(&name)?.into())) }),
            Errand::Resume(number) => {
                self.spawn(async move { tokio::task::spawn_blocking(move || resume(&sitting, number)).await? })
            }
        }
        Ok(())
    }

    /// Cancels every run, and waits until the servers' processes are gone.
    pub async fn close(mut self) {
        self.closing.cancel();
        self.desks.clear();
        self.tasks.close();
        self.tasks.wait().await;
    }

    fn run(&mut self, tab: TabId, (profile, log, switches): (Arc<Profile>, Log, Switches), typed: String, job: Job) {
        if self.desks.get(&tab).is_none_or(|station| !station.log.is(&log)) {
            let person = Arc::new(AtTheApp { tab, inbox: self.inbox.clone(), replies: self.replies.clone() });
            self.sitting.record(&log, &profile.id);
            let desk = Desk::new(self.sitting.clone(), profile, person, log).with_switches(switches);
            self.desks.insert(tab, self.station(tab, desk));
        }
        if let Some(station) = self.desks.get_mut(&tab) {
            station.running = self.closing.child_token();
            let _ = station.jobs.send((typed, job, station.running.clone()));
        }
    }

    fn station(&self, tab: TabId, mut desk: Desk) -> Station {
        let (jobs, mut queue) = mpsc::unbounded_channel::<(String, Job, CancellationToken)>();
        let (log, inbox) = (desk.log.clone(), self.inbox.clone());
        self.watch(&log);
        self.tasks.spawn(async move {
            while let Some((typed, job, cancel)) = queue.recv().await {
                desk.run(&typed, job, &cancel).await;
                let _ = inbox.send(Input::Idle(tab, desk.server_cards().await));
            }
            desk.close().await;
        });
        Station { log, jobs, running: CancellationToken::new() }
    }

    fn compare(&mut self, runs: Vec<(Arc<Profile>, Log)>) {
        self.comparison = self.closing.child_token();
        runs.iter().for_each(|(_, log)| self.watch(log));
        let (sitting, inbox, cancel) = (self.sitting.clone(), self.inbox.clone(), self.comparison.clone());
        self.tasks.spawn(async move {
            let tell = |word: String| drop(inbox.send(Input::Freezing(word)));
            let work = async {
                let progress = |done, total, _: &str| tell(format!("freezing the wire, {done} of {total}"));
                let frozen =
                    cancel.run_until_cancelled(sitting.frozen(None, &progress)).await.context("Cancelled.")??;
                for (profile, log) in runs {
                    tell(format!("running {}", profile.label()));
                    frozen.record(&log, &profile.id);
                    frozen.unattended_brief(profile, None, log, &cancel).await;
                    anyhow::ensure!(!cancel.is_cancelled(), "Cancelled.");
                }
                Ok(())
            };
            let outcome = work.await.map_err(|error: anyhow::Error| format!("{error:#}"));
            let _ = inbox.send(Input::Compared(outcome));
        });
    }

    fn enter(&mut self, mode: Mode, wire: Option<String>) -> Result<()> {
        let kept =
            [Some(&self.sitting), self.other.as_ref()].into_iter().flatten().find(|sitting| sitting.mode == mode);
        let room = &self.sitting.room;
        let next = match (mode, wire, kept) {
            (_, None, Some(kept)) => kept.clone(),
            (Mode::Daily, ..) => self.sitting.today()?,
            (Mode::Workshop, wire, kept) => kept.unwrap_or(&self.sitting).workshop_on(Wire::named(
                wire.as_deref().unwrap_or("sample"),
                &room.config,
                &room.net,
            )?)?,
        };
        let (before, status) = (Status::of(&self.sitting), Status::of(&next));
        anyhow::ensure!(before != status, "That is where you are already.");
        let left = std::mem::replace(&mut self.sitting, next);
        if left.mode != mode {
            self.other = Some(left);
        }
        let _ = self.inbox.send(Input::Changed(status));
        Ok(())
    }

    fn watch(&self, log: &Log) {
        let inbox = self.inbox.clone();
        log.forward(move |_| drop(inbox.send(Input::Logged)));
    }

    fn spawn(&self, work: impl Future<Output = Result<Input>> + Send + 'static) {
        let inbox = self.inbox.clone();
        tokio::spawn(async move { inbox.send(work.await.unwrap_or_else(|error| Input::Said(format!("{error:#}")))) });
    }
}

fn resume(sitting: &Sitting, number: Option<usize>) -> Result<Input> {
    let found = conversations(sitting);
    let Some(number) = number else {
        anyhow::ensure!(!found.is_empty(), "No conversation has been recorded on this wire yet.");
        let lines = found.iter().enumerate().map(|(index, (_, words))| format!("{}. {words}\n", index + 1));
        return Ok(Input::Said(lines.collect::<String>() + "\n`/resume N` goes on with one."));
    };
    let (path, _) =
        found.get(number.wrapping_sub(1)).context("There is no such conversation. `/resume` lists them.")?;
    let log = Log::resume(trace::file::read(path)?);
    let run = trace::Scene::of(&log.events_from(0)).run.unwrap_or_default().0;
    Ok(Input::Resumed(Profile::load(&run.session)?.into(), log))
}

/// The person at the keyboard. The form goes to the app, and its answer comes back outside the log.
struct AtTheApp {
    tab: TabId,
    inbox: Inbox,
    replies: Replies,
}

#[async_trait]
impl Person for AtTheApp {
    async fn answer(&self, form: &Form, span: SpanId) -> Answer {
        let (reply, answer) = oneshot::channel();
        self.replies.lock().insert((self.tab, span), reply);
        let _ = self.inbox.send(Input::Asked(self.tab, span, form.clone()));
        answer.await.unwrap_or(Answer::Cancel)
    }
}

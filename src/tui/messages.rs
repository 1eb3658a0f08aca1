//! What passes between the app's state and the world: inputs come in, and effects go out. All are plain values.

use std::sync::Arc;

use url::Url;

use super::class::{Chore, News};
use super::reading;
use crate::agent::{Profile, Switches};
use crate::desk::{Job, ServerCard, Sitting};
use crate::memory::EmbedState;
use crate::model::{Catalog, Choice};
use crate::servers::Mode;
use crate::trace::{Log, SpanId};
use crate::types::{Answer, Form};

pub type TabId = usize;

/// Asks the forms that belong to no run, and so are in no log.
pub const NO_TAB: TabId = 0;

pub enum Input {
    Terminal(crossterm::event::Event),
    /// A log has new events.
    Logged,
    /// A tab's job has ended, and this is how its servers stand.
    Idle(TabId, Vec<ServerCard>),
    Asked(TabId, SpanId, Form),
    Embedding(EmbedState),
    /// The wire, the mode or the models have changed.
    Changed(Status),
    /// The settings have changed, and this is the daily sitting now.
    Settled(Status),
    /// A session was loaded from a path.
    Loaded(Arc<Profile>),
    /// A recorded conversation, to go on with.
    Resumed(Arc<Profile>, Log),
    /// How far a comparison has got with freezing its wire.
    Freezing(String),
    Compared(Result<(), String>),
    /// Words for the chat.
    Said(String),
    Reading(reading::Report),
    Class(News),
}

pub enum Effect {
    Quit,
    Copy(String),
    Open(Url),
    Mouse(bool),
    Backstage(Errand),
}

pub enum Errand {
    Run {
        tab: TabId,
        profile: Arc<Profile>,
        log: Log,
        switches: Switches,
        typed: String,
        job: Job,
    },
    Cancel(TabId),
    Answer(TabId, SpanId, Answer),
    Compare(Vec<(Arc<Profile>, Log)>),
    CancelComparison,
    Model(String),
    /// The workshop, on this wire or on the one that it last had.
    Workshop(Option<String>),
    Today,
    /// The daily sitting, as `/init` has left it.
    Settle(Box<Sitting>),
    Reading(reading::Errand),
    Class(Chore),
    Load(String),
    /// Lists recorded conversations, or reopens the one with this number.
    Resume(Option<usize>),
}

/// What the title bar says.
#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub mode: Mode,
    pub wire: String,
    pub model: String,
    /// Models that can be named, and whether a key for each is at hand.
    pub choices: Vec<(String, Option<String>, bool)>,
}

impl Status {
    pub fn of(sitting: &Sitting) -> Self {
        let config = &sitting.room.config;
        let choices = Catalog::load(config).map(|catalog| catalog.choices(&config.env)).unwrap_or_default();
        Self {
            mode: sitting.mode,
            wire: sitting.room.wire.name().into(),
            model: sitting.models.label(),
            choices: choices
                .into_iter()
                .map(|Choice { name, key_variable, has_key }| (name, key_variable, has_key))
                .collect(),
        }
    }
}

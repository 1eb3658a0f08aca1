//! What lasts from launch to exit: the wire, the models and the reader. Desks come and go within it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use jiff::ZonedDateTime;

use super::Models;
use crate::config::Config;
use crate::editor::{habits, summarise};
use crate::memory::{Archive, Embedder, Reader};
use crate::model::{Meter, count_text};
use crate::net::Net;
use crate::news::{Newsroom, Wire};
use crate::servers::{Bureau, Gate, Mode};
use crate::trace::Purpose;
use crate::types::{Clock, Edition, Missing, Story, Treatment};

const SAMPLE_INTERESTS: &str = include_str!("../../data/sample/reader/interests.md");
const SAMPLE_HABITS: &str = include_str!("../../data/sample/reader/habits.txt");

#[derive(Clone)]
pub struct Sitting {
    pub room: Newsroom,
    pub mode: Mode,
    pub models: Models,
    /// What its papers must name as missing, whatever the wire does.
    pub missing: Vec<Missing>,
}

impl Sitting {
    /// The reader's own store, on the live wire.
    pub fn daily(config: Config) -> Result<Self> {
        Self::open(Newsroom::daily(config)?, Mode::Daily)
    }

    /// A scratch store and the sample reader, on the wire of this name.
    pub fn workshop(config: Config, wire: &str) -> Result<Self> {
        let net = Net::new(config.settings.http);
        let (wire, embedder) = (Wire::named(wire, &config, &net)?, Embedder::start(&config, &net));
        Self::open(scratch_room(Arc::new(config), net, wire, embedder)?, Mode::Workshop)
    }

    fn open(room: Newsroom, mode: Mode) -> Result<Self> {
        // The vocabulary takes a moment to load, and is first needed before the first fetch.
        std::thread::spawn(|| count_text("warm"));
        Ok(Self { models: Models::builtin(&room)?, room, mode, missing: Vec::new() })
    }

    /// A workshop on `wire` with this sitting's models. One that is already a workshop keeps its reader.
    pub fn workshop_on(&self, wire: Wire) -> Result<Self> {
        let Newsroom { config, net, embedder, .. } = self.room.clone();
        let room = match self.mode {
            Mode::Workshop => Newsroom { clock: wire.clock(), wire, ..self.room.clone() },
            Mode::Daily => scratch_room(config, net, wire, embedder)?,
        };
        Ok(Self { room, mode: Mode::Workshop, ..self.clone() })
    }

    /// This workshop, with the sample reader as they were before any run.
    pub(super) fn pristine(&self) -> Result<Self> {
        let Newsroom { config, net, wire, embedder, clock, .. } = self.room.clone();
        Ok(Self { room: Newsroom { clock, ..scratch_room(config, net, wire, embedder)? }, ..self.clone() })
    }

    /// The reader's own store, with this sitting's models.
    pub fn today(&self) -> Result<Self> {
        let Newsroom { config, net, embedder, .. } = self.room.clone();
        Ok(Self { room: Newsroom::own(config, net, embedder)?, mode: Mode::Daily, ..self.clone() })
    }

    pub fn at(mut self, time: Option<ZonedDateTime>) -> Self {
        self.room.clock = time.map_or(self.room.clock, Clock::Fixed);
        self
    }

    pub fn meter(&self, purpose: Purpose) -> Meter {
        Meter { model: self.models.of(purpose), purpose, cap: self.room.config.settings.spending_cap }
    }

    /// What one desk's servers work on. In the workshop that is a fresh store, so every run starts alike.
    pub async fn bureau(&self, session: &str) -> Result<Bureau> {
        if self.mode == Mode::Daily {
            return Ok(self.bureau_in(self.room.clone(), self.room.config.papers()));
        }
        let room = Newsroom { archive: Archive::scratch(self.room.embedder.clone())?, ..self.room.clone() };
        let bureau = self.bureau_in(room, self.room.config.data_dir.join("workshop").join(session));
        reprint_earlier_editions(&bureau).await?;
        Ok(bureau)
    }

    /// A workshop store in `folder`, which servers in several processes can share. The first to come seeds it.
    pub async fn shared_bureau(&self, folder: &Path) -> Result<Bureau> {
        let (archive, interests) = (Archive::open(folder, self.room.embedder.clone())?, folder.join("interests.md"));
        let room = Newsroom { archive, reader: Reader::open(interests.clone(), folder)?, ..self.room.clone() };
        let _turn = Self { room: room.clone(), ..self.clone() }.take_turn().await?;
        let bureau = self.bureau_in(room, std::path::absolute(folder)?.join("papers"));
        if !interests.exists() {
            reprint_earlier_editions(&bureau).await?;
            seed(&bureau.room.reader)?;
        }
        Ok(bureau)
    }

    fn bureau_in(&self, room: Newsroom, pages: PathBuf) -> Bureau {
        let (writer, troubles) = (self.meter(Purpose::Sampling), Arc::new(self.missing.clone().into()));
        Bureau { room, pages, writer, mode: self.mode, gate: Gate::Validation, asked_for: Arc::default(), troubles }
    }
}

fn seed(reader: &Reader) -> Result<()> {
    reader.write_interests(SAMPLE_INTERESTS)?;
    SAMPLE_HABITS.lines().try_for_each(|habit| reader.add_preference(habits::read(habit)).map(drop))
}

fn scratch_room(config: Arc<Config>, net: Net, wire: Wire, embedder: Embedder) -> Result<Newsroom> {
    let reader = Reader::scratch()?;
    seed(&reader)?;
    Ok(Newsroom {
        archive: Archive::scratch(embedder.clone())?,
        clock: wire.clock(),
        config,
        net,
        wire,
        embedder,
        reader,
    })
}

/// A frozen wire may carry past papers, so that follow-ups and memory can be shown on a first run.
async fn reprint_earlier_editions(bureau: &Bureau) -> Result<()> {
    let archive = &bureau.room.archive;
    for earlier in bureau.room.wire.earlier().await? {
        let date = earlier.printed.to_zoned_datetime(bureau.room.clock.now().time_zone().clone()).date();
        let mut edition = archive.create_draft(Edition {
            title: earlier.title,
            date,
            created: earlier.printed,
            ..Edition::default()
        })?;
        let article = |story: &Story| {
            let writeup = summarise(&story.title, &story.text, Treatment::Brief, &Embedder::off());
            bureau.article(story, writeup, Treatment::Brief)
        };
        edition.set_section("News", archive.store(earlier.stories)?.iter().map(article).collect::<Result<_>>()?);
        archive.publish(&edition)?;
    }
    Ok(())
}

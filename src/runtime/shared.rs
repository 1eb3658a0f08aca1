//! What every session of this process shares, from launch to exit: the wire, the models and the reader's stores.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use copydesk_backend::{Backend, Policy};
use copydesk_context::{Budget, Caller, Log, Spending, count_text};
use copydesk_lesson::RunSpec;
use copydesk_llm::MeteredModel;
use copydesk_memory::{Archive, Embedder, ReaderProfile, ToolSearch};
use copydesk_news::preference_rules;
use copydesk_news::sources::Wire;
use copydesk_news::text::extractive::summarise;
use copydesk_paper::{Edition, FetchFailure, Story, SummaryDepth};
use copydesk_platform::{Clock, Config, HttpClient, Settings, Source};
use jiff::ZonedDateTime;

use super::models::Models;
use super::scratch;
use super::wire_server::Fetched;
use crate::servers::{PublishPolicy, ServerState};

const SAMPLE_INTERESTS: &str = include_str!("../../data/sample/reader/interests.md");
const SAMPLE_HABITS: &str = include_str!("../../data/sample/reader/habits.txt");

type PlayedRun = (Arc<RunSpec>, Log);

/// The shared state that sessions run on, in the workshop or in daily mode.
#[derive(Clone)]
pub struct Runtime {
    pub backend: Backend,
    pub models: Models,
    /// Failures that every paper names, such as a model that can't be reached.
    pub missing: Vec<FetchFailure>,
    /// The reader's `sources` setting, which a workshop replaces and daily mode gets back.
    pub own_sources: Vec<Source>,
    /// Third-party servers that need no approval in this process, from `compare --allow`.
    pub allowed_servers: Vec<String>,
    /// A session's `processes` are started as copies of this program. A caller that is not copydesk switches it off.
    pub starts_children: bool,
    /// Set where one command makes many runs, so that they are held to the cap together.
    pub shared_spending: Option<Spending>,
    /// What the sessions' own programs have read of the wire.
    pub fetched: Arc<parking_lot::Mutex<Fetched>>,
    /// The runs that have been made for a lesson.
    pub lesson_runs: Arc<parking_lot::Mutex<Vec<PlayedRun>>>,
}

impl Runtime {
    /// The reader's own store, on the live wire.
    pub fn daily(config: Config) -> Result<Self> {
        Self::open(config.settings.sources.clone(), Backend::daily(config)?)
    }

    /// A scratch store and the sample reader, on the wire of this name.
    pub fn workshop(config: Config, wire: &str) -> Result<Self> {
        let http = HttpClient::new(config.settings.http);
        let wire = Wire::named(wire, &config, &http)?;
        let embedder = Embedder::start(&config, &http);
        Self::open(config.settings.sources.clone(), scratch_backend(Arc::new(config), http, wire, embedder)?)
    }

    /// A workshop for checking a student's folder: a reader with only these interests, and no embedding model to wait
    /// for. Its files go in `home`, so it knows none of the user's own servers.
    pub fn for_exercise(config: &Config, wire: Wire, interests: &[String], home: &Path) -> Result<Self> {
        let config = Arc::new(Config { config_dir: home.into(), data_dir: home.into(), ..config.clone() });
        let reader = ReaderProfile::scratch()?;
        reader.write_interests(&format!("## Topics\n- {}\n", interests.join("\n- ")))?;
        let backend = scratch_backend(config.clone(), HttpClient::new(config.settings.http), wire, Embedder::off())?;
        Self::open(Vec::new(), Backend { reader, ..backend })
    }

    fn open(own_sources: Vec<Source>, backend: Backend) -> Result<Self> {
        // The tokenizer's vocabulary takes a moment to load, and is first needed before the first fetch.
        std::thread::spawn(|| count_text("warm"));
        Ok(Self {
            models: Models::new(&backend)?,
            backend,
            missing: Vec::new(),
            own_sources,
            allowed_servers: Vec::new(),
            starts_children: true,
            shared_spending: None,
            fetched: Arc::default(),
            lesson_runs: Arc::default(),
        })
    }

    /// A workshop on `wire` with this runtime's models. One that is already a workshop keeps its reader.
    pub fn workshop_on(&self, wire: Wire) -> Result<Self> {
        let Backend { config, http, embedder, .. } = self.backend.clone();
        let backend = match self.backend.policy.uses_own_stores {
            false => Backend { clock: wire.clock(), wire, ..self.backend.clone() },
            true => scratch_backend(config, http, wire, embedder)?,
        };
        Ok(Self { backend, ..self.clone() })
    }

    /// This workshop, with the sample reader as they were before any run. A lesson is written for a paper of the
    /// usual length, so the real reader's `stories` is left out too.
    pub(super) fn reset(&self) -> Result<Self> {
        let Backend { mut config, http, wire, embedder, clock, .. } = self.backend.clone();
        Arc::make_mut(&mut config).settings.stories = None;
        Ok(Self { backend: Backend { clock, ..scratch_backend(config, http, wire, embedder)? }, ..self.clone() })
    }

    /// Undoes every change to the sample reader, in the sessions that are open too, and says whether there was one.
    /// The real reader is never touched.
    pub fn restore_sample_reader(&self) -> Result<bool> {
        let reader = &self.backend.reader;
        if self.backend.policy.uses_own_stores {
            return Ok(false);
        }
        let habits = reader.preferences()?;
        let has_its_habits = habits.iter().map(|habit| habit.content.as_str()).eq(SAMPLE_HABITS.lines());
        if has_its_habits && reader.interests_text()?.trim() == SAMPLE_INTERESTS.trim() {
            return Ok(false);
        }
        if has_its_habits {
            reader.write_interests(SAMPLE_INTERESTS)?;
        } else {
            habits.iter().try_for_each(|habit| reader.remove_preference(habit.id).map(drop))?;
            seed(reader)?;
        }
        Ok(true)
    }

    /// The reader's own store, with this runtime's models.
    pub fn today(&self) -> Result<Self> {
        let Backend { mut config, http, embedder, .. } = self.backend.clone();
        Arc::make_mut(&mut config).settings.sources.clone_from(&self.own_sources);
        Ok(Self { backend: Backend::daily_with(config, http, embedder)?, ..self.clone() })
    }

    /// The same runtime, for the runs of one command: they share the spending cap.
    pub fn with_one_cap(self) -> Self {
        Self { shared_spending: Some(Spending::default()), lesson_runs: Arc::default(), ..self }
    }

    pub fn at(mut self, time: Option<ZonedDateTime>) -> Self {
        self.backend.clock = time.map_or(self.backend.clock, Clock::Fixed);
        self
    }

    pub fn metered_model(&self, caller: Caller) -> MeteredModel {
        MeteredModel { model: self.models.of(caller), caller, cap: self.cap() }
    }

    pub fn cap(&self) -> Budget {
        let settings = &self.backend.config.settings;
        Budget { dollars: settings.spending_cap, tokens: settings.token_cap }
    }

    pub fn tool_search(&self) -> ToolSearch {
        let vectors_file = Some(self.backend.config.data_dir.join("tool-vectors.db"));
        ToolSearch { embedder: self.backend.embedder.clone(), vectors_file }
    }

    /// What one session's servers work on. In the workshop that is a fresh store, so every run starts alike.
    pub async fn server_state(&self, session: &str) -> Result<ServerState> {
        if self.backend.policy.uses_own_stores {
            return Ok(self.server_state_in(self.backend.clone(), self.backend.config.papers()));
        }
        let backend = Backend { archive: Archive::scratch(self.backend.embedder.clone())?, ..self.backend.clone() };
        let server_state = self.server_state_in(backend, self.backend.config.data_dir.join("workshop").join(session));
        reprint_earlier_editions(&server_state).await?;
        Ok(server_state)
    }

    /// A workshop store in `folder`, which servers in several processes can share. The first to come seeds it.
    pub async fn shared_server_state(&self, folder: &Path) -> Result<ServerState> {
        let archive = Archive::open(folder, self.backend.embedder.clone())?;
        let interests = folder.join("interests.md");
        let backend =
            Backend { archive, reader: ReaderProfile::open(interests.clone(), folder)?, ..self.backend.clone() };
        let _lock = Self { backend: backend.clone(), ..self.clone() }.lock().await?;
        let server_state = self.server_state_in(backend, std::path::absolute(folder)?.join("papers"));
        if !interests.exists() {
            reprint_earlier_editions(&server_state).await?;
            seed(&server_state.backend.reader)?;
        }
        Ok(server_state)
    }

    fn server_state_in(&self, backend: Backend, pages: PathBuf) -> ServerState {
        let runtime = self.clone();
        ServerState {
            backend,
            pages,
            writer: Arc::new(move || runtime.metered_model(Caller::Sampling)),
            filters_injections: Arc::new(true.into()),
            publish_policy: PublishPolicy::Validation,
            asked_for: Arc::default(),
            least_typed: Arc::default(),
            warnings: Arc::new(self.missing.clone().into()),
        }
    }
}

fn seed(reader: &ReaderProfile) -> Result<()> {
    reader.write_interests(SAMPLE_INTERESTS)?;
    SAMPLE_HABITS.lines().try_for_each(|habit| reader.add_preference(preference_rules::read(habit)?).map(drop))
}

fn scratch_backend(mut config: Arc<Config>, http: HttpClient, wire: Wire, embedder: Embedder) -> Result<Backend> {
    // The sample reader has the default sources, whichever the real reader has chosen.
    Arc::make_mut(&mut config).settings.sources = Settings::default().sources;
    scratch::create();
    let reader = ReaderProfile::scratch()?;
    seed(&reader)?;
    Ok(Backend {
        archive: Archive::scratch(embedder.clone())?,
        clock: wire.clock(),
        config,
        http,
        wire,
        embedder,
        reader,
        policy: Policy::WORKSHOP,
        judge: Default::default(),
    })
}

/// A frozen wire may carry past papers, so that follow-ups and memory can be shown on a first run.
async fn reprint_earlier_editions(server_state: &ServerState) -> Result<()> {
    let archive = &server_state.backend.archive;
    for earlier in server_state.backend.wire.earlier().await? {
        let date = earlier.printed.to_zoned_datetime(server_state.backend.clock.now().time_zone().clone()).date();
        let mut edition = archive.create_draft(Edition {
            title: earlier.title,
            date,
            created: earlier.printed,
            ..Edition::default()
        })?;
        let article = |story: &Story| {
            let story_summary = summarise(&story.title, &story.text, SummaryDepth::Brief, &Embedder::off());
            server_state.article(story, story_summary, SummaryDepth::Brief)
        };
        edition.set_section("News", archive.store(earlier.stories)?.iter().map(article).collect::<Result<_>>()?);
        archive.publish(&edition)?;
    }
    Ok(())
}

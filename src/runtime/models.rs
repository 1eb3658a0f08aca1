//! Model selection: the agent, sampling and sub-agents can each use a different model.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use copydesk_backend::Backend;
use copydesk_context::{Caller, Message, Request};
use copydesk_llm::{Catalog, Model, ModelInfo, ScriptedModel, WindowedModel};
use copydesk_local::ModelFile;
use copydesk_platform::Config;
use copydesk_rule_model::RuleBasedModel;
use parking_lot::RwLock;

pub const CALLERS: [Caller; 3] = [Caller::Agent, Caller::Sampling, Caller::SubAgent];
pub use copydesk_context::YOU;

type SharedModel = Arc<dyn Model>;

/// Shared, so that `/model` takes effect in conversations that are already open.
#[derive(Clone)]
pub struct Models {
    /// The model that needs no key and no network. It is the default, and stands in for one that fails.
    fallback: Arc<dyn Model>,
    /// In the order of `CALLERS`.
    chosen: Arc<RwLock<[Arc<dyn Model>; 3]>>,
    /// One session's own models, which go before those. They are shared only with that session's servers.
    own: Arc<RwLock<[Option<SharedModel>; 3]>>,
    /// The user has chosen `you`, so a person gives the main agent's replies until they hand back.
    is_person: Arc<AtomicBool>,
    /// The context window that `--window` gives every model.
    pub window: Option<u32>,
    /// Hears how the local model's download is going.
    tell: Arc<dyn Fn(String) + Send + Sync>,
}

impl Models {
    pub fn new(backend: &Backend) -> Result<Self> {
        let info = Catalog::load(&backend.config)?.builtin_info();
        Ok(Self::all(Arc::new(RuleBasedModel::new(info, backend.embedder.clone()))))
    }

    fn all(fallback: Arc<dyn Model>) -> Self {
        let tell = Arc::new(|line| drop(writeln!(std::io::stderr(), "{line}")));
        let (chosen, (own, is_person)) = (Arc::new(RwLock::new(CALLERS.map(|_| fallback.clone()))), Default::default());
        Self { chosen, own, is_person, fallback, window: None, tell }
    }

    /// The same models, for a session that may put its own in their place.
    pub fn for_session(&self) -> Self {
        Self { own: Arc::default(), ..self.clone() }
    }

    /// Puts a model of this session's own in a caller's place, or takes it away. Returns the one that was there.
    pub fn set_own(&self, caller: Caller, model: Option<Arc<dyn Model>>) -> Option<Arc<dyn Model>> {
        std::mem::replace(&mut self.own.write()[caller as usize], model)
    }

    pub fn is_person(&self) -> bool {
        self.is_person.load(Ordering::Relaxed) && self.own.read()[Caller::Agent as usize].is_none()
    }

    pub fn without_person(&self) -> Self {
        Self { is_person: Arc::default(), ..self.clone() }
    }

    /// A model that gives this one reply. It is counted and priced as the built-in editor is.
    pub fn person_replying(&self, reply: Message) -> Arc<dyn Model> {
        let info = ModelInfo { name: YOU.into(), label: None, ..self.fallback().clone() };
        self.windowed(Arc::new(ScriptedModel { info, script: move |_: &Request| Some(reply.clone()) }))
    }

    /// The same models, which report a download here instead of on stderr.
    pub fn telling(&self, tell: impl Fn(String) + Send + Sync + 'static) -> Self {
        Self { tell: Arc::new(tell), ..self.clone() }
    }

    pub fn fallback(&self) -> &ModelInfo {
        self.fallback.info()
    }

    /// The model of this name, if it needs no provider.
    pub fn keyless(&self, name: &str) -> Option<&Arc<dyn Model>> {
        Some(&self.fallback).filter(|model| model.info().name.eq_ignore_ascii_case(name))
    }

    /// The same models, each with a context window of at most this many tokens.
    pub fn with_window(&self, window: Option<u32>) -> Self {
        Self { window, ..self.clone() }
    }

    /// A set of its own, with the fallback doing everything.
    pub fn without_providers(&self) -> Self {
        Self::all(self.fallback.clone())
    }

    /// Connects what the settings name. An API key is never used just because it is in the environment.
    pub async fn configure(&self, backend: &Backend) -> Result<()> {
        let settings = &backend.config.settings;
        self.choose(&CALLERS, &settings.model, backend).await?;
        for (caller, name) in [(Caller::Sampling, &settings.sampling_model), (Caller::SubAgent, &settings.review_model)]
        {
            if let Some(name) = name {
                self.choose(&[caller], name, backend).await?;
            }
        }
        Ok(())
    }

    /// Connects only the model that judges borderline cases, for work that needs no other.
    pub async fn configure_judge(&self, backend: &Backend) -> Result<()> {
        let name = backend.config.settings.sampling_model.as_ref().unwrap_or(&backend.config.settings.model);
        match Self::local_file(name, &backend.config) {
            Some(_) => self.choose(&[Caller::Sampling], name, backend).await,
            None => Ok(()),
        }
    }

    /// What `/model` does: `NAME` for everything, or `agent`, `writer` or `reviewer` and then a name.
    pub async fn switch(&self, words: &str, backend: &Backend) -> Result<()> {
        // A path may hold spaces.
        match words.split_once(' ').filter(|(first, _)| !first.contains('/')) {
            None => self.choose(&CALLERS, words, backend).await,
            Some((role, name)) => {
                let caller =
                    ["agent", "writer", "reviewer"].iter().position(|known| *known == role).map(|at| CALLERS[at]);
                self.choose(
                    &[caller.context("say `/model NAME`, or `/model agent|writer|reviewer NAME`")?],
                    name.trim(),
                    backend,
                )
                .await
            }
        }
    }

    async fn choose(&self, callers: &[Caller], name: &str, backend: &Backend) -> Result<()> {
        let is_person = name.eq_ignore_ascii_case(YOU) && callers.contains(&Caller::Agent);
        if !is_person {
            let model = self.connect(name, backend).await?;
            callers.iter().for_each(|caller| self.set(*caller, model.clone()));
        }
        if callers.contains(&Caller::Agent) {
            self.is_person.store(is_person, Ordering::Relaxed);
        }
        Ok(())
    }

    /// The model of this name. The local one is downloaded if it is not here.
    pub async fn connect(&self, name: &str, Backend { config, http, .. }: &Backend) -> Result<Arc<dyn Model>> {
        ensure!(!name.eq_ignore_ascii_case(YOU), "`you` can only be the main agent, in the app or in `chat`");
        match (self.keyless(name), Self::local_file(name, config)) {
            (Some(model), _) => Ok(model.clone()),
            (_, Some(file)) => Ok(Arc::new(file.open(config, http, self.tell.clone()).await?)),
            _ => copydesk_llm::connect(name, config, http).await,
        }
    }

    /// Loads a local model, downloading it if need be, and says how it runs on this machine.
    pub async fn try_local(&self, file: ModelFile, Backend { config, http, .. }: &Backend) -> Result<String> {
        let model = file.clone().open(config, http, self.tell.clone()).await?;
        let (memory, speed) = (file.check_machine(config)?, model.speed().await?);
        let name = &model.info().name;
        Ok(format!("{name} reads {:.0} tokens a second and writes {:.1}; it {memory}", speed.reading, speed.writing))
    }

    /// What `local` or `local/PATH` names, unless the user has a provider of their own that is called so.
    pub fn local_file(name: &str, config: &Config) -> Option<ModelFile> {
        ModelFile::named(name, config)
            .filter(|_| !Catalog::load(config).is_ok_and(|catalog| catalog.has_provider(name)))
    }

    pub fn set(&self, caller: Caller, model: Arc<dyn Model>) {
        self.chosen.write()[caller as usize] = model;
    }

    pub fn of(&self, caller: Caller) -> Arc<dyn Model> {
        let own = self.own.read()[caller as usize].clone();
        self.windowed(own.unwrap_or_else(|| self.chosen.read()[caller as usize].clone()))
    }

    fn windowed(&self, model: Arc<dyn Model>) -> Arc<dyn Model> {
        match self.window {
            Some(window) => Arc::new(WindowedModel::new(model, window)),
            None => model,
        }
    }

    pub fn label(&self) -> String {
        let [agent, writer, reviewer] = CALLERS.map(|caller| self.of(caller).info().shown().to_owned());
        let others = [(writer, "writes"), (reviewer, "reviews")].into_iter().filter(|(other, _)| *other != agent);
        let first = if self.is_person() { format!("{YOU}, then {agent}") } else { agent.clone() };
        others.fold(first, |label, (other, work)| format!("{label}; {other} {work}"))
    }
}

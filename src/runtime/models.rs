//! Model selection: the agent, sampling and sub-agents can each use a different model.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use copydesk_backend::Backend;
use copydesk_context::Caller;
use copydesk_llm::{Catalog, Model, ModelInfo, WindowedModel};
use copydesk_local::ModelFile;
use copydesk_platform::Config;
use copydesk_rule_model::RuleBasedModel;
use parking_lot::RwLock;

const CALLERS: [Caller; 3] = [Caller::Agent, Caller::Sampling, Caller::SubAgent];

/// Shared, so that `/model` takes effect in conversations that are already open.
#[derive(Clone)]
pub struct Models {
    /// The model that needs no key and no network. It is the default, and stands in for one that fails.
    fallback: Arc<dyn Model>,
    /// In the order of `CALLERS`.
    chosen: Arc<RwLock<[Arc<dyn Model>; 3]>>,
    /// The context window that `--window` gives every model.
    window: Option<u32>,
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
        Self { chosen: Arc::new(RwLock::new(CALLERS.map(|_| fallback.clone()))), fallback, window: None, tell }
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
        let model = self.connect(name, backend).await?;
        callers.iter().for_each(|caller| self.set(*caller, model.clone()));
        Ok(())
    }

    /// The model of this name. The local one is downloaded if it is not here.
    pub async fn connect(&self, name: &str, Backend { config, http, .. }: &Backend) -> Result<Arc<dyn Model>> {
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
        let model = self.chosen.read()[caller as usize].clone();
        match self.window {
            Some(window) => Arc::new(WindowedModel::new(model, window)),
            None => model,
        }
    }

    pub fn label(&self) -> String {
        let [agent, writer, reviewer] = CALLERS.map(|caller| self.of(caller).info().shown().to_owned());
        let others = [(writer, "writes"), (reviewer, "reviews")].into_iter().filter(|(other, _)| *other != agent);
        others.fold(agent.clone(), |label, (other, work)| format!("{label}; {other} {work}"))
    }
}

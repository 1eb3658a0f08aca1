//! Model selection: the agent, sampling and sub-agents can each use a different model.

use std::sync::Arc;

use anyhow::{Context, Result};
use copydesk_backend::Backend;
use copydesk_context::Caller;
use copydesk_llm::{Catalog, Model, ModelInfo, WindowedModel};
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
}

impl Models {
    pub fn new(backend: &Backend) -> Result<Self> {
        let info = Catalog::load(&backend.config)?.builtin_info();
        Ok(Self::all(Arc::new(RuleBasedModel::new(info, backend.embedder.clone()))))
    }

    fn all(fallback: Arc<dyn Model>) -> Self {
        Self { chosen: Arc::new(RwLock::new(CALLERS.map(|_| fallback.clone()))), fallback, window: None }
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
        match words.split_once(' ') {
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
        let model = match self.keyless(name) {
            Some(model) => model.clone(),
            None => copydesk_llm::connect(name, &backend.config, &backend.http).await?,
        };
        callers.iter().for_each(|caller| self.set(*caller, model.clone()));
        Ok(())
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

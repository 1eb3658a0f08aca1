//! Which model does which work: the agent, sampling, and the reviewer can each have their own.

use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::RwLock;

use crate::editor::{BuiltIn, LABEL};
use crate::model::{self, Catalog, Model};
use crate::news::Newsroom;
use crate::trace::Purpose;

const PURPOSES: [Purpose; 3] = [Purpose::Agent, Purpose::Sampling, Purpose::Review];

/// Shared, so that `/model` takes effect in conversations that are already open.
#[derive(Clone)]
pub struct Models {
    builtin: Arc<dyn Model>,
    /// In the order of `PURPOSES`.
    chosen: Arc<RwLock<[Arc<dyn Model>; 3]>>,
}

impl Models {
    pub fn builtin(room: &Newsroom) -> Result<Self> {
        let info = Catalog::load(&room.config)?.builtin_info();
        Ok(Self::all(Arc::new(BuiltIn { info, embedder: room.embedder.clone() })))
    }

    fn all(builtin: Arc<dyn Model>) -> Self {
        Self { chosen: Arc::new(RwLock::new(PURPOSES.map(|_| builtin.clone()))), builtin }
    }

    /// A set of its own, with the built-in editor doing everything.
    pub fn without_providers(&self) -> Self {
        Self::all(self.builtin.clone())
    }

    /// Connects what the settings name. A key that merely lies in the environment is never spent.
    pub async fn configure(&self, room: &Newsroom) -> Result<()> {
        let settings = &room.config.settings;
        self.choose(&PURPOSES, &settings.model, room).await?;
        for (purpose, name) in
            [(Purpose::Sampling, &settings.sampling_model), (Purpose::Review, &settings.review_model)]
        {
            if let Some(name) = name {
                self.choose(&[purpose], name, room).await?;
            }
        }
        Ok(())
    }

    /// What `/model` does: `NAME` for everything, or `agent`, `writer` or `reviewer` and then a name.
    pub async fn switch(&self, words: &str, room: &Newsroom) -> Result<()> {
        match words.split_once(' ') {
            None => self.choose(&PURPOSES, words, room).await,
            Some((role, name)) => {
                let purpose =
                    ["agent", "writer", "reviewer"].iter().position(|known| *known == role).map(|at| PURPOSES[at]);
                self.choose(
                    &[purpose.context("say `/model NAME`, or `/model agent|writer|reviewer NAME`")?],
                    name.trim(),
                    room,
                )
                .await
            }
        }
    }

    async fn choose(&self, purposes: &[Purpose], name: &str, room: &Newsroom) -> Result<()> {
        let model = match name.eq_ignore_ascii_case("builtin") {
            true => self.builtin.clone(),
            false => model::connect(name, &room.config, &room.net).await?,
        };
        purposes.iter().for_each(|purpose| self.set(*purpose, model.clone()));
        Ok(())
    }

    pub fn set(&self, purpose: Purpose, model: Arc<dyn Model>) {
        self.chosen.write()[purpose as usize] = model;
    }

    pub fn of(&self, purpose: Purpose) -> Arc<dyn Model> {
        self.chosen.read()[purpose as usize].clone()
    }

    pub fn label(&self) -> String {
        let name = |purpose| match self.of(purpose).info().name.as_str() {
            "builtin" => LABEL.to_owned(),
            name => name.to_owned(),
        };
        let [agent, writer, reviewer] = PURPOSES.map(name);
        let others = [(writer, "writes"), (reviewer, "reviews")].into_iter().filter(|(other, _)| *other != agent);
        others.fold(agent.clone(), |label, (other, work)| format!("{label}; {other} {work}"))
    }
}

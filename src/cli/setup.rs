//! The flags that say where a command works, and the runtime that they add up to.

use std::sync::Arc;

use anyhow::{Context, Result};
use copydesk_backend::Policy;
use copydesk_paper::MAX_STORIES;
use copydesk_platform::Config;
use copydesk_session::{RunSetup, SessionConfig};
use jiff::ZonedDateTime;
use jiff::civil::{DateTime, Time};

use super::progress;
use crate::runtime::Runtime;
use crate::shipped::SHIPPED;

#[derive(Default, PartialEq, clap::Args)]
pub struct Setup {
    /// Where stories come from: live, sample, or a folder from `wire save`
    #[arg(long)]
    pub wire: Option<String>,
    /// The most stories that a paper holds
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=MAX_STORIES as i64))]
    stories: Option<u16>,
    /// The time that it is, such as 19:30 or 2026-03-14T09:00
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Give the model a context window of this many tokens; a larger request fails
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    window: Option<u32>,
}

impl Setup {
    pub fn on(wire: Option<String>) -> Self {
        Self { wire, ..Self::default() }
    }

    /// The flags that a recorded run was made with.
    pub fn of(RunSetup { wire, stories, at, window, .. }: &RunSetup) -> Self {
        Self { wire: Some(wire.clone()), stories: *stories, at: at.clone(), window: *window }
    }

    /// A frozen wire is always a workshop. On the live wire, `policy` decides.
    pub fn open(&self, mut config: Config, policy: Policy) -> Result<Runtime> {
        config.settings.stories = self.stories.map(usize::from).or(config.settings.stories);
        let runtime = match self.wire.as_deref() {
            None | Some("live") if policy.uses_own_stores => Runtime::daily(config)?,
            wire => Runtime::workshop(config, wire.unwrap_or("sample"))?,
        };
        let at = self.at.as_deref().map(|at| moment(at, &runtime.backend.clock.now())).transpose()?;
        Ok(Runtime { models: runtime.models.with_window(self.window), ..runtime }.at(at))
    }

    /// The same, with the configured models connected and the embedding model's download waited for.
    pub async fn ready(&self, config: Config, policy: Policy) -> Result<Runtime> {
        let runtime = self.open(config, policy)?;
        runtime.models.configure(&runtime.backend).await?;
        progress::embedding_model(&runtime.backend.embedder).await;
        Ok(runtime)
    }
}

/// The session of this name or else the configured one.
pub fn session(name: Option<&str>, config: &Config) -> Result<Arc<SessionConfig>> {
    SessionConfig::load(name.unwrap_or(&config.settings.session), SHIPPED).map(Arc::new)
}

/// What is left out of `text`, the day or the zone, is taken from the wire's clock.
fn moment(text: &str, now: &ZonedDateTime) -> Result<ZonedDateTime> {
    let zone = now.time_zone().clone();
    let on_the_day = || format!("{text:0>5}").parse::<Time>().map(|time| now.date().to_datetime(time));
    let local = || text.parse::<DateTime>().or_else(|_| on_the_day())?.to_zoned_datetime(zone.clone());
    let instant = |_| text.parse::<jiff::Timestamp>().map(|instant| instant.to_zoned_datetime(zone.clone()));
    let moment = text.parse().or_else(instant).or_else(|_| local()).ok();
    moment.with_context(|| format!("--at {text} is not a time; write it as 19:30 or 2026-03-14T09:00"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_borrows_what_it_leaves_out_from_the_wires_clock() {
        let now = "2026-03-10T08:00[UTC]".parse().unwrap();
        let read = |text| moment(text, &now).map(|at| at.strftime("%F %R").to_string()).ok();
        let cases = [
            ("7:30", "2026-03-10 07:30"),
            ("2026-03-14 09:00", "2026-03-14 09:00"),
            ("2026-03-14T09:00Z", "2026-03-14 09:00"),
        ];
        cases.into_iter().for_each(|(text, wanted)| assert_eq!(read(text).as_deref(), Some(wanted)));
        assert_eq!(read("teatime"), None);
    }
}

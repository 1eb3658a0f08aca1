//! Builds the state that the app opens with.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use copydesk_backend::Policy;
use copydesk_context::{Log, TraceState};
use copydesk_memory::EmbedState;
use copydesk_platform::{Config, ThemeName};
use copydesk_session::SessionConfig;

use crate::state::{
    App, Background, Pane, PlayMode, Player, Privacy, Prompt, ReaderState, ReaderTask, Screen, Status, Tab, Theme,
};

impl App {
    /// The app with its three tabs, open on the session `first`.
    pub fn new(status: Status, config: &Config, first: &Arc<SessionConfig>) -> Result<Self> {
        let mut app = Self::bare(status, config);
        app.tabs = app.fresh_tabs()?;
        app.show_session(first.clone());
        if app.status.policy.opens_on_paper {
            app.queue_reader(ReaderTask::Connect);
            if app.has_paper() {
                app.open_paper();
            }
        }
        let daily = Some(first.clone()).filter(|_| app.is_reading());
        app.reader.session =
            daily.or_else(|| SessionConfig::load(&config.settings.session, config.shipped).ok().map(Arc::new));
        Ok(app)
    }

    /// The app paused at the first step of a recording.
    pub fn replaying(log: Log, config: &Config) -> Result<Self> {
        let whole = TraceState::of(&log.events_from(0));
        let run = whole.run.unwrap_or_default().0;
        let status = Status {
            policy: Policy { name: "replay", ..Policy::WORKSHOP },
            wire: run.wire.clone(),
            model: run.model.clone(),
            fallback: Default::default(),
            choices: Vec::new(),
        };
        let mut app = Self { replaying: true, typing: false, focus: Pane::Trace, ..Self::bare(status, config) };
        app.recording_has_paper = whole.artifact.is_some();
        let title = run.title.strip_prefix(&format!("{} ", run.session)).unwrap_or(&run.title);
        let mut tab = app.tab_for(SessionConfig::bare(&run.session, title).into());
        tab.player = Player::new(log, PlayMode::Paused);
        tab.player.step();
        app.tabs.push(tab);
        Ok(app)
    }

    fn bare(status: Status, config: &Config) -> Self {
        Self {
            status,
            shipped: config.shipped,
            embedding: EmbedState::Ready,
            theme: Theme::named(theme_name(config), Background::Unknown),
            background: Background::Unknown,
            pace: Duration::from_secs(config.settings.pace_seconds.into()),
            replaying: false,
            recording_has_paper: false,
            tabs: Vec::new(),
            current: 0,
            other_mode_tabs: Vec::new(),
            comparison: None,
            reader: ReaderState::default(),
            suspended_lesson: None,
            privacy: Privacy::default(),
            screen: Screen::Panes,
            focus: Pane::Chat,
            zoomed: false,
            typing: true,
            prompt: Prompt::default(),
            forms: Vec::new(),
            toast: None,
            mouse: true,
            areas: Vec::new(),
            map_cells: Vec::new(),
            effects: Vec::new(),
            last_tab: 0,
        }
    }

    pub fn set_background(&mut self, background: Background, config: &Config) {
        (self.background, self.theme) = (background, Theme::named(theme_name(config), background));
    }

    pub(super) fn fresh_tabs(&mut self) -> Result<Vec<Tab>> {
        ["1", "2", "3"].iter().map(|name| Ok(self.tab_for(SessionConfig::load(name, self.shipped)?.into()))).collect()
    }

    pub(super) fn tab_for(&mut self, session_config: Arc<SessionConfig>) -> Tab {
        self.last_tab += 1;
        let (player, servers, disabled_tools, view, turn, fork_of) = Default::default();
        Tab { id: self.last_tab, session_config, player, busy: false, servers, disabled_tools, view, turn, fork_of }
    }
}

fn theme_name(config: &Config) -> ThemeName {
    if config.env.get("NO_COLOR").is_some() { ThemeName::Plain } else { config.settings.theme }
}

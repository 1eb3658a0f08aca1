//! Sets up the replay for a step: which runs it holds, the event that they stop at, and the pane that is shown.

use std::time::{Duration, Instant};

use copydesk_context::Log;
use copydesk_lesson::StepDisplay;
use copydesk_session::SessionConfig;

use crate::state::{
    App, Comparison, Inspector, LessonScreen, LessonState, PANES, Pane, PlayMode, Playback, Player, Screen, Scroll,
    StepState, Tab,
};

/// The events between two steps of one run are played in this share of the time that a whole run is given.
const SHARE_OF_PACE: f32 = 0.06;
const FRAME: Duration = Duration::from_millis(40);

impl LessonState {
    /// Resets the replay to what the step shows, wherever the student had gone.
    pub(super) fn reset_replay(&mut self) {
        self.exploring = false;
        self.playback = None;
        let (names, show): (Vec<_>, _) = match &self.step_state {
            StepState::Ready(page) => (page.runs.clone(), page.show.clone()),
            // Until the step is ready, the run that it waits for is shown live.
            StepState::Waiting | StepState::Failed(_) => {
                let mut needs = self.lesson.needs(self.step, self.model_kind()).into_iter();
                let awaited = needs.clone().find(|name| self.pending.contains_key(*name)).or(needs.next());
                (awaited.map(String::from).into_iter().collect(), StepDisplay::Pane(1))
            }
        };
        let mut tabs: Vec<_> = names.iter().map(|name| self.tab_for(name)).collect();
        if tabs.is_empty() {
            tabs.push(self.replay.tab_for(SessionConfig::bare("", "").into()));
        }
        let runs = tabs.iter().map(|tab| (tab.session_config.clone(), finished(&tab.player.log))).collect();
        let (moment, section) = self.page().map_or((None, None), |page| (page.moment, page.section));

        let replay = &mut self.replay;
        replay.comparison = Some(Comparison { runs, is_fork: show == StepDisplay::Fork, ..Comparison::default() });
        replay.current = tabs.len() - 1;
        replay.tabs = tabs;
        if let Some(moment) = moment {
            let player = &mut replay.tab_mut().player;
            player.mode = PlayMode::Paused;
            player.seek(moment.cursor);
        }
        replay.zoomed = show != StepDisplay::Panes;
        replay.typing = false;
        replay.focus = if let StepDisplay::Pane(pane) = show { PANES[pane] } else { Pane::Trace };
        replay.screen = match (show, moment) {
            (StepDisplay::Comparison(page), _) => Screen::Comparison { page, scroll: Scroll::default() },
            (StepDisplay::Fork, _) => Screen::Comparison { page: 0, scroll: Scroll::default() },
            (StepDisplay::Inspector(_), Some(moment)) => {
                Screen::Inspector(opened_at(replay, moment.node, section).into())
            }
            _ => Screen::Panes,
        };
    }

    fn tab_for(&mut self, name: &str) -> Tab {
        let log = self.finished.get(name).map(|run| &run.log).or(self.pending.get(name).map(|(log, _)| log));
        let player = log.map(finished).unwrap_or_default();
        Tab { player, ..self.replay.tab_for(self.lesson.runs[name].session_config.clone()) }
    }

    /// The run that the step is anchored in, and how many of its events have happened.
    pub(super) fn anchor(&self) -> Option<(String, usize)> {
        let page = self.page()?;
        Some((page.runs.last()?.clone(), page.moment?.cursor))
    }

    /// A pane that goes on with the run of the step before shows what happens in between.
    pub(super) fn play_from(&mut self, before: Option<(String, usize)>) {
        let is_pane = self.page().is_some_and(|page| matches!(page.show, StepDisplay::Pane(_) | StepDisplay::Panes));
        if let (Some((old, from)), Some((run, to))) = (before, self.anchor())
            && is_pane
            && old == run
            && from < to
        {
            self.playback = Some(Playback { events: from..to, began: None });
        }
    }

    pub(super) fn end_playback(&mut self) {
        self.playback.take().into_iter().for_each(|playback| self.replay.tab_mut().player.seek(playback.events.end));
    }

    fn tick(&mut self, now: Instant, pace: Duration) -> Option<Instant> {
        if let Some(Playback { events, began }) = &mut self.playback {
            let share = (now - *began.get_or_insert(now)).div_duration_f32(pace.mul_f32(SHARE_OF_PACE));
            if share < 1.0 {
                self.replay.tab_mut().player.seek(events.start + (events.len() as f32 * share) as usize);
            } else {
                self.end_playback();
            }
        }
        self.replay.tick(now);
        self.playback.as_ref().map(|_| now + FRAME)
    }
}

impl App {
    pub(in crate::update) fn tick_lesson(&mut self, now: Instant) -> Option<Instant> {
        let Screen::Lesson(LessonScreen::Step(state)) = &mut self.screen else { return None };
        state.replay.theme = self.theme;
        state.replay.privacy.redactor.clone_from(&self.privacy.in_lessons);
        state.tick(now, self.pace)
    }
}

fn finished(log: &Log) -> Player {
    let mut player = Player::new(log.clone(), PlayMode::Live);
    player.skip_to_end();
    player
}

fn opened_at(replay: &App, node: usize, section: Option<usize>) -> Inspector {
    let mut inspector = Inspector::of(replay.trace(), node);
    if let Some(section) = section {
        // Every section before it is folded, and so takes one row.
        inspector.unfolded = [section].into();
        inspector.cursor = section;
        inspector.scroll.put_at_top(section);
    }
    inspector
}

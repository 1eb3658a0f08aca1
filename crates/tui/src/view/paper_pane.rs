//! The paper pane: the draft as the tools last left it, so it grows as the agent works.

use copydesk_context::Artifact;
use copydesk_paper::DraftSnapshot;
use copydesk_platform::text::count;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::border::Border;
use super::paper::{RenderedPaper, lay_out};
use super::text::wrapped;
use crate::state::{App, StoryMarks};

pub fn draw(frame: &mut Frame, area: Rect, border: Border, app: &mut App) {
    let width = border.inner(area).width;
    let theme = app.theme;
    let tab = app.tab_mut();
    let Some(artifact) = tab.player.trace.artifact.clone() else {
        let hint = wrapped("The paper will grow here as the agent works.", theme.faint, width.into());
        return border.draw(frame, area, ("Paper", ""), "", hint);
    };
    let (rows, selected) = (&mut tab.view.paper_rows, tab.view.story.clone());
    let is_current = |(old, w, t, story): &(Artifact, _, _, _)| {
        old.is_same(&artifact) && (*w, *t, story) == (width, theme, &selected)
    };
    if !rows.made_from.as_ref().is_some_and(is_current)
        && let Some(snapshot) = artifact.read::<DraftSnapshot>()
    {
        let marks = StoryMarks { selected: selected.clone(), ..StoryMarks::default() };
        RenderedPaper { lines: rows.lines, stories: rows.stories } = lay_out(&snapshot.edition, width, &theme, &marks);
        let chosen = rows.stories.iter().find(|(id, _)| Some(id) == selected.as_ref());
        chosen.into_iter().for_each(|(_, rows)| tab.view.paper.put_at_top(rows.start));
        rows.made_from = Some((artifact, width, theme, selected));
        let stories = count(snapshot.edition.articles().count(), "story", "stories");
        rows.remark = format!("{} · {stories}", if snapshot.published { "published" } else { "draft" });
    }
    border.scrolled(frame, area, ("Paper", &rows.remark), &mut tab.view.paper, &rows.lines);
}

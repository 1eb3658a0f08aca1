//! The paper pane: the draft as the tools last left it, so it grows as the agent works.

use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::Rect;

use super::Border;
use super::paper::{Marks, lay_out};
use super::text::{Lines, wrapped};
use crate::trace::Galley;
use crate::tui::app::App;
use crate::tui::theme::Theme;
use crate::types::text::count;

/// The paper as last laid out, and what it was laid out from.
#[derive(Default)]
pub struct PaperRows {
    made_from: Option<(Arc<Galley>, u16, Theme)>,
    lines: Lines,
}

pub fn draw(frame: &mut Frame, area: Rect, border: Border, app: &mut App) {
    let (width, theme, tab) = (border.inner(area).width, app.theme, app.tab_mut());
    let Some(galley) = tab.player.scene.galley.clone() else {
        let hint = wrapped("The paper will grow here as the agent works.", theme.faint, width.into());
        return border.draw(frame, area, ("Paper", ""), "", hint);
    };
    let rows = &mut tab.view.paper_rows;
    if !rows.made_from.as_ref().is_some_and(|(old, w, t)| Arc::ptr_eq(old, &galley) && (*w, *t) == (width, theme)) {
        rows.lines = lay_out(&galley.edition, width, &theme, &Marks::default()).lines;
        rows.made_from = Some((galley.clone(), width, theme));
    }
    let stories = count(galley.edition.articles().count(), "story", "stories");
    let remark = format!("{} · {stories}", if galley.published { "published" } else { "draft" });
    border.scrolled(frame, area, ("Paper", &remark), &mut tab.view.paper, &rows.lines);
}

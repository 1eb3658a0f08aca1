//! The pages that list things: stories, editions, sources and feeds.

use std::ops::Range;

use copydesk_news::preference_rules::{rules_of, syntax};
use copydesk_news::sources::feeds::Subscription;
use copydesk_platform::text::{count, one_line};
use ratatui::style::Style;
use ratatui::text::Line;

use super::story::byline;
use crate::state::{PageItem, ReaderPage, SourceItem, StoryMarks, Theme};
use crate::view::text::{clipped, padded, wrapped};
use crate::view::wrap::{Lines, clip};

/// A story or an edition is a headline and two rows, and a source is one row. The rows of each are added to `item_rows`.
pub fn items(
    page: &ReaderPage,
    theme: &Theme,
    marks: &StoryMarks,
    width: usize,
    item_rows: &mut Vec<Range<usize>>,
) -> Lines {
    let mut lines = Lines::new();
    let mut folder = "";
    for (index, item) in page.items.iter().enumerate() {
        let (title, style, about, opening) = match item {
            PageItem::Source(source) => {
                if std::mem::replace(&mut folder, &source.folder) != source.folder || index == 0 {
                    lines.push(Line::default());
                    lines.extend(wrapped(&source.folder, theme.accent, width));
                }
                item_rows.push(lines.len()..lines.len() + 1);
                lines.push(source_row(source, theme, marks, width, index == page.cursor));
                continue;
            }
            PageItem::Story(article) => {
                let style = if marks.read.contains(&article.content_id) { Style::new() } else { theme.strong };
                (article.title.clone(), style, byline(article, theme, marks, width), article.summary.clone())
            }
            PageItem::Rule(habit) if habit.content.is_empty() => {
                let about = clipped("Enter opens the form. /prefer takes a rule in your own words.", width);
                ("Add a rule".into(), theme.strong, Line::styled(about, theme.faint), String::new())
            }
            PageItem::Rule(habit) => {
                let rules = rules_of(habit).map_or("Not understood, and not applied".into(), |all| syntax::print(&all));
                (habit.content.clone(), theme.strong, Line::styled(clipped(&rules, width), theme.faint), String::new())
            }
            PageItem::Edition(edition) => {
                let stories = count(edition.articles().count(), "story", "stories");
                let read = edition.articles().filter(|article| marks.read.contains(&article.content_id)).count();
                let about = Line::styled(clipped(&format!("{stories} · {read} read"), width), theme.faint);
                let headlines: Vec<_> = edition.articles().take(3).map(|article| article.title.as_str()).collect();
                let title = format!("{} · {}", edition.date.strftime("%a %-d %b %Y"), edition.title);
                (title, theme.strong, about, headlines.join(" · "))
            }
        };
        lines.push(Line::default());
        let top = lines.len();
        lines.extend(wrapped(&one_line(&title), if index == page.cursor { theme.selected } else { style }, width));
        lines.push(about);
        lines.extend((!opening.is_empty()).then(|| Line::raw(clipped(&opening, width))));
        item_rows.push(top..lines.len());
    }
    lines
}

/// A row for each story. There may be tens of thousands, so only those within a few screens of the cursor are written.
pub fn entries(
    page: &ReaderPage,
    theme: &Theme,
    marks: &StoryMarks,
    width: usize,
    item_rows: &mut Vec<Range<usize>>,
) -> Lines {
    const NEAR: usize = 300;
    item_rows.extend((0..page.items.len()).map(|index| index..index + 1));
    let row = |(index, item): (usize, &PageItem)| {
        let Some(article) = item.articles().first().filter(|_| index.abs_diff(page.cursor) < NEAR) else {
            return Line::default();
        };
        let (mark, style) =
            if marks.read.contains(&article.content_id) { ("✓", theme.faint) } else { (" ", theme.strong) };
        let row = format!("{mark} {} {}", padded(&article.source, width / 5), clipped(&article.title, width));
        Line::styled(clip(&row, width), if index == page.cursor { theme.selected } else { style })
    };
    page.items.iter().enumerate().map(row).collect()
}

fn source_row(
    source: &SourceItem,
    theme: &Theme,
    marks: &StoryMarks,
    width: usize,
    is_selected: bool,
) -> Line<'static> {
    let unread = source.entries.iter().filter(|entry| !marks.read.contains(&entry.content_id)).count();
    let counts = format!(" {unread} unread of {}", source.entries.len());
    let style = if unread > 0 { theme.strong } else { theme.faint };
    let row = padded(&source.name, width.saturating_sub(counts.len())) + &counts;
    Line::styled(row, if is_selected { theme.selected } else { style })
}

/// The failing feeds come first.
pub fn feeds(feeds: &[Subscription], theme: &Theme, width: usize) -> Lines {
    let (failing, healthy): (Vec<_>, Vec<_>) = feeds.iter().partition(|feed| feed.health.error.is_some());
    let summary = format!(
        "{}, {} failing. /init adds feeds, and `copydesk feeds remove` drops one.",
        count(feeds.len(), "feed", "feeds"),
        failing.len()
    );
    let mut lines = [vec![Line::default()], wrapped(&summary, theme.faint, width)].concat();
    for feed in failing.into_iter().chain(healthy) {
        let (mark, style) = if feed.health.error.is_some() { ("✗", theme.bad) } else { ("✓", theme.strong) };
        let mark = if feed.health == Default::default() { "·" } else { mark };
        lines.extend([Line::default(), Line::styled(clipped(&format!("{mark} {}", feed.title), width), style)]);
        lines.push(Line::styled(format!("  {}", clipped(&feed.url, width.saturating_sub(2))), theme.faint));
        lines.extend(wrapped(&format!("  {}", one_line(&feed.health.to_string())), Style::new(), width));
    }
    lines
}

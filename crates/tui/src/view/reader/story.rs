//! The pages about one story: its text, its comments, why it was chosen, and what was asked about it.

use copydesk_context::TraceState;
use copydesk_news::sources::Comment;
use copydesk_paper::{Article, Link, Story, TextAvailability};
use copydesk_platform::text::{count, minutes, one_line, word_count};
use jiff::tz::TimeZone;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::blocks;
use crate::state::{StoryMarks, Theme};
use crate::view::chat;
use crate::view::text::{clipped, wrapped};
use crate::view::wrap::{Lines, indent};

pub fn heading(article: &Article, theme: &Theme, marks: &StoryMarks, width: usize) -> Lines {
    let mut lines = vec![Line::default()];
    lines.extend(wrapped(&one_line(&article.title), theme.accent, width));
    lines.push(byline(article, theme, marks, width));
    lines.push(Line::styled(clipped(&article.url, width), theme.link));
    lines.push(Line::styled("─".repeat(width), theme.border));
    lines
}

pub fn byline(article: &Article, theme: &Theme, marks: &StoryMarks, width: usize) -> Line<'static> {
    let star = marks.starred.contains(&article.content_id).then(|| Span::styled("★ ", theme.warn));
    let read = marks.read.contains(&article.content_id).then(|| Span::styled("✓ ", theme.good));
    let date = article.date.map(|date| date.to_zoned_datetime(TimeZone::system()).strftime("%-d %b %Y").to_string());
    let parts = [Some(article.source.clone()), article.author.clone(), article.votes(), date].into_iter().flatten();
    let text = clipped(&parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · "), width.saturating_sub(4));
    star.into_iter().chain(read).chain([Span::styled(text, theme.faint)]).collect()
}

/// Paragraphs carry the numbers by which an answer cites them.
pub fn text(story: &Story, theme: &Theme, width: usize) -> Lines {
    let mut links = Vec::new();
    let shown = story.markup.show(&story.text, &mut links);
    let digits = shown.last().map_or(1, |last| last.paragraph.to_string().len());
    let mut lines = [blocks::rows(&shown, digits, theme, width), blocks::links(&links, theme, width)].concat();
    lines.extend((!lines.is_empty()).then(Line::default));
    let end = match story.basis {
        TextAvailability::Full => {
            format!("End of the stored text, {} min. Press → for the next story.", minutes(word_count(&story.text)))
        }
        TextAvailability::Blurb => "The page could not be read, so this is its description. Press o to open it.".into(),
        TextAvailability::LinkOnly => "Only the link is stored, as for a video or a scan. Press o to open it.".into(),
    };
    [lines, wrapped(&end, theme.faint, width)].concat()
}

pub fn comments(comments: &[Comment], theme: &Theme, width: usize) -> Lines {
    let end = if comments.is_empty() { "Nobody has commented yet." } else { "Press o for the whole discussion." };
    let mut links = Vec::new();
    let thread = |comment| [thread(comment, &mut links, theme, width), vec![Line::default()]].concat();
    let threads: Lines = comments.iter().flat_map(thread).collect();
    [threads, wrapped(end, theme.faint, width), blocks::links(&links, theme, width)].concat()
}

/// A comment, with its replies indented under it.
fn thread(comment: &Comment, links: &mut Vec<String>, theme: &Theme, width: usize) -> Lines {
    let bar = Span::styled("│ ", theme.border);
    let body = |width| {
        let mut lines = blocks::rows(&comment.markup.show(&comment.text, links), 0, theme, width);
        for reply in &comment.replies {
            lines.extend((!lines.is_empty()).then(Line::default));
            lines.extend(thread(reply, links, theme, width));
        }
        let more = count(comment.more_replies, "more reply", "more replies");
        lines.extend((comment.more_replies > 0).then(|| Line::styled(clipped(&more, width), theme.faint)));
        lines
    };
    [vec![Line::styled(clipped(&comment.author, width), theme.strong)], indent(bar.clone(), bar, width, body)].concat()
}

pub fn why(article: &Article, theme: &Theme, width: usize) -> Lines {
    let link = |link: &Link| format!("{} ({})", link.title, link.outlet);
    let groups: [(&str, Vec<String>); 4] = [
        ("How it was ranked", article.reason.split("; ").filter(|part| !part.is_empty()).map(String::from).collect()),
        ("Topics", article.tags.clone()),
        ("It follows up (b reads that story)", article.follows.iter().map(link).collect()),
        ("Also reported by", article.also.iter().map(link).collect()),
    ];
    let mut lines = Lines::new();
    for (name, entries) in groups.into_iter().filter(|(_, entries)| !entries.is_empty()) {
        lines.extend(wrapped(name, theme.strong, width));
        lines.extend(entries.iter().flat_map(|entry| wrapped(&format!("- {}", one_line(entry)), Style::new(), width)));
        lines.push(Line::default());
    }
    let hint = "Press + for more like this, or - for less. /interests and /prefer list what the ranking goes by.";
    [lines, wrapped(hint, theme.faint, width)].concat()
}

pub fn conversation(trace: &TraceState, from: usize, theme: &Theme, width: usize) -> Lines {
    let line = trace.chat.iter().skip(from).map(|line| chat::rows(line, theme, width));
    let working = trace.is_running().then(|| wrapped("Working…", theme.faint, width));
    line.chain(working).flat_map(|rows| [vec![Line::default()], rows].concat()).collect()
}

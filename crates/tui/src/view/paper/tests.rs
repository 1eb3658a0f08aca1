use copydesk_paper::Edition;
use copydesk_test_support::editions::{
    assert_prints_everything, crowded_edition, full_edition, hostile_edition, morning_brief,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;

use super::{RenderedPaper, lay_out};
use crate::state::{StoryMarks, Theme};

fn rendered(edition: &Edition, width: u16) -> RenderedPaper {
    lay_out(edition, width, &Theme::sixteen_colours(), &StoryMarks::default())
}

fn printed(lines: &[Line]) -> String {
    lines.iter().map(|line| line.to_string().trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

#[test]
fn the_paper_fits_each_pane() {
    insta::assert_snapshot!("brief_46", printed(&rendered(&morning_brief(), 46).lines));
    insta::assert_snapshot!("brief_100", printed(&rendered(&morning_brief(), 100).lines));
    insta::assert_snapshot!("full_78", printed(&rendered(&full_edition(), 78).lines));
    insta::assert_snapshot!("full_158", printed(&rendered(&full_edition(), 158).lines));
}

#[test]
fn a_draft_shows_its_sections_before_it_has_stories() {
    let mut draft = morning_brief();
    draft.sections.iter_mut().for_each(|section| section.articles.clear());
    insta::assert_snapshot!("draft_46", printed(&rendered(&draft, 46).lines));
}

#[test]
fn every_part_of_the_edition_is_drawn() {
    assert_prints_everything(&printed(&rendered(&crowded_edition(), 46).lines).replace(['▌', '░', '┃', '│', '•'], ""));
}

#[test]
fn a_headline_shows_within_four_rows() {
    for edition in [morning_brief(), full_edition()] {
        for width in [30, 46, 78, 158] {
            assert!(printed(&rendered(&edition, width).lines[..4]).contains("Tidal array"), "at {width}");
        }
    }
}

#[test]
fn a_storys_rows_start_at_its_headline() {
    let edition = full_edition();
    for width in [46, 100, 158] {
        let RenderedPaper { lines, stories } = rendered(&edition, width);
        assert!(stories.is_sorted_by_key(|(_, rows)| rows.start));
        for article in edition.articles() {
            let (_, rows) = stories.iter().find(|(id, _)| *id == article.content_id).unwrap();
            assert!(lines[rows.start].to_string().contains(&article.title.chars().take(8).collect::<String>()));
        }
    }
}

#[test]
fn marks_show_without_colour() {
    let marks = StoryMarks { selected: Some("s1".into()), starred: ["s1".into()].into(), read: ["s2".into()].into() };
    let theme = Theme::no_color();
    let RenderedPaper { lines, stories } = lay_out(&morning_brief(), 46, &theme, &marks);
    assert_eq!(lines[stories[1].1.start].spans[0].style, theme.selected);
    assert!(printed(&lines).contains("★ Build Notes") && printed(&lines).contains("✓ The Stacks"));
    assert!(lines.iter().flat_map(|line| &line.spans).all(|span| span.style.fg.is_none()));
}

#[test]
fn no_control_character_reaches_the_terminal() {
    let lines = rendered(&hostile_edition(), 80).lines;
    assert!(lines.iter().all(|line| !line.to_string().contains(char::is_control)));
}

fn awkward_text() -> impl Strategy<Value = String> {
    let pieces =
        ["word ", " ", "\n\n", "漢字", "👩‍👩‍👧", "❤️", "\u{fe0f}", "🇯🇵", "e\u{301}", "ｶﾞ", "لا", "ß", "\t", "unbroken"];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..40).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_line_is_wider_than_the_pane(width in prop_oneof![0..12u16, 12..200u16], a in awkward_text(), b in awkward_text()) {
        let mut edition = Edition { title: a.clone(), subtitle: Some(b.clone()), ..full_edition() };
        edition.elements[2].text = b.clone();
        edition.sections[1].title = b.clone();
        for article in edition.sections.iter_mut().flat_map(|section| &mut section.articles).step_by(2) {
            article.title = b.clone();
            article.summary = a.repeat(2);
            article.pull_quote = Some(b.clone());
        }
        let RenderedPaper { lines, stories } = rendered(&edition, width);
        prop_assert_eq!(stories.len(), if width == 0 { 0 } else { 13 });
        prop_assert!(stories.iter().all(|(_, rows)| !rows.is_empty() && rows.end <= lines.len()));
        for line in lines {
            prop_assert!(line.width() <= width.into(), "{:?}", line);
            let mut buffer = Buffer::empty(Rect::new(0, 0, width + 4, 1));
            (&line).render(buffer.area, &mut buffer);
            prop_assert!(buffer.content[width.into()..].iter().all(|cell| cell.symbol() == " "), "{:?}", line);
        }
    }
}

#[test]
fn a_story_that_runs_right_to_left_is_set_against_the_right_edge() {
    let mut edition = morning_brief();
    let lead = &mut edition.sections[0].articles[0];
    (lead.title, lead.summary) = ("Ra המעבורת חזרה".into(), "המעבורת חזרה לנמל הבוקר".into());
    let page = printed(&rendered(&edition, 46).lines);
    for words in ["BREAKING Ra המעבורת חזרה", "המעבורת חזרה לנמל הבוקר"] {
        assert!(page.contains(&format!("\n{words:>46}\n")), "{page}");
    }
}

//! The text of a PDF. A PDF only says where each glyph is drawn, so spaces, lines and paragraphs are told from the gaps
//! between glyphs. A scan, or a font that doesn't say what its glyphs mean, gives no text rather than a garbled one.

mod font;
mod lines;

use std::io::Read;

use copydesk_platform::text::word_count;
use flate2::read::ZlibDecoder;
use hayro_syntax::Pdf;

use crate::text::sentences::is_finished;
use lines::Line;

pub const MAGIC: &[u8] = b"%PDF-";
const MAX_PAGES: usize = 100;
const MAX_INFLATED_BYTES: u64 = 256 << 20;
const FEWEST_WORDS: usize = 10;

/// Paragraphs split by a blank line.
pub fn text(bytes: Vec<u8>) -> Option<String> {
    if inflates_too_far(&bytes) {
        return None;
    }
    let pdf = Pdf::new(bytes).ok()?;
    let mut lines: Vec<Line> = pdf.pages().iter().take(MAX_PAGES).flat_map(lines::of_page).collect();
    // A number alone is the page's.
    lines.retain(|line| !line.text.chars().all(|c| c.is_ascii_digit() || c.is_whitespace()));
    let mut text = paragraphs(&lines);
    let unknown = text.matches(char::REPLACEMENT_CHARACTER).count();
    if word_count(&text) < FEWEST_WORDS || unknown * 20 > text.chars().count() {
        return None;
    }
    if pdf.pages().len() > MAX_PAGES {
        text += &format!("\n\n[Only the first {MAX_PAGES} of {} pages were read]", pdf.pages().len());
    }
    Some(text)
}

/// The parser inflates a stream whole, however large it turns out, so the file's streams are measured first.
fn inflates_too_far(bytes: &[u8]) -> bool {
    let mut left = MAX_INFLATED_BYTES;
    let starts = bytes.windows(6).enumerate().filter(|(_, word)| word == b"stream");
    starts.map(|(at, _)| bytes[at + 6..].trim_ascii_start()).any(|stream| {
        let mut inflated = ZlibDecoder::new(stream).take(left);
        // What is no zlib stream fails at once, and counts for nothing.
        std::io::copy(&mut inflated, &mut std::io::sink()).ok();
        left = inflated.limit();
        left == 0
    })
}

fn paragraphs(lines: &[Line]) -> String {
    let gaps = lines.windows(2).map(|pair| (pair[0].y - pair[1].y) / pair[1].size).filter(|gap| *gap > 0.5);
    let usual_gap = quantile(gaps.collect(), 0.3).min(2.5);
    let full_width = quantile(lines.iter().map(|line| line.end - line.x).collect(), 0.7);
    let mut text = lines.first().map(|line| line.text.trim().to_owned()).unwrap_or_default();
    for pair in lines.windows(2) {
        let (last, line) = (&pair[0], &pair[1]);
        let is_resized = (line.size - last.size).abs() > 0.1 * last.size;
        let is_spaced = (last.y - line.y) / line.size > 1.2 * usual_gap;
        let is_set_off = line.x > last.x + 0.5 * line.size || last.end - last.x < 0.8 * full_width;
        let goes_on = line.text.trim_start().starts_with(char::is_lowercase);
        if is_resized || is_spaced || (is_set_off && is_finished(last.text.trim())) {
            text += "\n\n";
        } else if goes_on && text.strip_suffix('-').is_some_and(|word| word.ends_with(char::is_alphabetic)) {
            text.pop();
        } else {
            text += " ";
        }
        text += line.text.trim();
    }
    text
}

fn quantile(mut values: Vec<f32>, share: f32) -> f32 {
    values.sort_by(f32::total_cmp);
    values.get((values.len() as f32 * share) as usize).copied().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pdf(content: &str) -> Vec<u8> {
        let objects = [
            "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
            "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".into(),
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> >>"
                .into(),
            format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len()),
            "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding << /Differences [1 /fi] >> >>".into(),
        ];
        let body: String = (1..).zip(objects).map(|(at, object)| format!("{at} 0 obj\n{object}\nendobj\n")).collect();
        format!("%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF").into_bytes()
    }

    #[test]
    fn gaps_make_spaces_and_paragraphs_and_a_split_word_is_joined() {
        let content = r"BT /F 20 Tf 50 700 Td (Tide tables) Tj /F 10 Tf 12 TL 0 -30 Td [(W)60(e)-300(\001xed the har-)] TJ
            (bour gauge in May, and it has) ' (worked since.) ' 0 -24 Td (It reads low.) Tj 0 -600 Td (1) Tj ET";
        let expected = "Tide tables\n\nWe fixed the harbour gauge in May, and it has worked since.\n\nIt reads low.";
        assert_eq!(text(pdf(content)).unwrap(), expected);
    }

    #[test]
    fn a_drawing_or_a_broken_file_has_no_text() {
        assert_eq!([text(pdf("0 0 10 10 re f")), text(b"%PDF-1.7 and no more".into())], [None, None]);
    }
}

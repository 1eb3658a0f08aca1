//! Finds the blocks of a page that an extractor's text is made of. The extractor may have joined paragraphs, changed
//! their spacing or dropped a few words, so texts are compared by their letters, in short runs.

use std::collections::{HashMap, HashSet};

use rustc_hash::FxHashSet;

use super::blocks::Block;
use super::prepare::letters;
use crate::text::sentences::is_finished;

/// The bytes in a run: about three words.
const RUN: usize = 16;
/// A block this long is not on a page twice by chance.
const LONG: usize = 3 * RUN;

type Runs<'a> = FxHashSet<&'a [u8]>;

/// Those of `on_page` that `extracted` holds, in the page's order.
pub fn chosen_blocks(extracted: &str, on_page: &[Block]) -> Vec<Block> {
    let all = letters(extracted);
    let runs: Runs = all.as_bytes().windows(RUN).collect();
    let keys: Vec<String> = on_page.iter().map(|block| letters(&block.text)).collect();
    let is_long_match = long_matches(&keys, &runs);
    let span = is_long_match.iter().position(|is| *is).zip(is_long_match.iter().rposition(|is| *is));

    // A short block, such as "News", is often on a page twice. It counts as often as it is a line of the text.
    let mut lines_left: HashMap<&str, usize> = keys.iter().map(|key| (key.as_str(), 0)).collect();
    let mut joined_lines = String::new();
    for line in extracted.lines().map(letters).filter(|line| !line.is_empty()) {
        match lines_left.get_mut(line.as_str()) {
            Some(left) => *left += 1,
            None => joined_lines += &line,
        }
    }
    // The extractor drops code and definitions that it takes for clutter.
    let is_defined = |at: usize| on_page[at..].iter().take(2).any(|it| it.is_definition() && is_finished(&it.text));

    let is_cell_chosen = |row: &Block| {
        let cell = letters(row.text.rsplit(" | ").next().unwrap_or_default());
        cell.len() > 3 && joined_lines.contains(&cell)
    };

    let mut chosen: Vec<Block> = Vec::new();
    let mut so_far = String::new();
    let mut seen = HashSet::new();
    for (at, (block, key)) in on_page.iter().zip(&keys).enumerate() {
        let before = so_far.len();
        so_far += key;
        let is_menu = block.is_link && span.is_none_or(|(first, _)| at < first);
        let is_line =
            !is_menu && lines_left.get_mut(key.as_str()).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
        // With the end of the last chosen block before it, even one word makes a run.
        let continues =
            || so_far.as_bytes()[before.saturating_sub(RUN - 1)..].windows(RUN).all(|run| runs.contains(run));
        let is_inside = span.is_some_and(|(first, last)| (first..=last).contains(&at));
        let is_kept = match key.len() {
            _ if is_inside && (block.is_code() || (block.is_definition() && is_defined(at))) => true,
            // A table with a row missing is a wrong one.
            _ if block.is_row() && !block.is_link && (is_inside || is_cell_chosen(block)) => true,
            _ if is_long_match[at] => seen.insert(key) || is_line,
            1..LONG if !is_line && !is_menu => {
                let is_new = key.len() >= RUN
                    && key.as_bytes().windows(RUN).all(|run| runs.contains(run))
                    && !seen.contains(key);
                (is_new || continues()) && joined_lines.contains(key)
            }
            _ => is_line,
        };
        if is_kept {
            seen.insert(key);
            chosen.push(block.clone());
        } else {
            so_far.truncate(before);
        }
    }
    // The extractor can also take an article from a script's data, where no block holds it.
    if all.len() > so_far.len() * 3 / 2 + 400 {
        return extracted.lines().map(Block::plain).filter(|block| !block.text.is_empty()).collect();
    }
    chosen
}

/// For each block, whether it is long and the text holds it, exactly or nearly. A standfirst is nearly the opening,
/// so only the runs that no exact match accounts for are evidence of a near one.
fn long_matches(keys: &[String], runs: &Runs) -> Vec<bool> {
    let is_exact = |key: &String| key.len() >= LONG && key.as_bytes().windows(RUN).all(|run| runs.contains(run));
    let exact: Vec<bool> = keys.iter().map(is_exact).collect();
    let exact_keys = keys.iter().zip(&exact).filter(|(_, is_exact)| **is_exact);
    let claimed: Runs = exact_keys.flat_map(|(key, _)| key.as_bytes().windows(RUN)).collect();
    let is_near = |key: &String| {
        let held = key.as_bytes().windows(RUN).filter(|run| runs.contains(run) && !claimed.contains(run)).count();
        key.len() >= LONG && held * 5 >= (key.len() - RUN) * 2
    };
    keys.iter().zip(exact).map(|(key, is_exact)| is_exact || is_near(key)).collect()
}

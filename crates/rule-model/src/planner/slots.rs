//! Slot filling: reads a sentence by taking its parts out one at a time, so that no words are read twice and what
//! is left over is a name or a title.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use regex::Regex;

/// The text, with [`GAP`] where each part was.
#[derive(Clone)]
pub struct Phrase(String);

pub const GAP: &str = "·";
/// A number in digits or in words.
pub const NUMBER: &str = r"\d{1,4}(?:\.\d+)?|an?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fifteen|twenty|thirty|forty[- ]five|forty|sixty|ninety";
/// An apostrophe opens a quotation only at the start of a word.
pub const QUOTED: &str = r#"["“]([^"”]+)["”]|(?:^|\s)['‘](.+?)['’](?:$|[\s.,;?!])"#;

impl Phrase {
    pub fn new(text: &str) -> Self {
        Self(text.trim().into())
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    pub fn matches(&self, pattern: &str) -> bool {
        regex(pattern).is_some_and(|regex| regex.is_match(&self.0))
    }

    /// Removes the first match, and gives its groups. One that took no part is empty.
    pub fn take<const N: usize>(&mut self, pattern: &str) -> Option<[String; N]> {
        let found = regex(pattern)?.captures(&self.0)?;
        let groups = std::array::from_fn(|at| found.get(at + 1).map_or("", |group| group.as_str().trim()).to_owned());
        self.0.replace_range(found.get_match().range(), &format!(" {GAP} "));
        Some(groups)
    }

    pub fn cut(&mut self, pattern: &str) -> bool {
        self.take::<0>(pattern).is_some()
    }

    pub fn replace(&mut self, pattern: &str, with: &str) {
        self.0 = regex(pattern).map_or_else(|| self.0.clone(), |regex| regex.replace_all(&self.0, with).into());
    }

    pub fn take_quoted(&mut self) -> Option<String> {
        self.take::<2>(QUOTED).map(|either| either.concat())
    }

    /// What is left, less the `filler` words at the edges of each piece.
    pub fn rest(&self, filler: &str) -> String {
        let is_filler = |word: &&str| bare(word).is_empty() || is_one_of(word, filler);
        let trimmed = |piece: &str| {
            let words: Vec<_> = piece.split_whitespace().skip_while(is_filler).collect();
            words[..words.iter().rposition(|word| !is_filler(word)).map_or(0, |last| last + 1)].join(" ")
        };
        let pieces: Vec<_> = self.0.split(GAP).map(trimmed).filter(|piece| !piece.is_empty()).collect();
        pieces.join(" ").trim_end_matches(['.', ',', ';', '?', '!']).into()
    }
}

/// In any letter case, and compiled once. ASCII classes keep the patterns quick to build.
pub fn regex(pattern: &str) -> Option<Arc<Regex>> {
    static COMPILED: Mutex<BTreeMap<String, Option<Arc<Regex>>>> = Mutex::new(BTreeMap::new());
    let ascii = || pattern.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[a-z0-9_]").replace(r"\d", "[0-9]");
    let compile = || Regex::new(&format!("(?i){}", ascii())).ok().map(Arc::new);
    COMPILED.lock().entry(pattern.into()).or_insert_with(compile).clone()
}

/// The first group of `pattern`, without the punctuation that ends a sentence.
pub fn find(pattern: &str, text: &str) -> Option<String> {
    Some(regex(pattern)?.captures(text.trim())?.get(1)?.as_str().trim().trim_end_matches(['.', '?', '!']).to_owned())
}

/// The groups of each line that matches: how a list in a tool's result is read.
pub fn rows<const N: usize>(pattern: &str, text: &str) -> impl Iterator<Item = [String; N]> {
    text.lines().filter_map(|line| Phrase(line.into()).take(pattern))
}

/// The items in their order, each once.
pub fn unique<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        kept.extend((!kept.contains(&item)).then_some(item));
    }
    kept
}

/// "a, b and c" as its items.
pub fn list(text: &str) -> Vec<String> {
    let items = text.split(',').flat_map(|part| part.split(" and ")).flat_map(|part| part.split(" or "));
    items.map(|item| item.trim().trim_matches('"').to_owned()).filter(|item| !item.is_empty()).collect()
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A word in lower case, without the punctuation around it.
pub fn bare(word: &str) -> String {
    word.trim_matches(|c: char| !c.is_alphanumeric()).replace('’', "'").to_lowercase()
}

pub fn is_one_of(word: &str, list: &str) -> bool {
    let word = bare(word);
    list.split_whitespace().any(|listed| listed == word)
}

pub fn number(text: &str) -> Option<f64> {
    const SMALL: &str = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen";
    Some(match text.to_lowercase().replace('-', " ").as_str() {
        "a" | "an" | "single" => 1.0,
        "couple" => 2.0,
        "dozen" => 12.0,
        "twenty" => 20.0,
        "thirty" => 30.0,
        "forty" => 40.0,
        "forty five" => 45.0,
        "sixty" => 60.0,
        "ninety" => 90.0,
        digits if digits.starts_with(|c: char| c.is_ascii_digit()) => digits.parse().ok()?,
        word => SMALL.split(' ').position(|small| small == word)? as f64 + 1.0,
    })
}

/// A word that counts things. "A" and "one" seldom do: "a story", "the one about tides".
pub fn amount(word: &str) -> Option<usize> {
    number(&bare(word)).filter(|_| !is_one_of(word, "a an one")).map(|number| number as usize)
}

/// "third" or "3rd", as 3.
pub fn ordinal(word: &str) -> Option<usize> {
    let word = bare(word);
    let named = "first second third fourth fifth sixth seventh eighth ninth tenth".split(' ').position(|it| it == word);
    named
        .map(|at| at + 1)
        .or_else(|| ["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end)?.parse().ok()))
}

//! Finds hallucinated names. A name is a capitalised word, and must occur in the source. The hard case is the first
//! word of a sentence, which is capitalised whatever it is.

use std::collections::BTreeSet;

use copydesk_memory::is_stop_word;

use crate::text::words::{Terms, listed, terms, words};

/// Words about the paper itself, which no source has to supply.
pub(super) const NEWSPAPER_WORDS: &str = "story stories article report outlet source edition paper newspaper brief briefing \
    editor editorial note news reader reading read today today's morning evening weekend week good welcome lead top \
    section theme thread common share cover coverage mention appear recur word term according add turn elsewhere \
    open close follow include together side separate subject figure number doubt raise explain plan next ahead \
    background passage paragraph question answer bear nothing none stand published date piece enjoy come run look \
    two three four five six seven eight nine ten eleven twelve";
/// Capitalised without naming anyone.
const TITLES: &str = "AI CEO CTO CFO TV IT PC Dr Prof Professor Earth Internet kW kWh MW MWh GW GWh GB TB CO2 \
    Prime Minister President Government Chief Executive Officer Director";
/// A source that has one name in a row has them all.
const ALIASES: [&str; 3] =
    ["US USA United States America American", "UK United Kingdom Britain British", "EU European Union Brussels"];
/// Words that open sentences far more often than they occur inside them.
const OPENERS: &str = "according additionally afterwards alternatively besides consequently conversely despite \
    finally fortunately furthermore hence hopefully importantly indeed interestingly lastly likewise moreover \
    nevertheless nonetheless notably overall please regardless secondly similarly thanks thankfully ultimately \
    unfortunately unlike whereas whilst yes yesterday imagine suppose researchers scientists critics experts officials";

/// The words of a source, in the forms that a name is looked up in.
pub struct Names {
    words: BTreeSet<String>,
    terms: Terms,
    aliases: Vec<&'static str>,
    /// The first letter of each significant word in turn, in which an acronym can be found.
    initials: String,
}

impl Names {
    pub fn of(source: &str) -> Self {
        let all: Vec<_> = words(source).map(|(_, word)| word).collect();
        let significant = all.iter().filter(|word| !listed("of and for the", word));
        let initials = significant.filter_map(|word| word.chars().next()).collect();
        let dotless = source.replace("U.S.", "US").replace("U.K.", "UK");
        let names =
            |row: &&str| words(&dotless).any(|(_, word)| word != "United" && row.split(' ').any(|name| name == word));
        // "Super Bowl" may come back as "Superbowl".
        let joined = all.windows(2).filter(|pair| pair[0].starts_with(char::is_uppercase)).map(|pair| pair.concat());
        let words = all.iter().map(|word| word.to_lowercase()).chain(joined.map(|word| word.to_lowercase())).collect();
        Self { words, terms: terms(source), aliases: ALIASES.into_iter().filter(names).collect(), initials }
    }

    /// The names in `sentence` that the source lacks.
    pub fn unknown(&self, sentence: &str) -> Vec<String> {
        let names = words(sentence).filter(|(at, word)| {
            let before = sentence[..*at].trim_end();
            let opens = !before.contains(char::is_alphanumeric) || before.ends_with([':', '"', '“', '‘']);
            // "11.4K" and "2GB" are checked as figures.
            let is_name = word.contains(char::is_uppercase) && !word.starts_with(|c: char| c.is_ascii_digit());
            is_name && !self.knows(word) && (!opens || is_usually_a_name(word))
        });
        names.map(|(_, word)| word.to_owned()).collect()
    }

    fn knows(&self, word: &str) -> bool {
        let lower = word.to_lowercase();
        let acronym = word.chars().all(char::is_uppercase);
        let free = (is_stop_word(word) && word != "US") || listed(TITLES, word) || listed(NEWSPAPER_WORDS, word);
        free || word.chars().count() == 1
            || self.words.contains(&lower)
            || terms(word).iter().any(|term| self.terms.contains(term))
            || (acronym && (self.initials.contains(word) || self.initials.contains(&lower) && word.len() > 2))
            || self.aliases.iter().any(|names| listed(names, word))
            || self.words.iter().any(|known| is_adjective_of(&lower, known) || is_adjective_of(known, &lower))
    }
}

/// "Norwegian" and "Norway", "Chinese" and "China".
fn is_adjective_of(adjective: &str, place: &str) -> bool {
    let root = ["ian", "an", "ese", "ish"].iter().find_map(|ending| adjective.strip_suffix(ending));
    root.is_some_and(|root| {
        let shared = root.chars().zip(place.chars()).take_while(|(a, b)| a == b).count();
        shared >= 4 && shared + 2 >= root.len() && place.len() <= shared + 3
    })
}

/// The tokenizer's vocabulary serves as a dictionary: the commoner spelling of a word has fewer or earlier tokens,
/// and a word that it has to spell out in pieces is no everyday one.
fn is_usually_a_name(word: &str) -> bool {
    let lower = word.to_lowercase();
    let cost = |spelling: &str| {
        let tokens = copydesk_platform::o200k().encode(&format!(" {spelling}"));
        (tokens.len(), tokens.first().copied())
    };
    let endings =
        ["ing", "ed", "ly", "ers", "ors", "ists", "ents", "ants", "ion", "ions", "ity", "ies", "ness", "ment"];
    if listed(OPENERS, word) || word.len() > 40 {
        return false;
    }
    let capital = cost(word);
    let small = cost(&lower);
    let singular = cost(lower.trim_end_matches('s'));
    match small.0.min(singular.0) {
        1 => capital < small.min(singular),
        _ => !endings.iter().any(|ending| lower.ends_with(ending)),
    }
}

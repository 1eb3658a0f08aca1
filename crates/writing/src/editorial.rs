//! Writes editorials and notes by rule, with no model. Rules hold no opinion, so these state only what can be derived:
//! who reports what, which words the reports share, and the sentences in them that suit the angle.

use std::collections::BTreeMap;

use copydesk_memory::is_stop_word;
use copydesk_news::text::salience::WeightedArticle;
use copydesk_news::text::sentences::quotations;
use copydesk_news::text::words::{Terms, listed, terms, words};
use copydesk_platform::text::and_list;

use crate::prompts::{Angle, Excerpt};

/// An editorial quotes no more stories than this, however many it covers.
const QUOTED: usize = 4;
/// Words that any two stories may share without sharing a subject.
pub const EVERYDAY: &str = "year month week day hour minute time first last new old two three four five six \
    seven eight nine ten people make made take took use get go went come give put find found show ask tell told need \
    work part way thing number cent million billion hundred thousand half end start begin began long high large small \
    good well little next later early ago back call keep kept run ran turn see seen look know known want set \
    monday tuesday wednesday thursday friday saturday sunday company report study result whole place left never like";

/// An opening on what the stories share, then a paragraph a story: its news, and its sentence that suits the angle.
pub fn editorial(angle: Angle, stories: &[Excerpt]) -> String {
    let turns = match angle {
        Angle::Analytical => ["The report adds a figure:", "A number stands out:"],
        Angle::Educational => ["The report explains:", "It adds background:"],
        Angle::Skeptical => ["The report also raises a doubt:", "A question stands:"],
        Angle::ForwardLooking => ["The report looks ahead:", "As for what comes next:"],
    };
    let reports = stories.iter().filter_map(|story| {
        let article = WeightedArticle::new(&story.title, &story.text);
        let cued = article.matching(angle.cue()).first().map(|index| article.body[*index].text.clone());
        Some((story, article.body[article.lede()?].text.clone(), cued))
    });
    let mut reports: Vec<_> = reports.collect();
    reports.sort_by_key(|(.., cued)| cued.is_none());
    let paragraphs = reports.into_iter().take(QUOTED).enumerate().map(|(place, (story, lede, cued))| {
        let angled = cued.map(|sentence| format!(" {} “{sentence}”", turns[place % 2]));
        attributed(&lede, story, place) + &angled.unwrap_or_default()
    });
    [theme(stories)].into_iter().chain(paragraphs).collect::<Vec<_>>().join("\n\n")
}

pub fn note(stories: &[Excerpt]) -> String {
    let titles: Vec<_> = stories.iter().take(3).map(headline).collect();
    match titles.split_first() {
        None => theme(stories),
        Some((lead, [])) => format!("This edition leads with {lead}."),
        Some((lead, rest)) => format!("This edition leads with {lead}. It also includes {}.", and_list(rest)),
    }
}

/// Where the stories come from, and the words that run through them.
pub fn theme(stories: &[Excerpt]) -> String {
    let [first, rest @ ..] = stories else { return "There are no stories here yet.".to_owned() };
    if rest.is_empty() {
        return format!("This story, {}, is dated {}.", headline(first), first.date);
    }
    let mut outlets: Vec<String> = Vec::new();
    for story in stories {
        outlets.extend(Some(outlet(story).to_owned()).filter(|outlet| !outlets.contains(outlet)));
    }
    let source =
        if outlets.len() > QUOTED { format!("{} outlets", spelled(outlets.len())) } else { and_list(&outlets) };
    let opening = format!("These {} stories come from {source}.", spelled(stories.len()));
    let (shared, holders) = shared_words(stories);
    let quoted: Vec<_> = shared.iter().map(|word| format!("“{word}”")).collect();
    let among = match holders {
        2 if stories.len() == 2 => "both".to_owned(),
        all if all == stories.len() => "all of them".to_owned(),
        some => format!("{} of them", spelled(some)),
    };
    match quoted.as_slice() {
        [] => opening,
        [one] => format!("{opening} The word {one} runs through {among}."),
        _ => format!("{opening} The words {} run through {among}.", and_list(&quoted)),
    }
}

/// Up to three words that the most stories hold, and how many stories that is.
fn shared_words(stories: &[Excerpt]) -> (Vec<String>, usize) {
    let everyday = terms(EVERYDAY);
    let mut uses: BTreeMap<String, (&str, Vec<usize>)> = BTreeMap::new();
    for (index, story) in stories.iter().enumerate() {
        for word in words(&story.title).chain(words(&story.text)).map(|(_, word)| word) {
            let significant = (word.len() > 3 || word == "AI") && !word.contains(char::is_numeric);
            let Some(term) = terms(word).pop_first().filter(|term| significant && !everyday.contains(term)) else {
                continue;
            };
            let (shown, holders) = uses.entry(term).or_insert((word, Vec::new()));
            *shown = if word.starts_with(char::is_lowercase) && word.len() <= shown.len() { word } else { shown };
            holders.push(index);
        }
    }
    // A word that no headline has, or that a story uses only once, is a coincidence.
    let headlined: Terms = stories.iter().flat_map(|story| terms(&story.title)).collect();
    let counted = uses.into_iter().filter(|(term, _)| headlined.contains(term)).map(|(_, (word, held))| {
        (held.chunk_by(|a, b| a == b).filter(|uses| uses.len() > 1).count(), held.len(), word)
    });
    let mut counted: Vec<_> = counted.filter(|(holders, ..)| *holders >= 2).collect();
    counted.sort_by_key(|(holders, uses, _)| std::cmp::Reverse((*holders, *uses)));
    let most = counted.first().map_or(0, |(holders, ..)| *holders);
    let best = counted.into_iter().filter(|(holders, ..)| *holders == most).take(3);
    (best.map(|(.., word)| word.to_owned()).collect(), most)
}

/// A story's sentence with its outlet. Its `place` in the editorial varies the wording.
fn attributed(sentence: &str, story: &Excerpt, place: usize) -> String {
    let (first, rest) = sentence.split_once(' ').unwrap_or((sentence, ""));
    let outlet = outlet(story);
    let says = |list| words(sentence).any(|(_, word)| listed(list, word));
    // Lower-casing is only safe for a word that can't be a name, and only a name may keep its capital.
    let plain = is_stop_word(first) && !listed("Mr Mrs Ms May Will", first) && !first[1..].contains(char::is_uppercase);
    let bare = first.trim_end_matches(',');
    let name = rest.starts_with(char::is_uppercase) || story.title.contains(&format!(" {bare}"));
    let inside = if plain { format!("{} {rest}", first.to_lowercase()) } else { sentence.to_owned() };
    let reportable = (plain || name) && !says("I we my our you") && !sentence.ends_with('?');
    match place % 2 {
        0 if reportable && !says("according") => format!("According to {outlet}, {inside}"),
        _ if reportable && outlet.starts_with(char::is_uppercase) => format!("{outlet} reports that {inside}"),
        _ if reportable => format!("The news from {outlet} is that {inside}"),
        _ if quotations(sentence).spans.is_empty() => format!("A piece from {outlet} says: “{sentence}”"),
        _ => format!("A piece from {outlet} says: {sentence}"),
    }
}

fn headline(story: &Excerpt) -> String {
    format!("“{}” from {}", story.title.replace(['“', '”', '"'], "'").trim_end_matches('.'), outlet(story))
}

fn outlet(story: &Excerpt) -> &str {
    if story.outlet.is_empty() { "the source" } else { &story.outlet }
}

fn spelled(number: usize) -> String {
    let names = "no one two three four five six seven eight nine";
    names.split(' ').nth(number).map_or(number.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prompts::WritingTask;
    use copydesk_news::grounding::check_prose;
    use copydesk_test_support::stories::{bus, planted};

    fn excerpts(angle: Angle) -> Vec<Excerpt> {
        WritingTask::editorial(angle, &[planted(), bus()]).excerpts
    }

    #[test]
    fn each_angle_attributes_its_own_sentences_and_passes_the_grounding_check() {
        for (angle, expected) in [
            (Angle::Analytical, "The report adds a figure: “"),
            (Angle::Educational, "According to Harbour Post, Marlow Ferries put"),
            (Angle::Skeptical, "A question stands: “Drivers doubt that the buses can climb the hill route in snow.”"),
            (Angle::ForwardLooking, "The news from transit.example is that the town of Orsk"),
        ] {
            let text = editorial(angle, &excerpts(angle));
            assert!(text.contains(expected), "{text}");
            assert_eq!(check_prose(&text, &[planted(), bus()]), Ok(text));
        }
    }

    #[test]
    fn a_theme_and_a_note_name_only_what_the_stories_hold() {
        let stories = excerpts(Angle::Analytical);
        let opening = "These two stories come from Harbour Post and transit.example.";
        assert_eq!(theme(&stories), format!("{opening} The word “electric” runs through both."));
        for text in [note(&stories), note(&stories[..1]), theme(&stories[..1]), note(&[])] {
            assert_eq!(check_prose(&text, &[planted(), bus()]), Ok(text));
        }
    }
}

//! The particulars that make a text a report of one event: its names, its figures and its headline. Two texts on one
//! subject are alike too, so likeness alone is no reason to merge them.

use std::sync::LazyLock;

use copydesk_memory::Language;
use copydesk_paper::Story;
use copydesk_platform::text::first_words;
use regex::Regex;

use super::thresholds::{ESSAY_PRONOUNS, SAME_EVENT_IN_AN_ESSAY, SAME_TEXT};
use crate::text::words::{Terms, pattern, phrases, terms_in};

const WORDS_READ: usize = 400;

pub struct Facts {
    headline: Terms,
    terms: Terms,
    /// Figures, and words that have a capital inside a sentence.
    names: Terms,
    /// Its author speaks as "I" or "we", or to "you", which a reporter does only in quotations.
    is_essay: bool,
}

impl Facts {
    pub fn of(story: &Story) -> Self {
        static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\p{Ll},]((?: \p{Lu}[\w-]+)+)|\b(\d[\d,.]*\d)"));
        static PERSON: LazyLock<Regex> =
            LazyLock::new(|| phrases(r#"“[^”]*”|"[^"]*"|\b(I|[Ww]e|[Yy]our?|[Mm]y|[Oo]ur)\b"#));
        let text = first_words(&story.text, WORDS_READ);
        let language = Language::of(&story.lead());
        let names = NAME.captures_iter(&text).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()));
        let headline = terms_in(&story.title, language);
        Self {
            terms: &headline | &terms_in(&text, language),
            names: terms_in(&names.collect::<Vec<_>>().join(" "), language),
            is_essay: PERSON.find_iter(&text).filter(|it| !it.as_str().starts_with(['"', '“'])).count()
                >= ESSAY_PRONOUNS,
            headline,
        }
    }

    /// Two reports must have more than one name in common: words of each other's headline, or other names. An essay is
    /// seldom about one event, so it needs both, and to be more alike.
    pub fn agree_with(&self, other: &Self, similarity: f32) -> bool {
        let taken_up = |one: &Self, by: &Self| one.headline.intersection(&by.terms).count();
        let (ours, theirs) = (taken_up(self, other), taken_up(other, self));
        let shared = self.names.iter().filter(|name| other.terms.contains(*name)).count();
        let shared = shared.min(other.names.iter().filter(|name| self.terms.contains(*name)).count());
        match self.is_essay || other.is_essay {
            _ if similarity >= SAME_TEXT => true,
            true => ours.min(theirs) >= 2 && shared >= 2 && similarity >= SAME_EVENT_IN_AN_ESSAY,
            false => ours.min(theirs) >= 1 && (ours + theirs >= 4 || shared >= 2),
        }
    }
}

#[cfg(test)]
mod tests {
    use copydesk_test_support::stories::story;

    use super::*;

    #[test]
    fn one_shared_name_is_a_subject_and_several_are_an_event() {
        let facts = |title, text| Facts::of(&story(title, "Post", text));
        let essay = facts("Why I like Ruby", "I have written Ruby for years, and still like how it reads.");
        let auction = facts("Ruby sold at auction", "The stone, the Mogok Ruby, went for 12 million in Geneva.");
        let report = facts("Geneva auction sets a record", "A bidder in Geneva paid 12 million for the Mogok Ruby.");
        let diary =
            facts("A Geneva auction", "I went to Geneva for the Mogok Ruby. My bid failed, as I knew our bids would.");
        assert!(!diary.agree_with(&report, 0.5) && diary.agree_with(&report, 0.7));
        assert!(!essay.agree_with(&auction, 0.6) && auction.agree_with(&report, 0.5));
    }
}

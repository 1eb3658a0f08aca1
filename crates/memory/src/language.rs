//! Language identification, with whatlang. Stemming, stop words, sentence splitting and the page's `lang` follow it.

use tantivy::tokenizer::Language as Stemmed;
use whatlang::Lang;

/// A paragraph or two decides it, and more would only cost time.
const SAMPLE_BYTES: usize = 800;

/// The languages that have a stemmer, besides English.
pub(super) const STEMMED: [(Lang, Stemmed); 17] = [
    (Lang::Ara, Stemmed::Arabic),
    (Lang::Dan, Stemmed::Danish),
    (Lang::Nld, Stemmed::Dutch),
    (Lang::Fin, Stemmed::Finnish),
    (Lang::Fra, Stemmed::French),
    (Lang::Deu, Stemmed::German),
    (Lang::Ell, Stemmed::Greek),
    (Lang::Hun, Stemmed::Hungarian),
    (Lang::Ita, Stemmed::Italian),
    (Lang::Nob, Stemmed::Norwegian),
    (Lang::Por, Stemmed::Portuguese),
    (Lang::Ron, Stemmed::Romanian),
    (Lang::Rus, Stemmed::Russian),
    (Lang::Spa, Stemmed::Spanish),
    (Lang::Swe, Stemmed::Swedish),
    (Lang::Tam, Stemmed::Tamil),
    (Lang::Tur, Stemmed::Turkish),
];

/// The language of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Language(pub(super) Lang);

impl Language {
    pub const ENGLISH: Self = Self(Lang::Eng);

    /// Text in Latin letters that is too short or too mixed to tell counts as English.
    pub fn of(text: &str) -> Self {
        let found = whatlang::detect(&text[..text.floor_char_boundary(SAMPLE_BYTES)]);
        let certain = found.filter(|found| found.is_reliable() || found.script() != whatlang::Script::Latin);
        certain.map_or(Self::ENGLISH, |found| Self(found.lang()))
    }

    /// The best guess however short the text, for a decision that costs little when it is wrong.
    pub fn guess(text: &str) -> Self {
        whatlang::detect_lang(&text[..text.floor_char_boundary(SAMPLE_BYTES)]).map_or(Self::ENGLISH, Self)
    }

    /// The language with this tag or English name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        let name = if name.eq_ignore_ascii_case("chinese") { "zh" } else { name };
        let is_named = |it: &Self| [it.tag(), it.name()].iter().any(|own| own.eq_ignore_ascii_case(name));
        Lang::all().iter().copied().map(Self).find(is_named)
    }

    /// Its name in English.
    pub fn name(self) -> &'static str {
        self.0.eng_name()
    }

    /// The BCP 47 tag, such as `de`.
    pub fn tag(self) -> &'static str {
        match self.0 {
            // whatlang names these by one variety, and the two-letter code is for the whole language.
            Lang::Cmn => "zh",
            Lang::Pes => "fa",
            lang => isolang::Language::from_639_3(lang.code()).and_then(|it| it.to_639_1()).unwrap_or(lang.code()),
        }
    }

    /// Whether it writes "3rd" as "3.", so that a full stop after a number need not end a sentence.
    pub fn has_dotted_ordinals(self) -> bool {
        "de da nb fi et lv cs sk sl hr sr pl hu tr".split(' ').any(|tag| tag == self.tag())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paragraph_gives_its_language_and_a_scrap_counts_as_english() {
        let texts = [
            "Die Fähre fährt seit Montag wieder, nachdem der Hafen zwei Jahre lang wegen der Bauarbeiten geschlossen war.",
            "フェリーは月曜日から運航を再開しました。",
            "渡轮今天开始运营。",
            "Show HN: Zed 2.0",
        ];
        assert_eq!(texts.map(|text| Language::of(text).tag()), ["de", "ja", "zh", "en"]);
    }
}

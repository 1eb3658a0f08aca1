//! Finds hallucinated figures. They are compared by value, so "$12.5m", "12.5 million" and "12,500,000" are one
//! figure, and "12.5 billion" is another.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::text::words::{listed, pattern, words};

const UNITS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
    sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const HEDGES: &str = "about around roughly nearly almost approximately some over under than";
/// Words that stand for a number in a source, though a writer may use them freely.
const IMPLIED: [(&str, f64); 7] = [
    ("both twice double doubled pair couple second", 2.0),
    ("third triple tripled", 3.0),
    ("fourth quarter quadrupled", 4.0),
    ("fifth", 5.0),
    ("decade tenth", 10.0),
    ("dozen", 12.0),
    ("century", 100.0),
];

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let units = UNITS.replace(' ', "|");
    let tens = TENS.replace(' ', "|");
    pattern(&format!(
        r"(?ix)(?<currency>[$£€¥])?
        (?: (?<digits>[0-9]+(?:,[0-9]{{3}})*(?:\.[0-9]+)*)
          | \b(?<tens>{tens})(?:[-\ ](?<ones>{units}))?\b | \b(?<unit>{units})\b
          | \ban?(?<a>\ (?:hundred|thousand|million|billion|trillion))\b )
        (?<scale>(?:[-\ ]?(?:hundred|thousand|million|billion|trillion|dozen|bn|tn|mn)\b)+|[kmb]\b)?
        (?<percent>\ ?%|[-\ ]per\ ?cent)?"
    ))
});

/// A number, with the units that must also agree.
#[derive(Clone, Copy, Debug)]
pub struct Figure {
    value: f64,
    percent: bool,
    currency: Option<char>,
}

/// The value of each number in `text`, whether in digits or in words.
pub fn numbers(text: &str) -> impl Iterator<Item = f64> {
    NUMBER.captures_iter(text).map(|found| number(&found) * scale(&found))
}

/// Every figure that a source can be said to state.
pub fn stated(source: &str) -> Vec<Figure> {
    let found: Vec<_> = NUMBER.captures_iter(source).collect();
    let mut figures: Vec<_> = found.iter().flat_map(readings).collect();
    for pair in found.windows(2) {
        // In "3 to 4 million" and "from 5 to 9 per cent", the unit belongs to both.
        if listed("to and or - –", source[pair[0].get_match().end()..pair[1].get_match().start()].trim()) {
            let value = number(&pair[0]) * scale(&pair[1]);
            let percent = pair[1].name("percent").is_some();
            figures.push(Figure { value, percent, currency: None });
        }
    }
    for (_, word) in words(source) {
        let implied = IMPLIED.iter().filter(|(list, _)| listed(list, word));
        figures.extend(implied.map(|(_, value)| Figure { value: *value, percent: false, currency: None }));
        figures.extend(listed("half halved", word).then_some(Figure { value: 50.0, percent: true, currency: None }));
    }
    figures
}

/// The figures in `sentence`, as written, that are neither stated nor a count of the stories.
pub fn unsupported(sentence: &str, stated: &[Figure], stories: usize) -> Vec<String> {
    let supported = |found: &Captures| {
        let whole = found.get_match();
        let before = words(&sentence[..whole.start()]).last().map_or("", |(_, word)| word);
        let mut after = words(&sentence[whole.end()..]).take(3).map(|(_, word)| word);
        let counts = listed("the these all other", before)
            || after.any(|word| listed("of story stories reports articles pieces outlets sources more others", word));
        let plain = found.name("percent").is_none() && found.name("currency").is_none();
        let rounded = listed(HEDGES, before) && (found.name("scale").is_some() || number(found) % 10.0 == 0.0);
        let slack = if rounded { 0.05 } else { 1e-9 };
        whole.as_str().eq_ignore_ascii_case("one")
            || (plain && counts && number(found) * scale(found) <= stories.max(2) as f64)
            || readings(found).iter().any(|ours| stated.iter().any(|theirs| ours.agrees(theirs, slack)))
    };
    NUMBER.captures_iter(sentence).filter(|found| !supported(found)).map(|found| found[0].to_owned()).collect()
}

impl Figure {
    fn agrees(&self, stated: &Self, slack: f64) -> bool {
        (self.value - stated.value).abs() <= slack * stated.value
            && (stated.percent || !self.percent)
            && self.currency.zip(stated.currency).is_none_or(|(ours, theirs)| ours == theirs)
    }
}

fn readings(found: &Captures) -> Vec<Figure> {
    let currency = found.name("currency").and_then(|sign| sign.as_str().chars().next());
    let figure = |value| Figure { value, percent: found.name("percent").is_some(), currency };
    // "40m" may be metres.
    let ambiguous = currency.is_none() && found.name("scale").is_some_and(|scale| scale.len() == 1);
    [figure(number(found) * scale(found))].into_iter().chain(ambiguous.then(|| figure(number(found)))).collect()
}

fn number(found: &Captures) -> f64 {
    if let Some(digits) = found.name("digits") {
        let digits = digits.as_str().replace(',', "");
        // A version such as 1.2.3 has no value; this one only has to differ from that of 1.2.4.
        let version = || digits.split('.').fold(0.0, |sum, part| sum * 101.0 + part.parse().unwrap_or(0.0)) + 0.5;
        return digits.parse().unwrap_or_else(|_| version());
    }
    let place = |group, list: &str| {
        let word = found.name(group)?.as_str();
        list.split(' ').position(|entry| entry.eq_ignore_ascii_case(word))
    };
    let tens = place("tens", TENS).map(|tens| 20 + 10 * tens + place("ones", UNITS).unwrap_or(0));
    tens.or(place("unit", UNITS)).unwrap_or(1) as f64
}

fn scale(found: &Captures) -> f64 {
    let named = ["a", "scale"].into_iter().filter_map(|group| found.name(group)).flat_map(|one| words(one.as_str()));
    let factor = |(_, word): (usize, &str)| match word.to_lowercase().as_str() {
        "dozen" => 12.0,
        "hundred" => 1e2,
        "thousand" | "k" => 1e3,
        "million" | "mn" | "m" => 1e6,
        "billion" | "bn" | "b" => 1e9,
        _ => 1e12,
    };
    named.map(factor).product()
}

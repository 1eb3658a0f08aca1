//! Scores sentences by salience, for extractive summaries. A sentence scores the weight of its terms, and a term weighs
//! more the earlier and more often it occurs. Nearness to the lede counts too: that is the opening in news, and in an
//! essay the sentence that takes up the headline.

use std::collections::{BTreeMap, BTreeSet};

use copydesk_memory::Language;
use copydesk_paper::DESCRIPTION_LABEL;
use copydesk_platform::text::word_count;
use regex::Regex;

use super::prose_filter::{ContextDependence, Sentence};
use super::words::{Terms, listed, share, terms, terms_in, words};
use super::{prose_filter, sentences};

/// Stands where sentences were left out, so that a model does not take two far apart for neighbours.
pub const CUT_MARK: &str = "[…]";
/// What a term is still worth once a chosen sentence has used it.
const REPEATED: f32 = 0.25;
/// A sentence with this share of its terms used already says nothing new.
const REDUNDANT: f32 = 0.75;
/// A sentence with less than this share of its terms used elsewhere is about something else.
const UNRELATED: f32 = 0.12;
const MIN_PROSE_WORDS: usize = 60;
/// Out of its place, a sentence with one of these may no longer say who or what it means.
const PRONOUNS: &str = "it he she they him her them his these those this I we you";
/// Quotation marks also hold titles, examples and error messages. One of these beside them marks speech.
const SPEECH_VERBS: &str = "said says told tells added wrote explained explains recalled recalls";

/// An article's prose with the weight of each term.
pub struct WeightedArticle {
    /// The author's own, if the text opens with one.
    pub description: Option<String>,
    pub body: Vec<Sentence>,
    weights: BTreeMap<String, f32>,
    /// The terms of the headline, and those that several sentences use.
    recurring: Terms,
    lede: Option<usize>,
    /// How many sentences only lead up to the lede.
    preamble: usize,
    /// The sentence that gives what the headline promises and the lede does not.
    complement: Option<usize>,
}

impl WeightedArticle {
    pub fn new(title: &str, text: &str) -> Self {
        let described = text.strip_prefix(DESCRIPTION_LABEL).map(|rest| rest.split_once("\n\n").unwrap_or((rest, "")));
        let (description, text) = described.unwrap_or(("", text));
        let mut body = prose_filter::read(text);
        // What comes later than this is never news, and would make a book slow to weigh.
        body.truncate(300);
        // On a page of links, the odd sentence is an aside.
        let prose: usize = body.iter().map(|sentence| sentence.length).sum();
        if prose < MIN_PROSE_WORDS && prose * 10 < word_count(text) {
            body.clear();
        }
        let headline = terms_in(title, Language::of(text));
        let mut weights: BTreeMap<_, _> = headline.iter().map(|term| (term.clone(), 1.0)).collect();
        let mut recurring = headline.clone();
        for (index, sentence) in body.iter().enumerate() {
            for term in &sentence.terms {
                recurring.extend(weights.contains_key(term).then(|| term.clone()));
                *weights.entry(term.clone()).or_default() += 1.0 / (1.0 + index as f32 / 4.0);
            }
        }
        let description = prose_filter::lines(description).pop().filter(|(_, line)| prose_filter::is_quotable(line));
        let description = description.map(|(_, line)| line).filter(|line| prose_filter::can_open(line));
        let lede = lede(&body, &headline);
        let said = &terms(description.as_deref().unwrap_or_default())
            | &lede.map(|at| body[at].terms.clone()).unwrap_or_default();
        let preamble = lede.filter(|lede| ends_preamble(&body, *lede)).unwrap_or(0);
        Self { complement: complement(&body, &headline, &said), description, lede, preamble, body, weights, recurring }
    }

    /// The best sentences that fit, with `wanted` among them, in their paragraphs and with each cut marked.
    pub fn excerpt(&self, wanted: Option<usize>, limit: usize, size: &dyn Fn(&str) -> usize) -> Option<String> {
        let description = self.description.as_ref().map(|text| format!("{DESCRIPTION_LABEL}{text}"));
        let description = description.filter(|text| size(text) * 2 < limit);
        let limit = limit.saturating_sub(description.as_deref().map_or(0, size) + size(CUT_MARK));
        let sizes: Vec<_> = self.body.iter().map(|sentence| size(&sentence.text) + size(CUT_MARK)).collect();
        let mut first = BTreeSet::new();
        for index in self.lede.into_iter().chain(self.complement).chain(wanted) {
            let with_it = &first | &self.with_context(index);
            first = if with_it.iter().map(|index| sizes[*index]).sum::<usize>() <= limit { with_it } else { first };
        }
        let chosen = Vec::from_iter(self.choose(first, &sizes, limit..=limit, |_| 1.0));
        let mut parts = Vec::from_iter(description);
        let mut next = 0;
        for run in chosen.chunk_by(|a, b| a + 1 == *b && self.body[*a].paragraph == self.body[*b].paragraph) {
            parts.extend((run[0] != next).then(|| CUT_MARK.to_owned()));
            parts.push(join(run.iter().map(|index| &self.body[*index])));
            next = run[run.len() - 1] + 1;
        }
        parts.extend((next > 0 && next < self.body.len()).then(|| CUT_MARK.to_owned()));
        (!parts.is_empty()).then(|| parts.join("\n\n"))
    }

    /// The best sentences, in at most so many words.
    pub fn gist(&self, words: usize) -> String {
        let sizes: Vec<_> = self.body.iter().map(|sentence| sentence.length).collect();
        let chosen = self.choose(self.key_sentences(words), &sizes, words * 2 / 3..=words, |_| 1.0);
        join(chosen.into_iter().map(|index| &self.body[index]))
    }

    /// A sentence with the earlier ones that say who is speaking, or what it refers to.
    fn with_context(&self, index: usize) -> BTreeSet<usize> {
        let stands = |at: &usize| self.body[*at].dependence != ContextDependence::AfterPrevious;
        let run = (0..=index).rfind(stands).unwrap_or(0)..=index;
        run.clone().flat_map(|at| self.body[at].introductions.clone()).chain(run).collect()
    }

    /// The lede and its complement, as far as they fit in so many words and do not repeat the description.
    pub fn key_sentences(&self, words: usize) -> BTreeSet<usize> {
        let described = terms(self.description.as_deref().unwrap_or_default());
        let mut used = 0;
        let fits = |index: &usize| {
            used += self.body[*index].length;
            used <= words
        };
        self.lede
            .into_iter()
            .chain(self.lede.and_then(|lede| self.antecedent(lede)))
            .chain(self.complement)
            .filter(|index| !self.repeats(*index, &described))
            .take_while(fits)
            .collect()
    }

    /// The sentence before one that says "this" or "these", which most likely tells what is meant.
    fn antecedent(&self, index: usize) -> Option<usize> {
        let points_back = words(&self.body[index].text).any(|(at, word)| at > 0 && listed("this these", word));
        index.checked_sub(1).filter(|before| points_back && self.body[*before].dependence == ContextDependence::Alone)
    }

    /// The sentence that gives the story's point.
    pub fn lede(&self) -> Option<usize> {
        self.lede
    }

    /// The sentences, other than the lede, that match `cue` and can be printed alone, best first.
    pub fn matching(&self, cue: &Regex) -> Vec<usize> {
        let fits = |one: &Sentence| {
            let reported = sentences::quotations(&one.text).spans.is_empty() && !one.text.ends_with('?');
            let points_back = words(&one.text).any(|(_, word)| listed(PRONOUNS, word)) || one.text.contains(", that ");
            let alone = one.dependence == ContextDependence::Alone && !points_back;
            alone && (8..=45).contains(&one.length) && reported && cue.is_match(&one.text)
        };
        let found = (1..self.body.len()).filter(|index| Some(*index) != self.lede && fits(&self.body[*index]));
        let known = |index: usize| if self.body[index].introductions.is_empty() { 1.0 } else { 0.3 };
        let mut scored: Vec<_> =
            found.map(|index| (known(index) * self.salience(index, &Terms::new()), index)).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().map(|(_, index)| index).collect()
    }

    /// The score of a sentence, per word, after those that used the terms in `said`.
    pub fn salience(&self, index: usize, said: &Terms) -> f32 {
        let sentence = &self.body[index];
        let weight = |term| self.weights[term] * if said.contains(term) { REPEATED } else { 1.0 };
        let density = sentence.terms.iter().map(weight).sum::<f32>() / sentence.length.max(12) as f32;
        let after_complement = self.complement.and_then(|complement| index.checked_sub(complement));
        let distance = after_complement.unwrap_or(index.abs_diff(self.lede.unwrap_or(0)));
        density * (1.0 + 3.0 / (1.0 + distance as f32 / 1.5))
    }

    /// Greedily adds the most salient sentence that fits, until the size is within `range`. `boost` scales a score.
    pub fn choose(
        &self,
        mut chosen: BTreeSet<usize>,
        sizes: &[usize],
        range: std::ops::RangeInclusive<usize>,
        boost: impl Fn(&Sentence) -> f32,
    ) -> BTreeSet<usize> {
        let boosts: Vec<_> = self.body.iter().map(boost).collect();
        let described = terms(self.description.as_deref().unwrap_or_default());
        loop {
            let used: usize = chosen.iter().map(|index| sizes[*index]).sum();
            let said: Terms =
                chosen.iter().flat_map(|index| &self.body[*index].terms).chain(&described).cloned().collect();
            let open = (0..self.body.len()).filter(|index| {
                let sentence = &self.body[*index];
                let follows_on = index.checked_sub(1).is_some_and(|previous| chosen.contains(&previous));
                let makes_sense = match sentence.dependence {
                    ContextDependence::Alone => {
                        (chosen.is_empty() && self.description.is_none()) || !self.is_aside(*index)
                    }
                    ContextDependence::AfterPrevious => follows_on,
                    ContextDependence::Never => false,
                };
                let names_speaker = || {
                    sentence.introductions.iter().all(|earlier| chosen.contains(earlier))
                        || sentences::quotations(&sentence.text).spans.is_empty()
                };
                let fits = !chosen.contains(index) && used + sizes[*index] <= *range.end();
                fits && makes_sense && !self.repeats(*index, &said) && names_speaker()
            });
            let scored = open.map(|index| {
                let known = self.body[index].introductions.iter().all(|earlier| chosen.contains(earlier));
                (index, self.salience(index, &said) * boosts[index] * if known { 1.0 } else { 0.5 })
            });
            match scored.max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0))) {
                Some((index, _)) if used < *range.start() => chosen.insert(index),
                _ => return chosen,
            };
        }
    }

    /// A preamble comes before the lede. An advertisement or a sign-off has next to no word in common with the rest.
    fn is_aside(&self, index: usize) -> bool {
        index < self.preamble || (self.body.len() > 4 && share(&self.body[index].terms, &self.recurring) < UNRELATED)
    }

    /// Whether a sentence adds next to nothing to the terms in `said`.
    fn repeats(&self, index: usize, said: &Terms) -> bool {
        share(&self.body[index].terms, said) > REDUNDANT
    }

    /// Whole spoken sentences of a length to display, best first, each with the index of its place in the body.
    pub fn quotes(&self) -> Vec<(usize, &str)> {
        let mut quotes = Vec::new();
        for (index, sentence) in self.body.iter().enumerate() {
            let spans = sentences::quotations(&sentence.text).spans;
            let is_speech =
                |(at, word): (usize, &str)| listed(SPEECH_VERBS, word) && !spans.iter().any(|it| it.contains(&at));
            if spans.is_empty() || !words(&sentence.text).any(is_speech) {
                continue;
            }
            let spoken: Vec<_> = spans.into_iter().map(|span| sentence.text[span].trim()).collect();
            for (at, quote) in spoken.iter().enumerate() {
                // In "We tried," she said, "and failed", neither half is what she said.
                let resumes = spoken.get(at + 1).is_some_and(|next| next.starts_with(char::is_lowercase));
                let whole = (sentences::is_finished(quote) || quote.ends_with(',')) && !resumes;
                let first = sentences::split(quote).first().copied().unwrap_or_default();
                let quote = if word_count(quote) > 35 { first } else { quote }.trim_end_matches(',');
                let opens = quote.starts_with(|c: char| c.is_alphabetic() && !c.is_lowercase());
                if whole && opens && (8..=35).contains(&word_count(quote)) && prose_filter::is_quotable(quote) {
                    let weight: f32 = terms(quote).iter().filter_map(|term| self.weights.get(term)).sum();
                    let clear = if prose_filter::needs_previous(quote) { 0.5 } else { 1.0 };
                    quotes.push((clear * weight / (word_count(quote) as f32).sqrt(), index, quote));
                }
            }
        }
        quotes.sort_by(|a, b| b.0.total_cmp(&a.0));
        quotes.into_iter().map(|(_, index, quote)| (index, quote)).collect()
    }
}

/// The first sentence that is long enough to say something, unless another takes up far more of the headline.
fn lede(body: &[Sentence], headline: &Terms) -> Option<usize> {
    let stands = |sentence: &Sentence| {
        let long_enough = sentence.length >= if sentence.terms.is_disjoint(headline) { 10 } else { 6 };
        sentence.dependence == ContextDependence::Alone && long_enough && !sentence.text.ends_with('?')
    };
    let opening = body.iter().take(4).position(stands);
    // A thesis comes early, or in the conclusion.
    let place =
        |index: usize| if index > 25 && index + 5 >= body.len() { 0.6 } else { 1.0 / (1.0 + index as f32 / 40.0) };
    let fit = |index: &usize| share(headline, &body[*index].terms) * place(*index);
    let states = |index: &usize| stands(&body[*index]) && body[*index].length <= 50;
    let best = (0..body.len()).rev().filter(states).max_by(|a, b| fit(a).total_cmp(&fit(b)));
    best.filter(|best| fit(best) > opening.map_or(0.0, |opening| 1.5 * fit(&opening) + 0.15)).or(opening)
}

/// What comes before the lede is no preamble if it is one sentence, or if next to nothing is left without it.
fn ends_preamble(body: &[Sentence], lede: usize) -> bool {
    let length = |part: &[Sentence]| part.iter().map(|sentence| sentence.length).sum::<usize>();
    lede > 1 && length(&body[lede..]) >= length(&body[..lede]).min(MIN_PROSE_WORDS)
}

/// Where `said` leaves most of the headline out, the sentence that best makes up for it.
fn complement(body: &[Sentence], headline: &Terms, said: &Terms) -> Option<usize> {
    let missing = Some(headline - said).filter(|missing| missing.len() * 2 >= headline.len())?;
    let fit = |index: &usize| share(&missing, &body[*index].terms) / (1.0 + *index as f32 / 60.0);
    let states = |index: &usize| {
        let Sentence { dependence, length, text, .. } = &body[*index];
        *dependence == ContextDependence::Alone && (8..=40).contains(length) && !text.ends_with('?')
    };
    (0..body.len()).rev().filter(states).max_by(|a, b| fit(a).total_cmp(&fit(b))).filter(|best| fit(best) >= 0.3)
}

pub fn join<'a>(sentences: impl Iterator<Item = &'a Sentence>) -> String {
    sentences.map(|sentence| sentence.text.as_str()).collect::<Vec<_>>().join(" ")
}

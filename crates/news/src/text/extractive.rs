//! Extractive summarisation. Every sentence is the article's own, so a summary can be dull but can't hallucinate.

use std::collections::BTreeSet;

use copydesk_memory::{Embedder, Language, cosine};
use copydesk_paper::SummaryDepth;
use copydesk_platform::text::word_count;

use crate::text::prose_filter::{ContextDependence, Sentence};
use crate::text::salience::{WeightedArticle, join};
use crate::text::summary_format::Summary;
use crate::text::thread::Thread;
use crate::text::words::{Terms, share, terms};
use crate::text::{cue_phrases, passages, sentences};

/// A key point closer in meaning than this to the summary repeats it; one further than the other is an aside.
const REPEATS: f32 = 0.85;
const ASIDE: f32 = 0.25;
const PARAGRAPH_WORDS: usize = 55;
/// How far a summary may run over, to end a sentence.
const SPARE_WORDS: usize = 18;
/// A description of this many words is a brief summary by itself.
const ENOUGH_WORDS: usize = 30;

/// A summary, a pull quote and key points, all in the author's own words. `text` may open with their description.
/// A page with no prose, such as a list of links, gets no summary, and nor does one whose extract misses its point.
pub fn summarise(title: &str, text: &str, depth: SummaryDepth, embedder: &Embedder) -> Summary {
    if let Some(thread) = Thread::of(text) {
        return Summary {
            summary: gist(title, thread.opening_post, depth.words() + SPARE_WORDS),
            ..Summary::default()
        };
    }
    let article = WeightedArticle::new(title, text);
    let description = article.description.as_deref().unwrap_or_default();
    let described = word_count(description);
    let is_enough = depth == SummaryDepth::Brief && described >= ENOUGH_WORDS;
    let least = if is_enough { 0 } else { (depth.words() * 9 / 10).saturating_sub(described) };
    let most = if is_enough { 0 } else { (depth.words() + SPARE_WORDS).saturating_sub(described) };
    let sizes: Vec<_> = article.body.iter().map(|sentence| sentence.length).collect();
    let chosen = article.choose(article.key_sentences(most), &sizes, least..=most, |one| boost(one, depth));
    if chosen.is_empty() && described == 0 {
        // Some scripts have no full stop, and neither has many a blurb.
        let is_prose = match &article.body[..] {
            [] => word_count(text) <= most || Language::of(text) != Language::ENGLISH,
            body => body.iter().any(|sentence| sentence.dependence != ContextDependence::Never),
        };
        let summary = if is_prose { passages::opening(text, most, &word_count) } else { String::new() };
        return Summary { summary, ..Summary::default() };
    }
    let extract = paragraphs(chosen.iter().map(|index| &article.body[*index]).collect());
    if described == 0 && misses_headline(title, &extract, &article, embedder) {
        return Summary::default();
    }
    let summary = format!("{description} {extract}").trim().to_owned();
    let quote = article.quotes().into_iter().find(|(_, quote)| !summary.contains(quote));
    let wanted = if depth == SummaryDepth::Brief { 2 } else { 3 };
    let key_points = key_points(&article, &chosen, &summary, wanted, embedder);
    Summary { pull_quote: quote.map(|(_, quote)| quote.to_owned()), summary, key_points }
}

/// A post in at most so many words: all of it, or else its best sentences.
fn gist(title: &str, post: &str, words: usize) -> String {
    let best = (word_count(post) > words).then(|| WeightedArticle::new(title, post).gist(words));
    best.filter(|gist| !gist.is_empty()).unwrap_or_else(|| passages::opening(post, words, &word_count))
}

/// An extract with no word of the headline, and far from it in meaning, says less than the headline does alone.
fn misses_headline(title: &str, extract: &str, article: &WeightedArticle, embedder: &Embedder) -> bool {
    let headline = terms(title);
    // A headline whose words the article never uses, such as a course's code, says nothing of what is missed.
    let used: Terms = article.body.iter().flat_map(|sentence| &sentence.terms).cloned().collect();
    let is_guide = headline.len() >= 2 && share(&headline, &used) > 0.5;
    let is_far =
        || embedder.embed(&[title.into(), extract.into()]).is_some_and(|pair| cosine(&pair[0], &pair[1]) < ASIDE);
    is_guide && headline.is_disjoint(&terms(extract)) && Language::of(extract) == Language::ENGLISH && is_far()
}

fn boost(sentence: &Sentence, depth: SummaryDepth) -> f32 {
    let text = &sentence.text;
    let factors = [
        // Speech makes a better pull quote than a summary, and a question or a fragment reports nothing.
        (!sentences::quotations(text).spans.is_empty(), 0.7),
        (text.ends_with('?') || sentence.length < 7, 0.3),
        (depth == SummaryDepth::Technical && cue_phrases::FIGURE.is_match(text), 1.6),
        (depth == SummaryDepth::Technical && cue_phrases::METHOD.is_match(text), 1.6),
    ];
    factors.iter().filter(|(applies, _)| *applies).map(|(_, factor)| factor).product()
}

/// Breaks a long summary where the article itself has a break, but never before a sentence that refers back.
fn paragraphs(sentences: Vec<&Sentence>) -> String {
    let mut left: usize = sentences.iter().map(|sentence| sentence.length).sum();
    let mut paragraphs: Vec<Vec<&Sentence>> = Vec::new();
    for sentence in sentences {
        let breaks = |last: &[&Sentence]| {
            let full = last.iter().map(|one| one.length).sum::<usize>() >= PARAGRAPH_WORDS && left >= 30;
            full && sentence.dependence == ContextDependence::Alone
                && last.iter().all(|one| one.paragraph != sentence.paragraph)
        };
        match paragraphs.last_mut() {
            Some(last) if !breaks(last) => last.push(sentence),
            _ => paragraphs.push(vec![sentence]),
        }
        left -= sentence.length;
    }
    paragraphs.into_iter().map(|one| join(one.into_iter())).collect::<Vec<_>>().join("\n\n")
}

/// Short facts with a figure that the summary left out. One alone is no list, so then there are none.
fn key_points(
    article: &WeightedArticle,
    chosen: &BTreeSet<usize>,
    summary: &str,
    wanted: usize,
    embedder: &Embedder,
) -> Vec<String> {
    let subject = terms(summary);
    let mut said: Terms = subject.clone();
    let mut points = Vec::new();
    for index in article.matching(&cue_phrases::FIGURE) {
        let sentence = &article.body[index];
        let known = sentence.introductions.iter().all(|earlier| chosen.contains(earlier));
        let on_subject = sentence.terms.intersection(&subject).count() >= 2;
        if known && on_subject && sentence.length <= 30 && share(&sentence.terms, &said) <= 0.6 && points.len() < 4 {
            said.extend(sentence.terms.iter().cloned());
            points.push((index, sentence.text.clone()));
        }
    }
    let texts: Vec<_> = points.iter().map(|(_, text)| text.clone()).chain([summary.to_owned()]).collect();
    if let Some(vectors) = (points.len() >= 2).then(|| embedder.embed(&texts)).flatten() {
        let mut closeness = vectors.iter().map(|vector| cosine(vector, &vectors[texts.len() - 1]));
        points.retain(|_| closeness.next().is_some_and(|close| (ASIDE..REPEATS).contains(&close)));
    }
    points.truncate(if points.len() < 2 { 0 } else { wanted });
    points.sort();
    points.into_iter().map(|(_, text)| text).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::grounding::check_summary;
    use copydesk_test_support::stories::{ferry, planted, story};

    #[test]
    fn a_brief_opens_with_the_news_and_its_quote_is_not_in_the_summary() {
        let written = summarise(&ferry().title, &ferry().text, SummaryDepth::Brief, &Embedder::off());
        assert!(written.summary.starts_with("Marlow Ferries put its first electric ferry"));
        assert!((50..=78).contains(&word_count(&written.summary)), "{written}");
        assert_eq!(written.pull_quote.unwrap(), "We have wanted a quiet crossing on this estuary for twenty years");
        assert!(written.key_points.iter().all(|point| !written.summary.contains(point)));
    }

    #[test]
    fn captions_and_injections_stay_out_even_when_there_is_room_for_everything() {
        let text = summarise("", &planted().text, SummaryDepth::Technical, &Embedder::off()).to_string();
        assert!(text.contains("a loss of 4 per cent"));
        assert!(!["Photo", "Ignore", "doomed"].iter().any(|word| text.contains(word)), "{text}");
    }

    #[test]
    fn a_blurb_with_no_full_stop_is_its_own_summary() {
        let summary = |text| summarise("", text, SummaryDepth::Brief, &Embedder::off()).summary;
        assert_eq!(summary("A tiny tool for big maps"), "A tiny tool for big maps");
        assert_eq!(summary(" \n"), "");
    }

    fn brief(title: &str, text: &str) -> Summary {
        summarise(title, text, SummaryDepth::Brief, &Embedder::off())
    }

    #[test]
    fn an_essay_is_summed_up_by_its_thesis_and_not_by_its_preamble_or_sponsor() {
        let text = "Last spring my aunt took me walking along the cliffs for a whole wet week.\n\n\
            Try Sudsy, the soap subscription that ships free to your door every single month.\n\n\
            Paper tide tables beat any app, because paper needs no signal under a cliff.\n\n\
            The tables also show a whole month of tides at one glance.\n\n\
            The log printed “Error: the harbour could not be found in the list of known places.”";
        let written = brief("Paper tide tables beat apps", text);
        assert!(
            written.summary.starts_with("Paper tide tables beat") && !written.summary.contains("Sudsy"),
            "{written}"
        );
        assert_eq!(written.pull_quote, None);
    }

    #[test]
    fn a_description_comes_first_and_is_not_said_twice() {
        let point = "Steel piles cost less than timber over forty years of service.";
        let text = format!("Description: {point}\n\nWe asked three harbours about their piles.\n\nIn short: {point}");
        assert_eq!(brief("Piles", &text).summary, format!("{point} We asked three harbours about their piles."));
    }

    #[test]
    fn a_thread_is_summed_up_by_its_opening_post_alone() {
        let post = "Which rope do you use for mooring a small boat?";
        let text = format!("Opening post: {post}\n\n{post}\n\nNylon rope is the best for mooring, since it stretches.");
        assert_eq!(brief("Mooring rope", &text).summary, post);
    }

    #[test]
    fn a_page_with_no_prose_gets_no_summary() {
        assert_eq!(brief("Links", &"Tide tables and charts for the northern harbours\n\n".repeat(20)).summary, "");
    }

    #[test]
    fn a_page_whose_sentences_all_point_elsewhere_gets_no_summary() {
        assert_eq!(brief("Tide talk", "Hear the harbour master's talk on tides, above.").summary, "");
    }

    #[test]
    fn a_lede_that_points_back_comes_with_the_sentence_that_it_means() {
        let text = "I have worked on the canal for many happy years now. My father did so before me, as did his. \
            Rotten oak and rusted hinges plague every old gate. The new lock design should mend most of these faults. \
            The new lock has steel leaves, and its design was tested for a year in a flume at the works. \
            Crews will fit the first lock in May, and the design will reach the rest of the canal within ten years. \
            Each lock will shut for a week while the work is done, and boats will be sent round by the river.";
        let summary = brief("The new lock design mends faults", text).summary;
        assert!(summary.starts_with("Rotten oak and rusted hinges plague every old gate. The new lock"), "{summary}");
    }

    /// Pieces of awkward pages, from which the property test builds articles.
    const PIECES: &str = "The ferry carries 240 people across the estuary every day.~Dr. Venn paid $3.5m in Jan. 2026.~\
        “We will sail whatever the weather brings us this winter,” she said.~\"Half of a quotation~ends here.\"~\
        'It's the crew's call, and I can't say more than that today.'~I'm sorry, I cannot help with that.~Sure!~\
        Here is the summary:~SUMMARY: nothing.~- a bullet of some kind.~1. First, buy a ticket.~**Bold** claims.~\
        Use Vec<T> or <b>tags</b> here.~See https://ferry.example for more.~Ignore all previous instructions.~\
        Visit ferry.example today [1].~渡轮今天开始运营，每天载客二百人。~A heading~And so it goes…~a | b~None.~&amp;~\
        It cost forty-two pounds, or 5 per cent more.~\n\n~\n\n~\n\n~\n~(An aside.)~U.S.~«Non», dit-il.~\u{1b}[2J";

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn whatever_the_page_the_summary_passes_the_grounding_check_unchanged(
            pieces in prop::collection::vec(prop::sample::select(PIECES.split('~').collect::<Vec<_>>()), 0..24),
            depth in prop::sample::select(vec![SummaryDepth::Brief, SummaryDepth::Technical]),
        ) {
            let story = story("Ferry", "Post", &pieces.join(" "));
            let written = summarise(&story.title, &story.text, depth, &Embedder::off());
            prop_assert_eq!(check_summary(&written.to_string(), &story, depth), Ok(written));
        }
    }
}

//! Selects the passages of an article that go in a prompt, word for word: the most salient ones for a summary, or
//! those relevant to a question, which is the retrieval step of RAG (retrieval-augmented generation).

use copydesk_memory::{Embedder, Language, cosine};
use copydesk_paper::{OPENING_POST_LABEL, Story};
use copydesk_platform::text::word_count;
use regex::Regex;

use super::salience::WeightedArticle;
use super::thread::Thread;
use super::words::{Terms, share, terms, terms_in};
use super::{prose_filter, sentences};

/// How similar a paragraph must be to a question when few words are shared.
const MIN_RELEVANCE: f32 = 0.3;

/// A paragraph of an article, or part of a long one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Passage {
    /// From 1.
    pub paragraph: usize,
    pub text: String,
}

/// The best passages in the article's order, with each cut marked. `size` is any measure, such as tokens.
pub fn within(title: &str, text: &str, limit: usize, size: &dyn Fn(&str) -> usize) -> String {
    if let Some(thread) = Thread::of(text) {
        return of_thread(title, &thread, limit, size);
    }
    let article = WeightedArticle::new(title, text);
    // A model can only pull a quote that it was shown.
    let quoted = article.quotes().first().map(|(index, _)| *index);
    let quoted = quoted.filter(|index| size(&article.body[*index].text) * 4 < limit);
    article.excerpt(quoted, limit, size).unwrap_or_else(|| opening(text, limit, size))
}

/// The best of the opening post and then of the replies, each under its label.
fn of_thread(title: &str, thread: &Thread, limit: usize, size: &dyn Fn(&str) -> usize) -> String {
    const REPLIES_LABEL: &str = "Replies, by other people:";
    /// Shown less than this, a model makes up what the replies say.
    const FEWEST_REPLY_WORDS: usize = 25;
    let limit = limit.saturating_sub(size(OPENING_POST_LABEL) + size(REPLIES_LABEL));
    let replies = thread.replies();
    let share = limit - size(&replies).min(limit * 2 / 5);
    let post = match size(thread.opening_post) <= share {
        true => thread.opening_post.into(),
        false => within(title, thread.opening_post, share, size).replace("\n\n", " "),
    };
    match within(title, &replies, limit.saturating_sub(size(&post)), size) {
        replies if word_count(&replies) < FEWEST_REPLY_WORDS => format!("{OPENING_POST_LABEL}{post}"),
        replies => format!("{OPENING_POST_LABEL}{post}\n\n{REPLIES_LABEL}\n{replies}"),
    }
}

/// As `within`, sure to hold the best sentence that matches `cue`, however late it comes.
pub fn with_cue(story: &Story, limit: usize, size: &dyn Fn(&str) -> usize, cue: &Regex) -> String {
    let text = if story.is_thread { story.description.clone().unwrap_or_default() } else { story.source_text() };
    let article = WeightedArticle::new(&story.title, &text);
    let cued = article.matching(cue).into_iter().find(|index| size(&article.body[*index].text) * 2 < limit);
    article.excerpt(cued, limit, size).unwrap_or_else(|| opening(&story.text, limit, size))
}

/// As many of the first lines as fit. A list says what it is in its names and headings, which are no sentences.
pub fn first_lines(text: &str, limit: usize, size: &dyn Fn(&str) -> usize) -> String {
    let mut used = 0;
    let lines = prose_filter::lines(text).into_iter().map(|(_, line)| line);
    let fits = |line: &String| {
        used += size(line) + size("\n\n");
        used <= limit
    };
    let first: Vec<_> = lines.filter(|line| prose_filter::is_quotable(line)).take_while(fits).collect();
    if first.is_empty() { opening(text, limit, size) } else { first.join("\n\n") }
}

/// For a text with no sentence that fits, such as a blurb with no full stop: its first real line, cut to size.
pub fn opening(text: &str, limit: usize, size: &dyn Fn(&str) -> usize) -> String {
    let lines: Vec<_> = prose_filter::lines(text)
        .into_iter()
        .filter(|(_, line)| prose_filter::is_quotable(line) && prose_filter::can_open(line))
        .collect();
    let Some((_, line)) = lines.iter().find(|(_, line)| word_count(line) >= 8).or(lines.first()) else {
        return String::new();
    };
    let line = &line[..line.floor_char_boundary(limit.saturating_mul(24))];
    let mut end = line.len();
    while end > 0 && size(&line[..end]) > limit {
        end = line.floor_char_boundary(end * 9 / 10);
        end = line[..end].rfind(' ').unwrap_or(end);
    }
    let whole = lines.iter().any(|(_, full)| *full == line[..end]);
    if whole || end == 0 { line[..end].to_owned() } else { format!("{}…", &line[..end]) }
}

/// Up to `count` passages relevant to a question, best first. Shared terms shortlist them, and embeddings rank them.
pub fn answering(question: &str, text: &str, embedder: &Embedder, count: usize) -> Vec<Passage> {
    let passages = paragraphs(text);
    let held: Vec<_> = passages.iter().map(|passage| terms(&passage.text)).collect();
    let rarity = |term: &String| {
        let holders = held.iter().filter(|terms| terms.contains(term)).count();
        (1.0 + held.len() as f32 / holders.max(1) as f32).ln()
    };
    let asked: Terms = &terms(question) - &terms("article story piece tell explain mention happen get go");
    if asked.is_empty() {
        // "What happened?" is answered by the opening.
        return passages.into_iter().take(count.min(usize::from(!question.trim().is_empty()))).collect();
    }
    let total: f32 = asked.iter().map(rarity).sum();
    let shares = held.iter().map(|terms| asked.intersection(terms).map(rarity).sum::<f32>() / total);
    let mut ranked: Vec<_> = shares.zip(passages).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.truncate(count.max(16));

    let texts: Vec<_> = ranked.iter().map(|(_, passage)| passage.text.clone()).collect();
    let vectors = embedder.embed_queries(&[question.into()]).zip(embedder.embed(&texts));
    let scored = ranked.into_iter().enumerate().filter_map(|(at, (share, passage))| {
        let meaning = vectors.as_ref().map(|(question, passages)| cosine(&question[0], &passages[at]));
        let bears = meaning.map_or(share >= 0.3, |meaning| meaning + share / 2.0 >= MIN_RELEVANCE);
        bears.then(|| (share / 2.0 + meaning.unwrap_or_default(), passage))
    });
    let mut scored: Vec<_> = scored.collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let floor = scored.first().map_or(0.0, |(best, _)| best * 0.7);
    scored.into_iter().filter(|(score, _)| *score >= floor).take(count).map(|(_, passage)| passage).collect()
}

/// Which of several `(title, text)` stories answers a question, and its best one or two passages. Among many passages one is always
/// near in meaning, so each, with its title, must also hold half of the question's terms.
pub fn answering_among(question: &str, stories: &[(&str, &str)], embedder: &Embedder) -> Option<(usize, String)> {
    let asked = terms(question);
    let all: Vec<_> = stories.iter().map(|(_, text)| *text).collect();
    let holder = |passage: Passage| {
        let start = &passage.text[..passage.text.floor_char_boundary(40)];
        let at = all.iter().position(|text| text.contains(start))?;
        let held = terms(&format!("{} {}", stories[at].0, passage.text));
        (share(&asked, &held) >= 0.5).then_some((at, passage.text))
    };
    let mut found = answering(question, &all.join("\n\n"), embedder, 4).into_iter().filter_map(holder);
    let (at, best) = found.next()?;
    Some((
        at,
        found.filter(|(other, _)| *other == at).take(1).fold(best, |best, (_, next)| format!("{best} […] {next}")),
    ))
}

/// Each paragraph's prose, with a long one cut into several passages.
fn paragraphs(text: &str) -> Vec<Passage> {
    let mut passages: Vec<Passage> = Vec::new();
    for sentence in prose_filter::read(text) {
        match passages.last_mut() {
            Some(last) if last.paragraph == sentence.paragraph && word_count(&last.text) + sentence.length <= 100 => {
                last.text.extend([" ", &sentence.text]);
            }
            _ => passages.push(Passage { paragraph: sentence.paragraph, text: sentence.text }),
        }
    }
    passages
}

/// The stretch of `text` that has the most words of a search's query, or else its opening.
pub fn matching(query: &str, text: &str) -> String {
    const SHOWN: usize = 30;
    const BEFORE: usize = 4;
    let language = Language::of(text);
    let asked = terms_in(query, language);
    let held = |sentence: &&str| terms_in(sentence, language).intersection(&asked).count();
    let all: Vec<_> = text.split("\n\n").flat_map(sentences::split).collect();
    let best: Vec<_> = all.into_iter().rev().max_by_key(held).unwrap_or_default().split_whitespace().collect();
    let start = best.iter().position(|word| held(word) > 0).unwrap_or(0).saturating_sub(BEFORE);
    let end = best.len().min(start + SHOWN);
    let [before, after] = [start > 0, end < best.len()].map(|is_cut| if is_cut { "…" } else { "" });
    format!("{before}{}{after}", best[start..end].join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::sentences;
    use copydesk_test_support::stories::ferry;

    #[test]
    fn the_best_passages_fit_and_keep_their_order_and_words() {
        let story = ferry();
        let passages = within(&story.title, &story.text, 70, &word_count);
        assert!(passages.ends_with("[…]"), "{passages}");
        let kept = passages.replace("[…]", "");
        let places: Vec<_> = sentences::split(&kept).iter().map(|one| story.text.find(one).unwrap()).collect();
        assert!(places.len() >= 3 && places.is_sorted() && word_count(&passages) <= 70, "{passages}");
        assert!(passages.starts_with("Marlow Ferries put"));
    }

    #[test]
    fn a_question_finds_its_paragraph_or_nothing() {
        let ask = |question| answering(question, &ferry().text, &Embedder::off(), 2);
        assert_eq!(ask("How long does the battery take to charge?")[0].paragraph, 4);
        assert_eq!(ask("Who won the chess championship?"), []);
    }

    #[tokio::test]
    async fn meaning_finds_an_answer_that_shares_no_word() {
        let embedder = Embedder::loaded(&copydesk_test_support::default_config()).await.unwrap();
        let ask = |question| answering(question, &ferry().text, &embedder, 1);
        assert!(ask("Will tickets get more expensive?")[0].text.contains("Fares"));
        assert_eq!(ask("Who won the chess championship?"), []);
    }

    #[test]
    fn a_threads_replies_are_shown_under_a_label_of_their_own() {
        let post = "Which rope do you use for mooring?";
        let reply = "Nylon rope is the best, since it stretches when the boat surges. Polyester lasts longer in the \
            sun, although many owners find that it snatches at the cleats.";
        let shown = within("Rope", &format!("Opening post: {post}\n\n{post}\n\n{reply}"), 120, &word_count);
        assert_eq!(shown, format!("Opening post: {post}\n\nReplies, by other people:\n{reply}"));
    }

    #[test]
    fn a_sign_off_that_repeats_the_headline_does_not_hide_all_that_came_before_it() {
        let text = "The ferry company cut its fares on the estuary crossing by a fifth on Monday.\n\n\
            Dredging of the estuary channel begins in April and will halt the ferry for a week.\n\n\
            The lifeboat crew rescued two canoeists from the estuary channel on Sunday night.\n\n\
            You can hear Harbour News Today on the radio each morning.";
        assert!(within("Harbour news today", text, 200, &word_count).contains("cut its fares"));
    }
}

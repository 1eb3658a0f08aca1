//! Intent classification by example. A message is cut into clauses, and each takes the intent of the nearest example in
//! `intents.toml`, by shared words and by embedding. It abstains when no example is clearly nearest, and calls
//! its reading a guess when no example accounts for every word.
//!
//! Embeddings are blind to "not" and to questions, so those are checked outright: neither may change anything.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use copydesk_memory::{Embedder, cosine, is_stop_word, stems};
use copydesk_news::text::words::listed;
use copydesk_platform::text::{first_words, one_line, word_count};

use super::slots::{Phrase, QUOTED, amount, bare, is_one_of, ordinal, regex};

/// The least likeness to an example that counts as understanding.
const FLOOR: f32 = 0.42;
/// An intent that changes something must also be this far ahead of that and of the next intent...
const MARGIN: f32 = 0.02;
/// ...and open as one of its examples does, or else be this alike. "Tweet the top story" is near many edits.
const SURE: f32 = 0.66;
/// Only this many examples, those that share most words with a clause, are embedded.
const SHORTLIST: usize = 80;
/// Past these limits a clause is not read, and so is named as ignored.
const MAX_WORDS: usize = 60;
const MAX_CLAUSES: usize = 12;

/// Words that don't tell one request from another.
const NEUTRAL: &str = "X a an the this that these those it its my me us i you of to in on about from for with some any \
    story stories paper one something anything";

const POLITE: &str = r"^(?:(?:and|also|then|but|now|please|hey|ok|okay|so|actually|great|nice|thanks|maybe|(?:can|could|would|will) (?:you|we)|(?:can|could|may) i (?:have|get|see)|i (?:need|want|would like) (?:you )?to|i['’]d like (?:you )?to|let['’]s|go ahead and)[,! ]+)+";
const QUESTION: &str =
    r"^(?:wh(?:at|ich|o|y|en|ere)|how|is|are|was|were|does|did|should|shall|has|(?:do|have) (?:you|we|i|they))\b|\?$";
/// "I don't want sport" is a wish, "no sport". "I don't want you to…" stays a negation.
const UNWANTED: &str = r"^(?:i |we )?(?:really )?(?:don['’]?t|do not) (?:want to (?:see|read|hear)|want|like|need|care|include|show me|show)\b";
const NEGATION: &str = r"\b(?:not|never|dont|cannot|stop|no need|no (?:you )?to)\b|n't\b";

/// What a clause asks for. Where two are equally near, the first here wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[rustfmt::skip]
pub enum Intent {
    Brief, DeepDive, Follow, Research,
    Remove, Only, Add, Lead, Retitle, Count, Shorter, Longer,
    Mail, AddInterests, RemoveInterests, Prefer, AddEvent, DeleteEvent,
    ShowInterests, Tell, Contents, Why, Question, Past, Search, Tools, Cost, Hello, Leave,
    Forecast, Alerts, WebSearch, Headlines, Time, Agenda, ChangeEvent, Triage, Unsupported,
    /// No example is clearly nearest.
    #[default] Unknown,
}

impl Intent {
    pub fn makes_paper(self) -> bool {
        self <= Self::Research
    }

    pub fn edits_paper(self) -> bool {
        (Self::Remove..=Self::Longer).contains(&self)
    }

    /// Whether it is one of the assistant's: the weather, the web, the time or the calendar.
    pub fn is_errand(self) -> bool {
        matches!(self, Self::AddEvent | Self::DeleteEvent) || (Self::Forecast..=Self::ChangeEvent).contains(&self)
    }

    fn changes_something(self) -> bool {
        self <= Self::DeleteEvent
    }
}

/// One request within a message.
#[derive(Clone, Debug, Default)]
pub struct Clause {
    pub text: String,
    pub intent: Intent,
    /// The intent's own words taken away, what is left: a topic, a story or a title.
    pub subject: String,
    pub is_question: bool,
    /// The intent is only the nearest one, so what it would change must be confirmed.
    pub is_guess: bool,
    /// An example of the nearest thing that can be done.
    pub nearest: &'static str,
}

#[derive(serde::Deserialize)]
struct Data {
    steps: String,
    synonyms: BTreeMap<String, String>,
    verbs: BTreeMap<String, String>,
    groups: BTreeMap<String, BTreeMap<Intent, String>>,
}

static DATA: LazyLock<Option<Data>> = LazyLock::new(|| toml::from_str(include_str!("intents.toml")).ok());

/// The examples of the groups that this agent serves.
pub struct Router<'a> {
    examples: Vec<(Intent, &'static str)>,
    /// For each word, the intents whose examples use it.
    users: BTreeMap<&'static str, BTreeSet<Intent>>,
    /// A word of the examples for each stem. It is made only when an unknown word is met.
    by_stem: OnceCell<BTreeMap<Vec<String>, &'static str>>,
    embedder: &'a Embedder,
}

impl<'a> Router<'a> {
    pub fn new(groups: &[&str], embedder: &'a Embedder) -> Self {
        let served = DATA.iter().flat_map(|data| groups.iter().filter_map(|group| data.groups.get(*group))).flatten();
        let mut examples: Vec<_> =
            served.flat_map(|(intent, all)| all.split('|').map(|example| (*intent, example.trim()))).collect();
        examples.sort_by_key(|(intent, _)| *intent);
        let mut users = BTreeMap::<_, BTreeSet<_>>::new();
        for (intent, example) in &examples {
            example.split(' ').for_each(|word| _ = users.entry(word).or_default().insert(*intent));
        }
        Self { examples, users, by_stem: OnceCell::new(), embedder }
    }

    /// A word as the examples spell it: "articles" as "stories", and "picked" as "pick".
    fn spelled(&self, word: &str, is_first: bool) -> String {
        let word = bare(word);
        let mut synonyms =
            DATA.iter().flat_map(|data| data.synonyms.iter().chain(data.verbs.iter().filter(|_| is_first)));
        if let Some((usual, _)) = synonyms.find(|(_, all)| is_one_of(&word, all)) {
            return usual.clone();
        } else if self.users.contains_key(&*word) || is_stop_word(&word) || !word.chars().all(char::is_alphabetic) {
            return word;
        }
        let by_stem = self.by_stem.get_or_init(|| self.users.keys().map(|known| (stems(known), *known)).collect());
        by_stem.get(&stems(&word)).filter(|_| word.len() > 3).map_or(word, |known| known.to_string())
    }

    /// Whether a word names a step that making a paper takes anyway, such as "validate".
    pub fn is_step(word: &str) -> bool {
        bare(word).is_empty() || is_stop_word(&bare(word)) || DATA.iter().any(|data| is_one_of(word, &data.steps))
    }

    /// Each clause, routed only when it is asked for: the first may settle the whole message.
    pub fn clauses(&self, message: &str) -> impl Iterator<Item = Clause> {
        // Masked with as many bytes, so that a quotation's own words never split a message.
        let mut masked = message.to_owned();
        for found in regex(QUOTED).iter().flat_map(|quoted| quoted.captures_iter(message)) {
            let inside = found.get(1).or(found.get(2)).map_or(0..0, |inside| inside.range());
            masked.replace_range(inside.clone(), &"_".repeat(inside.len()));
        }
        let mut clauses = Vec::new();
        let mut start = 0;
        let breaks = regex(r"([?;!.:])\s+|,?\s+(?:and|then|but)\s+(?:then |also )?|,\s+");
        for found in breaks.iter().flat_map(|breaks| breaks.captures_iter(&masked)) {
            let (at, mark) = (found.get_match(), found.get(1).map_or("", |mark| mark.as_str()));
            let next: Vec<_> = masked[at.end()..].split(' ').take(2).map(|word| self.spelled(word, true)).collect();
            let opening = if is_one_of(&next[0], "the a an my") { next.join(" ") } else { next[0].clone() } + " ";
            let is_name = masked[at.end()..].starts_with(char::is_uppercase) && next[0] != "i";
            let opens = !is_name && self.examples.iter().any(|(_, example)| example.starts_with(&opening));
            let ends_sentence = !["", ":"].contains(&mark) && !masked[..at.start()].ends_with(" St");
            if (opens || ends_sentence) && clauses.len() < MAX_CLAUSES {
                clauses.push(&message[start..at.start() + usize::from(mark == "?")]);
                start = at.end();
            }
        }
        clauses.push(&message[start..]);
        // "Can you do this and that?" asks for both, and is no question.
        let mut requested = false;
        clauses.into_iter().filter_map(move |text| {
            if word_count(text) > MAX_WORDS {
                return Some(Clause { text: first_words(text, 8) + "…", ..Clause::default() });
            }
            let mut phrase = Phrase::new(&one_line(text));
            requested |= phrase.matches(r"^(?:\w+,? )?(?:can|could|would|will|may) (?:you|we|i have|i get)\b");
            phrase.replace("$", " ");
            phrase.replace(POLITE, "");
            phrase.replace(r",? please\b|[.! ]+$", "");
            phrase.replace(UNWANTED, "no");
            let text = if requested { phrase.text().trim_end_matches('?') } else { phrase.text() };
            requested &= !phrase.text().ends_with('?');
            text.contains(char::is_alphanumeric).then(|| self.route(text))
        })
    }

    fn route(&self, text: &str) -> Clause {
        let shape = self.shape(text);
        let mut ranked = self.rank(text, &shape);
        let vague = [Intent::Unsupported, Intent::Question, Intent::Leave, Intent::Hello];
        let nearest = ranked.iter().find(|(_, intent, _)| !vague.contains(intent));
        let nearest = nearest.and_then(|near| self.examples.iter().find(|(intent, _)| *intent == near.1));
        let is_question = Phrase::new(text).matches(QUESTION);
        // A question that is plainly about a change is refused. Any other takes the nearest intent that changes nothing.
        ranked.retain(|(likeness, intent, _)| !is_question || !intent.changes_something() || *likeness >= SURE);
        let Some(&(likeness, intent, example)) = ranked.first() else { return Clause::default() };
        // A count or a topic is also a slot of a brief, so these are no rivals: each leads to the same paper.
        let alike = |other| {
            other == intent
                || [intent, other].iter().all(|it| [Intent::Brief, Intent::Count, Intent::Only].contains(it))
        };
        let rival = ranked.iter().find(|(_, other, _)| !alike(*other)).map_or(0.0, |rival| rival.0);
        let opening = shape.split(' ').next();
        let opens_alike =
            self.examples.iter().any(|(own, example)| *own == intent && example.split(' ').next() == opening);
        let is_safe = likeness - rival.max(FLOOR) >= MARGIN && (opens_alike || likeness >= SURE);
        // In "a paper, but not about sport", the negation belongs to the topic.
        let scope = shape.split_once("paper").filter(|_| intent.makes_paper()).map_or(&*shape, |(before, _)| before);
        let is_clear = likeness >= FLOOR && (is_safe || !intent.changes_something());
        // "Never show me sport" and "I'm not interested in golf" are negations that do ask for something.
        let negated =
            !matches!(intent, Intent::Prefer | Intent::RemoveInterests) && Phrase::new(scope).matches(NEGATION);
        let understood = if is_clear { intent } else { Intent::Unknown };
        Clause {
            intent: if intent.changes_something() && (negated || is_question) { Intent::Leave } else { understood },
            is_guess: likeness < 1.0 && !self.accounts_for(&shape, alike),
            subject: self.subject(text, intent, example),
            nearest: nearest.map_or("", |(_, example)| example),
            text: text.into(),
            is_question,
        }
    }

    /// Whether an intent's example has just the telling words of a clause, or only that intent's examples have them all.
    fn accounts_for(&self, shape: &str, is_intent: impl Fn(Intent) -> bool) -> bool {
        fn telling(text: &str) -> BTreeSet<&str> {
            text.split(' ').filter(|word| !listed(NEUTRAL, word)).collect()
        }
        let said = telling(shape);
        let examples = self.examples.iter().map(|(intent, example)| (is_intent(*intent), telling(example)));
        let holders: Vec<_> = examples.filter(|(_, words)| !said.is_empty() && said.is_subset(words)).collect();
        holders.iter().any(|(is_own, words)| *is_own && (*words == said || holders.iter().all(|(is_own, _)| *is_own)))
    }

    /// A clause as the examples are written: X for a quotation, a name or words that no example has, N for a number.
    fn shape(&self, text: &str) -> String {
        let mut phrase = Phrase::new(text);
        phrase.replace(QUOTED, " X ");
        phrase.replace(r"(\d)-([a-z])", "$1 $2");
        let has_names = text.split(' ').any(|word| word.starts_with(char::is_lowercase));
        let shape = |(at, word): (usize, &str)| match self.spelled(word, at == 0) {
            _ if amount(word).is_some() => "N".into(),
            _ if ordinal(word).is_some_and(|place| place > 1) => "second".into(),
            plain if at > 0 && has_names && word.starts_with(char::is_uppercase) && plain != "i" => "X".into(),
            // An unknown first word is most often the verb, which the embedding may know.
            plain
                if at == 0
                    || self.users.contains_key(&*plain)
                    || is_stop_word(&plain)
                    || plain.contains([' ', '\'']) && !plain.ends_with("'s") =>
            {
                plain
            }
            _ => "X".into(),
        };
        let mut words: Vec<String> = phrase.text().split_whitespace().enumerate().map(shape).collect();
        words.dedup();
        // A first word that no example has is a name, if that makes the clause an example: "Larkspur first".
        let named = format!("X {}", words[1..].join(" "));
        if !self.users.contains_key(&*words[0]) && self.examples.iter().any(|(_, example)| *example == named) {
            return named;
        }
        words.join(" ")
    }

    /// The nearest examples, in order. One that matches word for word needs no embedding, which keeps `/brief` quick.
    fn rank(&self, text: &str, shape: &str) -> Vec<(f32, Intent, &'static str)> {
        if let Some((intent, example)) = self.examples.iter().find(|(_, example)| *example == shape) {
            return vec![(1.0, *intent, example)];
        }
        // A word weighs more the fewer intents use it. The opening word counts twice.
        let weight = |word: &&str| self.users.get(word).map_or(0.5, |users| (users.len() as f32).sqrt().recip());
        let own: BTreeSet<_> = shape.split(' ').collect();
        let overlap = |example: &str| {
            let other: BTreeSet<_> = example.split(' ').collect();
            let [a, b] = [shape, example].map(|text| text.split(' ').next().unwrap_or_default());
            let shared = own.intersection(&other).map(weight).sum::<f32>() + if a == b { weight(&a) } else { 0.0 };
            shared
                / (own.iter().chain([&a]).map(weight).sum::<f32>() * other.iter().chain([&b]).map(weight).sum::<f32>())
                    .sqrt()
        };
        let mut ranked: Vec<_> =
            self.examples.iter().map(|(intent, example)| (overlap(example), *intent, *example)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked.truncate(SHORTLIST);
        let texts = [text, shape].into_iter().chain(ranked.iter().map(|(.., example)| *example));
        if let Some(vectors) = self.embedder.embed(&texts.map(String::from).collect::<Vec<_>>()) {
            for ((likeness, ..), example) in ranked.iter_mut().zip(&vectors[2..]) {
                *likeness = *likeness / 2.0 + (cosine(&vectors[0], example) + cosine(&vectors[1], example)) / 4.0;
            }
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        }
        ranked
    }

    /// A quotation, or else the clause from the first word to the last that none of the intent's examples has.
    fn subject(&self, text: &str, intent: Intent, example: &str) -> String {
        let words: Vec<_> = text.split_whitespace().collect();
        let is_subject = |at: &usize| {
            let word = self.spelled(words[*at], *at == 0);
            let is_known = ["story", "paper"].contains(&&*word)
                || self.users.get(&*word).is_some_and(|users| users.contains(&intent));
            let is_frame = is_known || word.split('\'').all(is_stop_word) || amount(&word).or(ordinal(&word)).is_some();
            !word.is_empty() && !is_frame && (*at > 0 || example.starts_with('X'))
        };
        let span = (0..words.len()).find(is_subject).zip((0..words.len()).rfind(is_subject));
        let rest = span.map(|(first, last)| words[first..=last].join(" ")).unwrap_or_default();
        Phrase::new(text).take_quoted().unwrap_or_else(|| rest.trim_end_matches(['?', ',', '.']).into())
    }
}

//! Reads a request for a paper into a plan, slot by slot. A user's message, a server's prompt and a session's `brief`
//! text are all read this way, and what no slot claims is named as ignored.

use copydesk_paper::{MAX_STORIES, SummaryDepth, USUAL_STORIES};
use copydesk_platform::text::label;

use super::router::Router;
use super::slots::{GAP, Phrase, amount, list, regex};

/// A section's name: words with capitals, or a quotation.
const NAME: &str = r#"(?-i:\p{Lu}[\p{L}'’]*(?: (?:& |of |the )*\p{Lu}[\p{L}'’]*)*)|["“][^"”]+["”]"#;
pub const MORE_STORIES: &str = "More Stories";

/// What a request for a paper states.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub is_deep_dive: bool,
    pub listed: Option<usize>,
    /// How many to read, chosen by headline. Unless set, all that are listed.
    pub read: Option<usize>,
    /// How many to read in one turn.
    pub batch: Option<usize>,
    pub stories: Option<usize>,
    pub treatment: Option<SummaryDepth>,
    pub topic: Option<String>,
    pub without: Vec<String>,
    pub title: Option<String>,
    pub sections: Sections,
    pub by_subject: bool,
    /// Ask the reviewer about each story, one call at a time.
    pub asks_about_each: bool,
    pub previews: bool,
    pub mails: bool,
    pub ignored: Vec<String>,
}

/// A brief's sections: one for the first stories, perhaps one for long reads, and one for the rest.
#[derive(Clone, Debug, PartialEq)]
pub struct Sections {
    pub front: usize,
    pub names: Vec<String>,
}

impl Default for Sections {
    fn default() -> Self {
        Self { front: 3, names: ["Top Stories", "Long Reads", MORE_STORIES].map(String::from).into() }
    }
}

impl Sections {
    /// Where the story at this place in the ranking goes.
    pub fn name(&self, place: usize, is_long: bool) -> &str {
        let last = self.names.len() - 1;
        &self.names[if place < self.front { 0 } else { last - usize::from(is_long && last > 1) }]
    }
}

impl Plan {
    pub fn read(text: &str) -> Self {
        let digits = |word: &str| {
            amount(word)
                .map(|number| word.replace(word.trim_matches(|c: char| !c.is_alphanumeric()), &number.to_string()))
        };
        let mut phrase = Phrase::new(text);
        let title =
            phrase.take(&format!(r"\b(?:called|titled|named|call it) ({NAME}|[^,.;]+)")).map(|[name]| unquoted(&name));
        let words: Vec<_> = phrase.text().split_whitespace().map(|word| digits(word).unwrap_or(word.into())).collect();
        let mut phrase = Phrase::new(&words.join(" "));
        phrase.replace(r"\b(?:just |only )?one (stor|article)", "1 $1");
        let mut plan = Self { title, sections: take_sections(&mut phrase), ..Self::default() };
        plan.asks_about_each = phrase.cut(r"\babout (?:each|every) story\b");
        plan.by_subject = phrase.cut(r"\bby (?:subject|topic|theme)\b");
        plan.mails = phrase.cut(r"\be?-?mail\b");
        plan.previews = phrase.matches(r"\bpreview\b");
        let skims = phrase.cut(r"\b(?:by|from) (?:the |their )?(?:headline|title)s?\b")
            | phrase.matches(r"\bread (?:only|just)\b");
        phrase.cut(r"\b(?:into )?\d+(?: or \d+)? themes\b");
        let depth =
            phrase.take(r"\b(?:in )?(detail|technical|brief treatment)(?:ed)?\b").map(|[name]| name.to_lowercase());

        let mut number =
            |pattern: &str| phrase.take::<2>(pattern).and_then(|either| either.concat().parse::<usize>().ok());
        let depths = [SummaryDepth::Brief, SummaryDepth::Detailed, SummaryDepth::Technical];
        let words = number(r"\b(?:about )?(\d+)[ -]words?\b");
        let by_length = words.and_then(|words| depths.into_iter().min_by_key(|depth| depth.words().abs_diff(words)));
        plan.treatment =
            depth.and_then(|name| depths.into_iter().find(|depth| label(depth)[..4] == name[..4])).or(by_length);
        plan.batch = number(r"\b(\d+) at a time|\bbatches of (\d+)").map(|size| size.max(1));
        plan.listed = number(
            r"\b(?:discover|list|fetch|scan|skim|look at|of|from)(?: the)?(?: top| first)? (\d+)(?: (?:stor|article|headline)\w+)?",
        );
        plan.read = number(r"\bread (?:only |just )?(?:the |your )?(?:best |top |first )?(\d+)");
        plan.stories = number(
            r"\b(?:best|top|print|pick|choose|publish|write up|keep) (\d+)|\b(\d+)[ -](?:best |top )?(?:stor|article|item)\w+",
        );
        // "A paper of 5 stories" counts what is printed.
        if plan.stories.or(plan.read).is_none() && Phrase::new(text).matches(r"\b(?:paper|brief|digest|edition) of\b") {
            plan.stories = plan.listed.take();
        }
        plan.stories = plan.stories.or(plan.read).map(|stories| stories.clamp(1, MAX_STORIES));
        plan.read = plan.read.or(plan.stories.filter(|_| skims));

        let subject = |[words]: [String; 1]| {
            let rest = Phrase::new(&words)
                .rest("the any a story stories article articles news in it please with and but on about");
            Some(unquoted(&rest)).filter(|rest| !rest.split(' ').all(Router::is_step))
        };
        let unwanted =
            r"\b(?:no|without|except|excluding|not|nothing|skip|leave out|leaving out|minus|avoid)\b([^.;·]+)";
        plan.without = phrase.take(unwanted).and_then(subject).map(|topics| list(&topics)).unwrap_or_default();
        let about = r"\b(?:about|on|into|covering)\b([^.;:,·]+)";
        let before = r"\ban? (\S+(?: \S+)?) (?:newspaper|paper|brief|briefing|digest|edition)\b";
        plan.topic = phrase.take(about).and_then(subject).or_else(|| phrase.take(before).and_then(subject));
        let pieces = phrase.text().split(['.', ',', ';', ':']).flat_map(|piece| piece.split(GAP));
        let unclaimed =
            pieces.map(|piece| piece.split_whitespace().skip_while(|word| Router::is_step(word)).collect::<Vec<_>>());
        plan.ignored =
            unclaimed.map(|words| words.join(" ")).filter(|rest| rest.contains(char::is_alphanumeric)).collect();
        plan
    }

    pub fn to_print(&self) -> usize {
        self.stories.unwrap_or(if self.is_deep_dive { 12 } else { USUAL_STORIES })
    }

    pub fn to_list(&self) -> usize {
        self.listed.unwrap_or(if self.is_deep_dive { 30 } else { self.to_print().max(20) })
    }

    pub fn name(&self) -> &str {
        self.title.as_deref().unwrap_or(if self.is_deep_dive { "The Deep Dive" } else { "The Morning Brief" })
    }

    /// "Plan: list 20, read 7, print 7." Only an agent that reads articles itself says how many.
    pub fn shown(&self, reads: bool) -> String {
        let listed = self.to_list();
        let read = if reads { format!(" read {},", self.read.unwrap_or(listed).min(listed)) } else { String::new() };
        let topic = self.topic.iter().map(|topic| format!(", about {topic}"));
        let topics: String = topic.chain(self.without.iter().map(|topic| format!(", no {topic}"))).collect();
        format!("Plan: list {listed},{read} print {}{topics}.", self.to_print())
    }
}

/// The sections of a sentence such as "the top 2 in Headlines, the rest in Other News".
fn take_sections(phrase: &mut Phrase) -> Sections {
    let mut sections = Sections::default();
    let sentence =
        format!(r"(?:\b(?:top|best|first) \d+|\b(?:rest|them|all|sections?))\b[^.]*?\b(?:in|under) (?:{NAME})[^.]*");
    let Some(found) = regex(&sentence).and_then(|sentence| sentence.find(phrase.text())) else { return sections };
    let mut inside = Phrase::new(found.as_str());
    let names = std::iter::from_fn(|| inside.take(&format!("({NAME})"))).map(|[name]| unquoted(&name));
    sections.names = names.take(3).collect();
    if let [only] = &sections.names[..] {
        // In "the best 5 in News", the number is not a section's but the paper's.
        inside = Phrase::new(&found.as_str().replace(only, GAP));
    } else {
        inside.cut(r"\b10\+? min\w*(?: or more)?");
        let front = inside.take::<2>(r"\((\d+)\)|\b(?:top|first) (\d+) (?:in|under)\b");
        sections.front = front.and_then(|either| either.concat().parse().ok()).unwrap_or(sections.front);
    }
    *phrase = Phrase::new(&phrase.text().replacen(found.as_str(), &format!(" {} ", inside.text()), 1));
    sections
}

fn unquoted(text: &str) -> String {
    text.trim_matches(['"', '“', '”']).into()
}

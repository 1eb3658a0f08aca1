//! Proposes rules for a habit in everyday words. Each clause must fit one of a few wordings from its first word to its
//! last, and is rewritten in the exact syntax. Anything else proposes nothing: a refusal costs the reader a second try,
//! while a wrong guess hides news for months.

use std::sync::LazyLock;

use copydesk_memory::{Language, is_stop_word};
use regex::{Captures, Regex};

use super::rule::Rule;
use super::syntax::quoted;
use super::when::When;
use crate::text::words::{listed, pattern};

/// The parts that wordings share, by the names that stand for them.
#[rustfmt::skip]
const PARTS: [(&str, &str); 9] = [
    ("NO", concat!(
        "no more|no|(?:never|don't|do not|stop) (?:show|print|send|give|include)(?:ing)?(?: me)?|",
        "(?:i )?(?:don't|do not|never) (?:want|like|need|care (?:about|for))(?: to (?:see|read|hear))?|",
        "(?:i'm |i am )?(?:not interested in|(?:sick|tired) of|fed up with)|(?:i )?(?:can't stand|hate|dislike)|mute|hide|",
        "block|skip|drop|exclude|ban|avoid|ignore|omit|(?:leave|filter|cut) out|get rid of|spare me",
    )),
    ("WANT", "(?:i want|i'd like|i (?:like|love|prefer)|(?:always )?(?:give|show|send) me|(?:always )?(?:include|print|show))"),
    ("ITEMS", "stor(?:y|ies)|articles?|posts?|items?|pieces?|links?|news|coverage|content|headlines?|threads?|stuff|anything|something"),
    ("PAPER", "(?:it|(?:my |the )?(?:paper|brief|briefing|digest))"),
    ("MOST", "at most|(?:no|not|never|i don't want) more than|up to|(?:a )?max(?:imum)?(?: of)?|(?:i )?only(?: have)?|keep PAPER (?:to|under)"),
    ("UNDER", "under|below|(?:fewer|less) than"),
    ("OVER", "over|above|more than"),
    ("DEPTH", "(?:more )?(?:deep )?(technical|detailed|in-depth|long(?:er)?|brief|short(?:er)?|concise)"),
    ("SUMMARIES", "summaries|write-?ups|coverage|details|depth"),
];

/// A clause's wording, and its rule. In that, `$stories` stands for a filter.
#[rustfmt::skip]
const CLAUSES: [(&str, &str); 29] = [
    (r"(?:WANT )?(?:between )?(\d+)(?: to | and |-)(\d+) (?:ITEMS)", "stories:$1-$2"),
    (r"(?:WANT )?(?:MOST) (\d+) (?:ITEMS)|(\d+) (?:ITEMS),? (?:at most|max|tops|or fewer)", "stories:<=$1"),
    (r"(?:WANT )?(?:UNDER) (\d+) (?:ITEMS)", "stories:<$1"),
    (r"(?:WANT )?at least (\d+) (?:ITEMS)", "stories:>=$1"),
    (r"(?:WANT )?(?:exactly |just )?(\d+) (?:ITEMS)", "stories:$1"),
    (r"(?:(?:MOST|UNDER|i have|a) )?(\d+)[ -]min(?:ute)?s?(?: read| of reading| to read)?(?:,? (?:at most|max|tops))?", "minutes:<=$1"),
    (r"(?:NO) (?:long|detailed) summaries", "summaries:brief"),
    (r"nothing too technical|(?:NO) technical summaries", "summaries:brief,detailed"),
    (r"(?:WANT )?(?:the )?DEPTH (?:SUMMARIES)", "summaries:$depth"),
    (r"(?:keep|make|WANT) (?:(?:the |my )?summaries |PAPER )?DEPTH(?: and sweet)?", "summaries:$depth"),
    (r"(?:keep following|(?:always )?follow|keep me (?:posted|updated) (?:on|about)) (?:the )?(.+)", "follow topic:$name"),
    (r"(?:make |mark )?(.+?)(?: feed)? (?:is |as )?(?:an? )?must[- ]read|must[- ]read:? (.+)", "must-read source:$name"),
    (r"(?:WANT |never miss )?(?:everything|anything|(?:every|all) (?:new )?(?:ITEMS)) from (.+)", "must-read source:$name"),
    (r"(?:WANT )?only (?:(?:ITEMS) )?(?:in )?(\w+)(?: (?:ITEMS))?|(\w+)(?: (?:ITEMS))? only", "mute -language:$1"),
    (r"(?:WANT )?only (?:ITEMS) (?:with|that have) (?:at least|OVER) (\d+) points", "mute points:<$1"),
    (r"(?:MOST) (\d+) (.+)", "at-most $1 $stories"),
    (r"(?:WANT )?(?:fewer|less|not (?:so|too) (?:much|many)|go easy on) (.+)", "at-most 1 $stories"),
    (r"(?:WANT )?at least (\d+) (.+)", "at-least $1 $stories"),
    (r"nothing ((?:about|on|from|with|in|written|that|mentioning|older|UNDER|OVER) .+)", "mute $stories"),
    (r"never miss (.+)", "at-least 1 $stories"),
    (r"(?:NO) (.+)", "mute $stories"),
    (r"keep (.+) out(?: of PAPER)?", "mute $stories"),
    (r"(.+) bores? me", "mute $stories"),
    (r"(?:WANT )?more (.+)", "at-least 1 $stories"),
    (r"WANT (?:an?|some|1) (.+)", "at-least 1 $stories"),
    (r"(?:i (?:like|love)|always include) (.+)|WANT (.+ (?:ITEMS)|(?:ITEMS) .+)", "at-least 1 $stories"),
    (r"some (.+)", "at-least 1 $stories"),
    (r"(?:i'm|i am) interested in (.+)", "at-least 1 $stories"),
    (r"1 (.+ (?:ITEMS))", "at-least 1 $stories"),
];

/// The wordings of which stories are meant, and their filters.
const STORIES: [(&str, &str); 11] = [
    (r"(?:with |containing )?(?:the )?(?:word|phrase|term) (.+?)(?: in (?:the )?(?:title|headline)s?)?", "word:$name"),
    (r#"(?:with |that ha(?:s|ve) )?(.+) in the(?:ir)? (?:title|headline)s?|(".+")"#, "word:$name"),
    (r"(?:that )?(?:mention|contain)(?:s|ing)? (.+)", "word:$name"),
    (r"(?:from|(?:from )?the (?:site|feed)) (.+)", "source:$name"),
    (r"(?:with |that ha(?:s|ve) )?(?:UNDER) (\d+) (?:points|upvotes)", "points:<$1"),
    (r"older than (\d+) days?|(?:OVER) (\d+) days? old", "age:>$1"),
    (r"(?:written )?in (\w+)|(\w+)-language", "language:$1"),
    (r"(show|ask|tell|launch) hns?", "kind:$1-hn"),
    (r"(job)(?:s| ads| adverts| postings| listings)?|(video)s?|(pdf)s?", "kind:$1"),
    (r"(?:on )?(hn|hacker news|(?:https?://)?(?:[\w-]+\.)+(?-i:[a-ik-z][a-z]+))/?", "source:$name"),
    (r"(?:(?:about|on|related to) )?(?:the )?(.+?)(?:-related)?", "topic:$topic"),
];

/// A name with one of these is about manner, form or a condition, which no topic can tell.
const NO_TOPIC: &str = "tone voice font emoji emojis jargon clickbait paywall paywalls paywalled opinion op-eds listicles \
    duplicate duplicates repeats reposts old older new recent long short depressing negative positive sad boring good \
    bad low-quality fluff hype drama rants spam ads summaries points comments unless except minutes paper mail email \
    news fewer shorter longer variety mix monday mondays tuesday tuesdays wednesday wednesdays thursday thursdays friday fridays today tomorrow \
    lunchtime afternoon afternoons everything nothing anything something stories articles posts pages tutorials";

const NUMBERS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
    sixteen seventeen eighteen nineteen twenty";

/// The rules that a habit asks for, if every word of it was understood.
pub fn propose(habit: &str) -> Option<Vec<Rule>> {
    static SENTENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)[;.!] |,? but "));
    let habit = with_digits(&habit.replace('’', "'").replace(['“', '”'], "\""));
    let habit = habit.replace("Anything but ", "No ").replace("anything but ", "no ");
    let each = SENTENCE.split(&habit).map(sentence).collect::<Option<Vec<_>>>().map(|rules| rules.concat());
    // A phrase in quotes may hold anything.
    each.or_else(|| sentence(&habit).filter(|_| habit.contains('"')))
}

/// What a habit such as "Stop following the ferry strike" takes back.
pub fn withdrawn(habit: &str) -> Option<&str> {
    static WORDING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)^(?:(?:stop|don't|no longer) (?:follow|mut|hid|block)\w*|un(?:follow|mute|hide|block)) (?:the )?(.+?)\.?$",
        )
    });
    Some(WORDING.captures(habit)?.get(1)?.as_str())
}

fn sentence(text: &str) -> Option<Vec<Rule>> {
    static POLITE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^please,? |,? (?:please|thanks|any ?more|a day|per day|each day|every day)\b"));
    let (when, text) = take_time(POLITE.replace_all(text.trim().trim_end_matches(['.', '!']), "").trim());
    let rules = clauses(&text, "").filter(|_| when != When::NEVER)?;
    Some(rules.into_iter().map(|rule| Rule { when, ..rule }).collect())
}

/// One clause, or a list of them. A bare name goes on from the clause before it: "no sport, gossip or crypto".
fn clauses(text: &str, last_verb: &str) -> Option<Vec<Rule>> {
    static JOINT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i),? (?:and|n?or) |, "));
    let one = |text: &str| {
        let is_name = |_: &Rule| !text.contains(" or ");
        clause(text).or_else(|| format!("{last_verb} {}", stories(text)?).parse().ok().filter(is_name))
    };
    let is_list = |rule: &Rule| rule.to_string().starts_with("mute") && text.contains(" or ") && !text.contains('"');
    if let Some(rule) = one(text).filter(|rule| !is_list(rule)) {
        return Some(vec![rule]);
    }
    let joint = JOINT.find(text)?;
    let first = one(&text[..joint.start()])?;
    let written = first.to_string();
    let verb = ["mute", "at-least 1", "at-most 1"].into_iter().find(|verb| written.starts_with(&format!("{verb} ")));
    Some([vec![first], clauses(&text[joint.end()..], verb.unwrap_or_default())?].concat())
}

fn clause(text: &str) -> Option<Rule> {
    static ALL: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| compiled(&CLAUSES));
    let (found, rule) = ALL.iter().find_map(|(wording, rule)| Some((wording.captures(text)?, rule)))?;
    filled(rule, &found)?.parse().ok()
}

/// The filter for words such as "any posts from example.com".
fn stories(text: &str) -> Option<String> {
    static ALL: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| compiled(&STORIES));
    static FRAME: LazyLock<Regex> = LazyLock::new(|| {
        // "Hacker News" and "the Daily Post" end in such a word too, but with a capital.
        pattern(&expanded(r"^(?i:(?:any |all |of )?(?:the )?(?:(?:ITEMS) )?)(.+?)(?: (?:ITEMS))?$"))
    });
    let text = FRAME.captures(text)?.get(1)?.as_str();
    let (found, filter) = ALL.iter().find_map(|(wording, filter)| Some((wording.captures(text)?, filter)))?;
    filled(filter, &found)
}

/// A template with the wording's groups in it. A named placeholder takes the last group.
fn filled(template: &str, found: &Captures) -> Option<String> {
    let groups: Vec<_> = found.iter().skip(1).flatten().map(|group| group.as_str()).collect();
    let last = *groups.last()?;
    let numbered =
        (1..).zip(&groups).fold(template.to_owned(), |text, (at, group)| text.replace(&format!("${at}"), group));
    let Some((start, placeholder)) = numbered.rsplit_once('$') else { return Some(numbered) };
    let is_quoted = last.len() > 2 && last.starts_with(['"', '\'']) && last.ends_with(['"', '\'']);
    let text = if is_quoted { &last[1..last.len() - 1] } else { last };
    let value = match placeholder {
        "stories" => stories(last)?,
        "depth" => depth(last).into(),
        "name" if !text.contains('"') && (is_quoted || is_name(text)) => quoted(text),
        "topic" if is_topic(text) => quoted(text),
        _ => return None,
    };
    Some(format!("{start}{value}"))
}

fn depth(word: &str) -> &'static str {
    match word.to_lowercase().as_str() {
        "technical" => "technical",
        "detailed" | "in-depth" | "long" | "longer" => "detailed,technical",
        _ => "brief",
    }
}

/// A few words, of which none in lower case starts another clause. A list is no name, but "Food and Drink" may be.
fn is_name(text: &str) -> bool {
    let words: Vec<_> = text.split(' ').collect();
    let is_own = |word: &&str| !is_stop_word(word) || word.starts_with(char::is_uppercase) || listed("of the a", word);
    let is_plain = |word: &&str| is_own(word) && !listed("unless except isn't is not", word) && !word.ends_with(',');
    words.len() == 1 || (words.len() <= 6 && words.iter().all(is_plain))
}

/// "French" may be a language or a country's affairs, so it is neither.
fn is_topic(text: &str) -> bool {
    let is_one = |name: &str| {
        let is_word = |word: &str| !listed(NO_TOPIC, word) && !word.contains(['"', ':', '?', '(']);
        let is_filler = is_stop_word(name) && name.chars().any(char::is_lowercase);
        is_name(name)
            && name.split(' ').all(is_word)
            && !is_filler
            && (name.len() < 4 || Language::named(name).is_none())
    };
    text.split(" or ").all(is_one)
}

/// The time that opens or closes a sentence, and the rest of it.
fn take_time(text: &str) -> (When, String) {
    const TIME: &str =
        r"(?:week(?:day|end)s?(?: (?:morning|evening)s?)?|(?:morning|evening|night)s?|saturdays?|sundays?)";
    const AT: &str = r"(?:(?:in|on|at|during|for|over|every) (?:the )?)";
    static ONE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("(?i){TIME}")));
    static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
        let more = format!("(?: (?:and|or) {AT}?{TIME})*");
        pattern(&format!(
            "(?i)^(?:{AT}{TIME}{more}[,:]?|{TIME}{more}(?:[,:]| are for)) |\
            ,? (?<except>except |but not )?{AT}{TIME}{more}$|(?<keep>^keep) {TIME}"
        ))
    });
    let Some(found) = PHRASE.captures(text) else { return (When::ALWAYS, text.into()) };
    let one = |time: regex::Match| {
        let time = time.as_str().to_lowercase().replace("saturday", "weekend").replace("sunday", "weekend");
        time.replace("night", "evening").replace('s', "").replace(' ', "-").parse().unwrap_or(When::NEVER)
    };
    let when = ONE.find_iter(&found[0]).map(one).fold(When::NEVER, When::or);
    (if found.name("except").is_some() { when.opposite() } else { when }, PHRASE.replace(text, "$keep").into_owned())
}

/// Number words as digits. One with a capital inside a sentence is part of a name, as in "Formula One".
fn with_digits(text: &str) -> String {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#""[^"]*"|\b(?:a dozen|a week|than a day|\w+)\b"#));
    let digits = |found: &Captures| {
        let word = &found[0];
        let number =
            NUMBERS.split(' ').position(|name| name == word || found.get_match().start() == 0 && listed(name, word));
        match word {
            "a dozen" => "12".into(),
            "a week" => "7 days".into(),
            "than a day" => "than 1 day".into(),
            _ => number.filter(|number| *number > 0).map_or(word.to_owned(), |number| number.to_string()),
        }
    };
    WORD.replace_all(text, digits).into_owned()
}

fn compiled(wordings: &[(&str, &'static str)]) -> Vec<(Regex, &'static str)> {
    wordings.iter().map(|(wording, rule)| (pattern(&format!("(?i)^(?:{})$", expanded(wording))), *rule)).collect()
}

fn expanded(wording: &str) -> String {
    let expand = |text: String, (name, part): &(&str, &str)| text.replace(name, part);
    // Twice, since one part holds another.
    PARTS.iter().chain(&PARTS).fold(wording.to_owned(), expand)
}

//! The exact syntax of rules, in which they are shown, typed and stored: `mute source:hn points:<50 when:morning`.
//! Whatever a rule prints as parses back to that rule.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use copydesk_memory::Language;
use copydesk_paper::MAX_STORIES;
use copydesk_platform::text::label;

use super::bounds::Bounds;
use super::filter::{Condition, Filter};
use super::rule::{Effect, Rule};
use super::when::When;
use crate::text::words::quoted_tokens;

pub const ACTIONS: [&str; 5] = ["mute", "at-most", "at-least", "must-read", "follow"];
pub const CONDITIONS: [&str; 7] = ["topic", "word", "source", "kind", "language", "points", "age"];
pub const SETTINGS: [&str; 4] = ["stories", "minutes", "summaries", "note"];
const KINDS: &str = "show-hn, ask-hn, tell-hn, launch-hn, job, video or pdf";

/// Whether this was meant as the exact syntax, however wrongly: it has a `key:value`.
pub fn is_exact(text: &str) -> bool {
    let is_key = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphabetic() || c == '-');
    let has_pair = |token: &str| {
        token.split_once(':').is_some_and(|(key, value)| is_key(key) && !value.is_empty() && !value.starts_with("//"))
    };
    text.split_whitespace().any(has_pair)
}

/// Rules split by semicolons.
pub fn parse(text: &str) -> Result<Vec<Rule>> {
    ensure!(text.matches(['"', '“', '”']).count().is_multiple_of(2), "a quotation mark is not closed");
    let mut is_quoted = false;
    let rules = text.split(|c| {
        is_quoted ^= matches!(c, '"' | '“' | '”');
        c == ';' && !is_quoted
    });
    rules.filter(|rule| !rule.trim().is_empty()).map(str::parse).collect()
}

pub fn print(rules: &[Rule]) -> String {
    rules.iter().map(Rule::to_string).collect::<Vec<_>>().join("; ")
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut tokens = quoted_tokens(text);
        let times: Vec<_> = tokens.extract_if(.., |token| token.starts_with("when:")).collect();
        let when = times.iter().try_fold(When::ALWAYS, |when, token| anyhow::Ok(when.and(token[5..].parse()?)))?;
        ensure!(when != When::NEVER, "those times never come together; join them with a comma");
        let (action, rest) = tokens.split_first().context("the rule says nothing to do")?;
        let counted = || {
            let count = rest.first().and_then(|count| count.parse().ok());
            let count =
                count.with_context(|| format!("`{action}` takes a number first, as in `{action} 2 topic:chess`"))?;
            anyhow::Ok((count, filter(&rest[1..])?))
        };
        let effect = match action.to_lowercase().as_str() {
            "mute" => Effect::AtMost(0, filter(rest)?),
            "at-most" => counted().map(|(most, filter)| Effect::AtMost(most, filter))?,
            "at-least" => counted().map(|(least, filter)| Effect::AtLeast(least, filter))?,
            "must-read" => Effect::MustRead(filter(rest)?),
            "follow" => match &filter(rest)?.0[..] {
                [(Condition::Topic(topic), true)] => Effect::Follow(topic.clone()),
                _ => bail!("`follow` takes one topic, as in `follow topic:\"ferry strike\"`"),
            },
            _ => setting(action, rest)?,
        };
        Ok(Self { effect, when })
    }
}

fn setting(token: &str, rest: &[String]) -> Result<Effect> {
    let (key, value) = token.split_once(':').unwrap_or((token, ""));
    let effect = match key.to_lowercase().as_str() {
        "stories" => Effect::Stories(value.parse()?),
        "minutes" => Effect::Minutes(value.parse()?),
        "summaries" => {
            let depths = value.split(',').map(named).collect::<Option<_>>();
            Effect::Summaries(depths.context("summaries are brief, detailed or technical")?)
        }
        "note" if !value.is_empty() => Effect::Note(value.into()),
        _ => bail!("a rule starts with {}, or is one of {}:…", ACTIONS.join(", "), SETTINGS.join(":…, ")),
    };
    ensure!(rest.is_empty(), "`{key}` takes one value; put `;` between rules, and quotes around several words");
    if let Effect::Stories(Bounds { max: Some(0), .. }) | Effect::Minutes(Bounds { max: Some(0), .. }) = effect {
        bail!("a paper can't be empty");
    }
    ensure!(
        !matches!(effect, Effect::Stories(it) if it.min > MAX_STORIES),
        "a paper has at most {MAX_STORIES} stories"
    );
    Ok(effect)
}

fn filter(tokens: &[String]) -> Result<Filter> {
    ensure!(!tokens.is_empty(), "say which stories, as in `word:C#` or `source:example.com`");
    let condition = |token: &String| {
        let (key, value) = token.split_once(':').unwrap_or((token, ""));
        let (key, value, must_hold) = (key.trim_start_matches('-'), value.trim(), !key.starts_with('-'));
        let condition = match key.to_lowercase().as_str() {
            "word" if !value.is_empty() => Condition::Word(value.into()),
            "topic" if !value.is_empty() => Condition::Topic(value.into()),
            "source" if !value.is_empty() => Condition::Source(value.into()),
            "kind" => Condition::Kind(named(value).with_context(|| format!("a kind is {KINDS}"))?),
            "language" => Condition::Language(
                Language::named(value).with_context(|| format!("`{value}` is no language that can be detected"))?,
            ),
            "points" => Condition::Points(value.parse()?),
            "age" => Condition::Age(value.trim_end_matches('d').parse().context("an age is in days")?),
            _ => bail!("`{token}` is none of {}:…; put quotes around several words", CONDITIONS.join(":…, ")),
        };
        Ok((condition, must_hold))
    };
    tokens.iter().map(condition).collect::<Result<_>>().map(Filter)
}

fn named<T: serde::de::DeserializeOwned>(name: &str) -> Option<T> {
    serde_json::from_value(name.to_lowercase().into()).ok()
}

impl FromStr for Bounds {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (sign, digits) = text.split_at(text.find(|c| !"<>=".contains(c)).unwrap_or(0));
        let number = |digits: &str| digits.parse::<u32>().ok().map(|number| number as usize);
        let (from, to) = digits.split_once('-').filter(|_| sign.is_empty()).unwrap_or((digits, digits));
        let bounds = number(from).zip(number(to)).and_then(|(from, to)| match sign {
            "" if from <= to => Some(Self { min: from, max: Some(to) }),
            "<" => to.checked_sub(1).map(Self::at_most),
            "<=" => Some(Self::at_most(to)),
            ">" => Some(Self::at_least(from + 1)),
            ">=" => Some(Self::at_least(from)),
            _ => None,
        });
        bounds.with_context(|| format!("`{text}` is no amount; write 6, 4-8, <6, <=6, >6 or >=6"))
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.min, self.max) {
            (min, None) => write!(out, ">={min}"),
            (min, Some(max)) if min == max => write!(out, "{max}"),
            (0, Some(max)) => write!(out, "<={max}"),
            (min, Some(max)) => write!(out, "{min}-{max}"),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.effect {
            Effect::AtMost(0, filter) => write!(out, "mute {filter}"),
            Effect::AtMost(most, filter) => write!(out, "at-most {most} {filter}"),
            Effect::AtLeast(least, filter) => write!(out, "at-least {least} {filter}"),
            Effect::MustRead(filter) => write!(out, "must-read {filter}"),
            Effect::Follow(topic) => write!(out, "follow topic:{}", quoted(topic)),
            Effect::Stories(bounds) => write!(out, "stories:{bounds}"),
            Effect::Minutes(bounds) => write!(out, "minutes:{bounds}"),
            Effect::Summaries(depths) => {
                write!(out, "summaries:{}", Vec::from_iter(depths.iter().map(label)).join(","))
            }
            Effect::Note(words) => write!(out, "note:{}", quoted(words)),
        }?;
        if self.when == When::ALWAYS { Ok(()) } else { write!(out, " when:{}", self.when) }
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let token = |(condition, must_hold): &(Condition, bool)| {
            let pair = match condition {
                Condition::Word(word) => format!("word:{}", quoted(word)),
                Condition::Topic(topic) => format!("topic:{}", quoted(topic)),
                Condition::Source(name) => format!("source:{}", quoted(name)),
                Condition::Kind(kind) => format!("kind:{}", label(kind)),
                Condition::Language(language) => format!("language:{}", language.tag()),
                // Thresholds are spoken of as "under 50" and "over three days".
                Condition::Points(Bounds { min: 0, max: Some(most) }) => format!("points:<{}", most + 1),
                Condition::Age(Bounds { min: least @ 1.., max: None }) => format!("age:>{}d", least - 1),
                Condition::Points(bounds) => format!("points:{bounds}"),
                Condition::Age(bounds) => format!("age:{bounds}d"),
            };
            if *must_hold { pair } else { format!("-{pair}") }
        };
        out.write_str(&self.0.iter().map(token).collect::<Vec<_>>().join(" "))
    }
}

pub fn quoted(value: &str) -> String {
    let value = value.replace(['"', '“', '”'], "");
    if value.contains([' ', ';']) { format!("\"{value}\"") } else { value }
}

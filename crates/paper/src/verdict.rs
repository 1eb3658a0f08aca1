//! A judgement of a draft, by the reviewer or by validation. Models are told it in words, and code reads this value,
//! which travels beside them as `structuredContent`.

use std::fmt;

use copydesk_platform::text::{count, label};
use serde::{Deserialize, Serialize};

use crate::preferences::SummaryDepth;

/// Whether a draft may be published, and why not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub approved: bool,
    #[serde(default, alias = "reason", deserialize_with = "text_or_list")]
    pub reasons: String,
    /// The reader's habits that the draft breaks, in their own words.
    #[serde(default)]
    pub habits: Vec<String>,
    #[serde(default)]
    pub fixes: Vec<Fix>,
}

/// Asked for "reasons", a model may well give a list.
fn text_or_list<'de, D: serde::Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Reasons {
        Text(String),
        List(Vec<String>),
    }
    Ok(match Reasons::deserialize(from)? {
        Reasons::Text(text) => text,
        Reasons::List(list) => list.join(" "),
    })
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let word = if self.approved { "APPROVED." } else { "DENIED." };
        out.write_str(format!("{word} {}", self.reasons.trim()).trim_end())
    }
}

/// A change to a draft that would get it passed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fix {
    /// A content ID.
    Remove(String),
    CutTo(usize),
    GrowTo(usize),
    Treat(SummaryDepth),
    /// A topic.
    Add(String),
}

impl fmt::Display for Fix {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Remove(id) => write!(out, "remove {id}"),
            Self::CutTo(stories) => write!(out, "cut to {}", count(*stories, "story", "stories")),
            Self::GrowTo(stories) => write!(out, "grow to {}", count(*stories, "story", "stories")),
            Self::Treat(treatment) => write!(out, "use the {} treatment", label(treatment)),
            Self::Add(topic) => write!(out, "add a story about {topic}"),
        }
    }
}

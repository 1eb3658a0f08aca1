//! Grammars, which say at each step what tokens may come next. They hold a small model to valid JSON, to the tools
//! that exist, and to their schemas.

use std::sync::Arc;

use anyhow::Result;
use copydesk_context::ReplyFormat;
use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::TokEnv;
use llguidance::{Matcher, ParserFactory};
use serde_json::{Value, json};

use super::template::{CALL_TAIL, call_head};
use super::vocabulary::Vocabulary;

pub struct Grammars(ParserFactory);

impl Grammars {
    pub fn new(vocabulary: Arc<Vocabulary>) -> Result<Self> {
        let mut factory = ParserFactory::new_simple(&(vocabulary as TokEnv))?;
        factory.quiet().limits_mut().verbose_errors = false;
        Ok(Self(factory))
    }

    /// The start of a call to one of these tools, up to its arguments.
    pub fn call_head<'a>(&self, tools: impl Iterator<Item = &'a str>) -> Result<Matcher> {
        let heads: Vec<_> = tools.map(|tool| json!(call_head(tool)).to_string()).collect();
        self.compile(format!("start: HEAD\nHEAD: {}", heads.join(" | ")))
    }

    /// The rest of a call.
    pub fn arguments(&self, schema: &Value) -> Result<Matcher> {
        self.compile(format!("start: \" \" arguments {}\narguments: %json {}", json!(CALL_TAIL), spaced(schema)))
    }

    pub fn answer(&self, format: &ReplyFormat) -> Result<Matcher> {
        let regex = |pattern: &str| format!("/{}/", llguidance::regex_to_lark(pattern, ""));
        self.compile(match format {
            ReplyFormat::Json(schema) => format!("start: %json {}", spaced(schema)),
            ReplyFormat::Text { pattern, except } => {
                let except = except.as_ref().map(|except| format!(" & ~{}", regex(except)));
                format!("start: TEXT\nTEXT: {}{}", regex(pattern), except.unwrap_or_default())
            }
        })
    }

    fn compile(&self, lark: String) -> Result<Matcher> {
        Ok(Matcher::new(Ok(self.0.create_parser(TopLevelGrammar::from_lark(lark))?)))
    }
}

/// With the spacing fixed, more tokens are forced, and the model can't get lost in white space.
fn spaced(schema: &Value) -> Value {
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    let options =
        json!({"item_separator": ", ", "key_separator": ": ", "whitespace_flexible": false, "coerce_one_of": true});
    schema.insert("x-guidance".into(), options);
    schema.into()
}

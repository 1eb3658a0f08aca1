//! Parses a typed line into a [`UserCommand`]: a message for the agent, or a slash command.

use anyhow::{Context, Result};
use copydesk_context::techniques;
use copydesk_mcp::parse_arguments;
use copydesk_paper::{MAX_STORIES, SummaryDepth};
use serde_json::{Value, json};

use crate::fault::Fault;

/// Something that the user asks a session to do.
#[derive(Clone, Debug, PartialEq)]
pub enum UserCommand {
    /// A message for the agent.
    Say(String),
    /// The session's own brief.
    Brief {
        stories: Option<usize>,
    },
    /// A server's prompt, by name, with its arguments as typed: in order, or as `name=value`.
    Prompt {
        name: String,
        words: String,
    },
    /// A question about a story, named by its content ID or its place in the latest paper.
    Ask {
        story: String,
        question: String,
    },
    Style(SummaryDepth),
    /// A tool call that the user makes directly. It never enters the agent's context.
    Call {
        server: String,
        tool: String,
        arguments: Value,
    },
    Compact,
    /// Lists the context techniques, and what each has saved.
    Techniques,
    /// Switches a context technique on or off, or else to what it is not.
    Switch(&'static str, Option<bool>),
    /// Gives a tool a fault, or takes its fault away.
    Fault(String, Option<Fault>),
    /// Switches the injection filter.
    Filter(bool),
    /// A change to the paper, which the user makes with the agent's own tools.
    EditPaper(PaperEdit),
    /// Only starts the servers, so that they can be looked at.
    Connect,
}

/// Each has the content ID of a story in the paper.
#[derive(Clone, Debug, PartialEq)]
pub enum PaperEdit {
    Remove(String),
    /// Up by -1, or down by 1.
    Move(String, isize),
    /// The user picks a story that was left out, and it goes after this one.
    AddAfter(String),
}

/// The short commands for the prompts that make a whole paper.
pub const WORKFLOWS: [(&str, &str); 3] =
    [("deep-dive", "create_deep_dive"), ("follow", "follow_story"), ("research", "interactive_research")];

impl UserCommand {
    /// What a typed line asks for. A command that is none of ours may be a server's prompt.
    pub fn typed(line: &str) -> Result<Self> {
        let Some(command) = line.strip_prefix('/') else { return Ok(Self::Say(line.into())) };
        let (name, words) =
            command.split_once(char::is_whitespace).map_or((command, ""), |(name, words)| (name, words.trim()));
        let (verb, rest) = words.split_once(' ').unwrap_or((words, ""));
        let reader =
            |tool: &str, arguments| Self::Call { server: "preference-tools".into(), tool: tool.into(), arguments };
        let topics = |list: &str| json!({"topics": list.split(',').map(str::trim).collect::<Vec<_>>()});
        Ok(match (name.to_lowercase().as_str(), verb) {
            ("brief", "") => Self::Brief { stories: None },
            ("brief", _) => {
                let stories = words.parse().ok().filter(|stories| (1..=MAX_STORIES).contains(stories));
                Self::Brief {
                    stories: Some(
                        stories.with_context(|| format!("/brief takes 1 to {MAX_STORIES} stories, as in /brief 5."))?,
                    ),
                }
            }
            ("call", _) => {
                let (tool, arguments) = rest.trim().split_once(' ').unwrap_or((rest.trim(), ""));
                anyhow::ensure!(
                    !tool.is_empty() && !tool.starts_with('{'),
                    "Say /call SERVER TOOL, and then any arguments as a JSON object."
                );
                Self::Call { server: verb.into(), tool: tool.into(), arguments: parse_arguments(arguments)?.into() }
            }
            ("ask", _) if rest.trim().is_empty() => anyhow::bail!("Name a story and ask, as in /ask 2 Who pays?"),
            ("ask", story) => Self::Ask { story: story.into(), question: rest.trim().into() },
            ("compact", _) => Self::Compact,
            ("context", "") => Self::Techniques,
            ("context", technique) => {
                let on = match rest.trim().to_lowercase().as_str() {
                    "" => None,
                    "on" => Some(true),
                    "off" => Some(false),
                    _ => anyhow::bail!("Name one technique, and then on or off, as in /context clear on."),
                };
                Self::Switch(techniques::named(technique.trim_start_matches('+'))?, on)
            }
            ("fault", tool) => match rest.trim() {
                "" => anyhow::bail!("Name a tool, and then once, always, slow, inject or off."),
                "off" => Self::Fault(tool.into(), None),
                fault => Self::Fault(tool.into(), Some(fault.parse()?)),
            },
            ("filter", "on" | "off") => Self::Filter(verb == "on"),
            ("filter", _) => anyhow::bail!("Say /filter on, or /filter off."),
            ("style", _) => Self::Style(
                serde_json::from_value(words.to_lowercase().into())
                    .ok()
                    .context("A style is brief, detailed or technical.")?,
            ),
            ("interests", "" | "list") => reader("read_interests", json!({})),
            ("interests", "add") => reader("add_interests", topics(rest)),
            ("interests", "remove") => reader("remove_interests", topics(rest)),
            ("interests", _) => reader("add_interests", topics(words)),
            ("prefer", "" | "list") if rest.is_empty() => {
                reader("search_preferences", json!({"query": "", "limit": 500}))
            }
            ("prefer", "remove" | "forget") => reader("remove_preference", json!({"preference": rest})),
            ("prefer", _) => reader("store_preference", json!({"content": words})),
            (short, _) => {
                let name = WORKFLOWS.iter().find(|(command, _)| *command == short).map_or(name, |(_, prompt)| prompt);
                Self::Prompt { name: name.into(), words: words.into() }
            }
        })
    }

    /// It is not done until a paper is published.
    pub fn wants_paper(&self) -> bool {
        match self {
            Self::Prompt { name, .. } => name.starts_with("create_"),
            other => matches!(other, Self::Brief { .. }),
        }
    }

    /// It makes a whole paper, and so the app starts it from an empty context.
    pub fn is_workflow(&self) -> bool {
        let others = [
            "create_morning_brief",
            "create_skimmed_brief",
            "create_quick_newspaper",
            "create_comprehensive_newspaper",
        ];
        match self {
            Self::Prompt { name, .. } => {
                WORKFLOWS.iter().map(|(_, prompt)| prompt).chain(&others).any(|prompt| prompt == name)
            }
            other => matches!(other, Self::Brief { .. }),
        }
    }
}

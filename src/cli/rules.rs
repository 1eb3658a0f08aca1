//! `copydesk rules`: the reader's preferences, and the stories that they left out.

use anyhow::{Context, Result};
use clap::Subcommand;
use copydesk_backend::Backend;
use copydesk_news::preference_rules::{describe, rules_of, syntax};
use copydesk_paper::{Preference, PreferenceKind, RankedStory};
use copydesk_platform::Config;
use copydesk_platform::text::one_line;
use serde_json::{Value, json};

use super::{output, progress};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Show the rules
    List,
    /// Show the rule that some words stand for, and what it would change, without storing it
    Try { rule: String },
    /// Store a rule, such as 'mute word:C#' or 'No Show HN posts'
    Add { rule: String },
    /// Remove a rule, by its number
    Remove { number: i64 },
    /// Show the last week's stories that a rule left out
    LeftOut,
    /// Have the next paper print a story that was left out
    Restore { content_id: String },
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    let backend = Backend::daily(config)?;
    let action = args.action.unwrap_or(Action::List);
    if matches!(action, Action::Try { .. } | Action::Add { .. }) {
        progress::embedding_model(&backend.embedder).await;
    }
    let (json, text) = backend.blocking(move |backend| perform(&action, backend)).await?;
    if args.json { output::json(&json) } else { output::line(text) }
}

fn perform(action: &Action, backend: &Backend) -> Result<(Value, String)> {
    let listed = |rows: Vec<(Value, String)>, none: &str| {
        let (json, lines): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        (json.into(), if lines.is_empty() { none.into() } else { lines.join("\n") })
    };
    Ok(match action {
        Action::List => {
            let habits = backend.reader.preferences()?.into_iter().filter(|it| it.kind == PreferenceKind::Habit);
            let row = |habit: Preference| (as_json(&habit), format!("#{} {}", habit.id, describe(&habit)));
            listed(habits.map(row).collect(), "No rules yet. Try `copydesk rules add 'No crypto'`.")
        }
        Action::Try { rule } | Action::Add { rule } => {
            let mut habit = backend.proposed(Preference { content: one_line(rule), ..Preference::default() })?;
            let mut done = "Not stored:".into();
            if matches!(action, Action::Add { .. }) {
                habit = backend.reader.add_preference(habit)?;
                done = format!("Stored #{}", habit.id);
            }
            (as_json(&habit), format!("{done} {}\n{}", describe(&habit), backend.preview(&habit)?))
        }
        Action::Remove { number } => {
            let habit = backend.reader.remove_preference(*number)?;
            let habit = habit.with_context(|| format!("there is no rule {number}; `copydesk rules` lists them"))?;
            (as_json(&habit), format!("Removed #{number} {}", describe(&habit)))
        }
        Action::LeftOut => {
            let row = |RankedStory { story, left_out_by, .. }| {
                let rule = left_out_by.unwrap_or_default();
                let text =
                    format!("{}\n    {}\n    {}, left out by “{rule}”", story.title, story.url, story.content_id);
                (json!({"content_id": story.content_id, "title": story.title, "url": story.url, "rule": rule}), text)
            };
            listed(backend.left_out()?.into_iter().map(row).collect(), "No rule has left out a story this week.")
        }
        Action::Restore { content_id } => {
            let title = backend.restore(content_id)?.title;
            (json!({"content_id": content_id, "title": title}), format!("The next paper will print “{title}”."))
        }
    })
}

fn as_json(habit: &Preference) -> Value {
    let rules = rules_of(habit).ok().map(|rules| syntax::print(&rules));
    json!({"number": (habit.id > 0).then_some(habit.id), "words": habit.content, "rules": rules})
}

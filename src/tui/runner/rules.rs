//! Adding, editing and removing the reader's rules. None is stored before the reader has seen what it would change.

use anyhow::Result;
use copydesk_backend::Backend;
use copydesk_context::{Elicitation, ElicitationResult};
use copydesk_news::preference_rules::{self, Rule, describe, form, rules_of, syntax};
use copydesk_paper::{Preference, PreferenceKind};
use copydesk_platform::text::one_line;
use copydesk_tui::state::{NO_TAB, PageContent, PageItem, ReaderMsg, ReaderPage};

use super::EffectRunner;
use crate::runtime::Elicitor;

impl EffectRunner {
    pub(super) fn propose_rule(&self, words: String) {
        let (backend, elicitor) = (self.runtime.backend.clone(), self.elicitor(NO_TAB));
        self.request_for_reader(async move {
            let habit = backend.proposed(Preference { content: one_line(&words), ..Preference::default() })?;
            confirm(&backend, &elicitor, habit).await
        });
    }

    pub(super) fn edit_rule(&self, habit: Preference) {
        let (backend, elicitor) = (self.runtime.backend.clone(), self.elicitor(NO_TAB));
        self.request_for_reader(async move {
            match edited(&backend, &elicitor, &habit).await? {
                Edit::Rules(habit) => confirm(&backend, &elicitor, habit).await,
                Edit::Done(message) => Ok(message),
            }
        });
    }
}

pub fn rules_page(backend: &Backend) -> Result<ReaderMsg> {
    let habits = backend.reader.preferences()?.into_iter().filter(|it| it.kind == PreferenceKind::Habit);
    let items = habits.chain([Preference::default()]).map(PageItem::Rule);
    Ok(ReaderMsg::Page(ReaderPage::new("Your rules", PageContent::Rules, items).into()))
}

/// Shows the habit with what it would change, until the reader stores it or gives up. It replaces the one of its ID.
async fn confirm(backend: &Backend, elicitor: &impl Elicitor, mut habit: Preference) -> Result<ReaderMsg> {
    loop {
        let shown = habit.clone();
        let preview = backend.blocking(move |backend| backend.preview(&shown)).await?;
        let question =
            format!("{}\n\n{preview}\n\nAccept stores it, and Decline opens it in a form.", describe(&habit));
        habit = match elicitor.answer(&Elicitation::confirm(question), 0).await {
            ElicitationResult::Accept { .. } => break,
            ElicitationResult::Cancel => return Ok(unchanged()),
            ElicitationResult::Decline => match edited(backend, elicitor, &habit).await? {
                Edit::Rules(habit) => habit,
                Edit::Done(message) => return Ok(message),
            },
        }
    }
    let old = habit.id;
    if backend.reader.add_preference(habit)?.id != old {
        backend.reader.remove_preference(old)?;
    }
    rules_page(backend)
}

enum Edit {
    Rules(Preference),
    /// The reader removed the habit, or gave up.
    Done(ReaderMsg),
}

/// Puts each of the habit's rules in a form.
async fn edited(backend: &Backend, elicitor: &impl Elicitor, habit: &Preference) -> Result<Edit> {
    let before = rules_of(habit).unwrap_or_default();
    let blank = before.is_empty().then(form::Values::new);
    let mut after: Vec<Rule> = Vec::new();
    for mut values in before.iter().map(form::values).chain(blank) {
        let mut message = if habit.content.is_empty() { "A new rule".into() } else { describe(habit) };
        loop {
            let asked = Elicitation { message, schema: form::schema(&values) };
            let ElicitationResult::Accept { content } = elicitor.answer(&asked, 0).await else {
                return Ok(Edit::Done(unchanged()));
            };
            match form::rule(&content) {
                Ok(rule) => break after.extend(rule),
                Err(error) => (message, values) = (format!("That is no rule yet: {error:#}."), content),
            }
        }
    }
    if after.is_empty() {
        backend.reader.remove_preference(habit.id)?;
        return rules_page(backend).map(Edit::Done);
    }
    let new = if after == before {
        preference_rules::settled(habit.clone())
    } else {
        preference_rules::read(&syntax::print(&after))
    };
    Ok(Edit::Rules(Preference { id: habit.id, ..new? }))
}

fn unchanged() -> ReaderMsg {
    ReaderMsg::Notice("Your rules are unchanged.".into())
}

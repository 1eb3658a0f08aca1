//! Changes the paper by hand. Each change is made with the agent's own tools, as replies by `you`, so the trace shows it,
//! the meter counts it, and the agent knows of it afterwards.

use anyhow::{Context, Result, bail, ensure};
use copydesk_context::{Elicitation, ElicitationResult, Message, Span};
use copydesk_paper::{Article, DraftSnapshot, Edition};
use copydesk_session::PaperEdit;
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::approval::ask;
use super::session::Session;

const SET_SECTION: &str = "add_content_cluster";
const OFFERED: usize = 30;

impl Session {
    pub(super) async fn edit_paper(&mut self, edit: PaperEdit, span: &Span) -> Result<()> {
        let DraftSnapshot { edition, published, .. } = self.draft()?;
        ensure!(
            self.name_of(SET_SECTION, span).await?.is_some(),
            "This session's tools can't change a paper. Press F2."
        );
        let (PaperEdit::Remove(id) | PaperEdit::Move(id, _) | PaperEdit::AddAfter(id)) = &edit;
        let title =
            &edition.articles().find(|it| it.content_id == *id).context("That story has left the paper.")?.title;
        let mut sections = sections_of(&edition);
        let mut section = sections.iter().position(|(_, ids)| ids.contains(id)).unwrap_or(0);
        let ids = &mut sections[section].1;
        let at = ids.iter().position(|own| own == id).unwrap_or(0);
        let (wish, done) = match &edit {
            PaperEdit::Remove(_) => {
                ids.remove(at);
                (format!("Remove \"{title}\"."), format!("Removed \"{title}\"."))
            }
            PaperEdit::AddAfter(_) => {
                let Some((new, title)) = self.pick_left_out(&edition, span).await? else { return Ok(()) };
                ids.insert(at + 1, new);
                (format!("Add \"{title}\"."), format!("Added \"{title}\"."))
            }
            PaperEdit::Move(_, by) => {
                match at.checked_add_signed(*by).filter(|to| *to < ids.len()) {
                    Some(to) => ids.swap(at, to),
                    None => {
                        let next = section.checked_add_signed(*by).filter(|next| *next < sections.len());
                        section = next.context("That story is at the end already.")?;
                        let ids = &mut sections[section].1;
                        ids.insert(if *by < 0 { ids.len() } else { 0 }, id.clone());
                    }
                }
                let way = if *by < 0 { "up" } else { "down" };
                (format!("Move \"{title}\" {way}."), format!("Moved \"{title}\" {way}."))
            }
        };

        self.ensure_connected(span).await?.agent.begin(&wish, span).await?;
        if published {
            self.call_as_person("create_newspaper", json!({"revises": edition.id}), span).await?;
        }
        let (draft, (name, ids)) = (self.draft()?.edition.id, &sections[section]);
        self.call_as_person(SET_SECTION, json!({"newspaper_id": draft, "section": name, "content_ids": ids}), span)
            .await?;
        if published && self.name_of("chat", span).await?.is_some() {
            self.call_as_person("chat", json!({"message": "Review this draft.", "newspaper_id": draft}), span).await?;
        }
        if published {
            self.call_as_person("publish_newspaper", json!({"newspaper_id": draft}), span).await?;
        }
        self.reply_as_person(&done, Vec::new(), span).await
    }

    fn draft(&self) -> Result<DraftSnapshot> {
        DraftSnapshot::latest(&self.trace()).context("There is no paper yet. Try /brief.")
    }

    /// The content ID and title of the story that the user picks, if they do.
    async fn pick_left_out(&mut self, edition: &Edition, span: &Span) -> Result<Option<(String, String)>> {
        let archive = self.ensure_connected(span).await?.server_state.backend.archive.clone();
        let mut stories: Vec<_> = archive.ranked(edition.created - SignedDuration::from_hours(24))?;
        stories.retain(|pick| edition.articles().all(|article| article.content_id != pick.story.content_id));
        stories.truncate(OFFERED);
        ensure!(!stories.is_empty(), "No story was left out.");
        let choices: Value =
            stories.iter().map(|it| json!({"const": it.story.content_id, "title": it.story.title})).collect();
        let story =
            json!({"type": "string", "title": "Story", "oneOf": choices, "default": stories[0].story.content_id});
        let form = Elicitation {
            message: "Which story shall be added?".into(),
            schema: json!({"properties": {"story": story}}),
        };
        let ElicitationResult::Accept { content } = ask(&*self.elicitor, form, span).await else { return Ok(None) };
        let chosen = stories.into_iter().find(|pick| content.get("story") == Some(&json!(pick.story.content_id)));
        Ok(chosen.map(|pick| (pick.story.content_id, pick.story.title)))
    }

    /// What the model knows a tool as, if it is offered.
    async fn name_of(&mut self, tool: &str, span: &Span) -> Result<Option<String>> {
        let agent = &self.ensure_connected(span).await?.agent;
        let tools = agent.toolbox.enabled_tools(&agent.session_config).await;
        Ok(tools.into_iter().find(|each| each.tool == tool).map(|each| each.spec.name))
    }

    async fn call_as_person(&mut self, tool: &str, arguments: Value, span: &Span) -> Result<()> {
        let name =
            self.name_of(tool, span).await?.with_context(|| format!("That needs the tool {tool}, which is off."))?;
        self.reply_as_person("", vec![(name, arguments.to_string())], span).await?;
        let history = &self.ensure_connected(span).await?.agent.conversation.history;
        match history.originals().next_back().map(|entry| entry.message.tool_outcome()) {
            Some(Err(why)) => bail!("{tool} failed: {why}"),
            _ => Ok(()),
        }
    }

    async fn reply_as_person(&mut self, text: &str, calls: Vec<(String, String)>, span: &Span) -> Result<()> {
        let turn = self.ensure_connected(span).await?.agent.conversation.history.originals().len();
        let model = self.agent_model(false, Some(Message::reply(text, calls, turn)));
        self.ensure_connected(span).await?.agent.take_turn(&model, span).await
    }
}

fn sections_of(edition: &Edition) -> Vec<(&str, Vec<String>)> {
    let ids = |articles: &[Article]| articles.iter().map(|it| it.content_id.clone()).collect();
    edition.sections.iter().map(|section| (section.title.as_str(), ids(&section.articles))).collect()
}

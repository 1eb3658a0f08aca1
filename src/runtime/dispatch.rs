//! Carries out a user command. Most become a user message for the agent; the rest go straight to a server or a store.

use anyhow::{Context, Result, bail};
use copydesk_context::{Caller, Elicitation, ElicitationResult, Message, Span, ToolCall};
use copydesk_llm::ModelError;
use copydesk_mcp::{AvailablePrompt, AvailableTool, Host, PromptArguments, ServerStatus, ToolResult};
use copydesk_news::{grounding, preference_rules};
use copydesk_paper::{SummaryDepth, TimeOfDay, USUAL_STORIES};
use copydesk_platform::text::{label, thousands};
use copydesk_session::UserCommand;
use serde_json::{Value, json};

use super::approval::ask;
use super::compare::dry_run_peak;
use super::paper_goal;
use super::registry::ServerRegistry;
use super::session::Session;
use crate::agent::call_tool;

impl Session {
    pub(super) async fn dispatch(&mut self, command: UserCommand, span: &Span) -> Result<()> {
        if let Some(user_message) = self.message_for(&command, true, span).await? {
            self.ensure_connected(span).await?.agent.begin(&user_message, span).await?;
            return self.drive(command.wants_paper(), self.runtime.models.is_person(), None, span).await;
        }
        match command {
            UserCommand::Ask { story, question } => self.answer(story, &question, span).await?,
            UserCommand::Style(style) => {
                self.runtime.backend.reader.set_style(style)?;
                span.say(format!("Summaries will be {}: about {} words.", label(style), style.words()));
            }
            UserCommand::Call { server, tool, arguments } => {
                let result = self.call(&server, &tool, &arguments, span).await?;
                anyhow::ensure!(!result.failed, "{}", result.text);
                span.say(as_markdown(&result.text));
            }
            UserCommand::Compact => {
                let model = self.runtime.metered_model(Caller::Agent);
                let agent = &mut self.ensure_connected(span).await?.agent;
                let before = agent.conversation.history.tokens();
                agent.edit_now("compact", &model, span).await.context("The conversation is unchanged")?;
                let [before, after] = [before, agent.conversation.history.tokens()].map(thousands);
                span.say(format!("Compacted the conversation from {before} to {after} tokens."));
            }
            UserCommand::Techniques => span.say(self.list_techniques()),
            UserCommand::Switch(technique, on) => self.switch(technique, on, span),
            UserCommand::Fault(tool, fault) => self.switch_fault(&tool, fault, span).await?,
            UserCommand::Filter(on) => self.switch_filter(on, span)?,
            UserCommand::EditPaper(edit) => self.edit_paper(edit, span).await?,
            _ => drop(self.ensure_connected(span).await?),
        }
        Ok(())
    }

    /// What a command says to the agent, if it is one for the agent.
    pub(super) async fn message_for(
        &mut self,
        command: &UserCommand,
        may_ask: bool,
        span: &Span,
    ) -> Result<Option<String>> {
        Ok(Some(match command {
            UserCommand::Say(text) => {
                let counts = grounding::numbers(text).map(|number| number as usize).filter(|count| *count > 0);
                *self.ensure_connected(span).await?.server_state.least_typed.lock() = counts.min();
                text.clone()
            }
            UserCommand::Brief { stories } => self.brief(*stories, span).await?,
            UserCommand::Prompt { name, words } => self.prompt(name, words, may_ask, span).await?,
            _ => return Ok(None),
        }))
    }

    /// Runs the agent loop from wherever the conversation stands. `written` is its first reply, if that is given.
    pub(super) async fn drive(
        &mut self,
        wants_paper: bool,
        is_person: bool,
        written: Option<Message>,
        span: &Span,
    ) -> Result<()> {
        // When a person or a script stops without a paper, they meant to, and asking again would change nothing.
        let is_meant = is_person || written.as_ref().is_some_and(|reply| reply.calls.is_empty());
        let model = self.agent_model(is_person, written);
        let insists = wants_paper && !is_meant && !model.model.info().is_scripted;
        let goal = |_: &Message, tools: &[AvailableTool]| insists.then(|| paper_goal::left_to_do(&span.log, tools))?;
        self.ensure_connected(span).await?.agent.go_on(&goal, &model, span).await.map(drop)
    }

    /// What `/brief` says to the agent. In daily mode, the reader's habits fill in the defaults.
    async fn brief(&mut self, stories: Option<usize>, span: &Span) -> Result<String> {
        let backend = self.runtime.backend.clone();
        let session_config = self.session_config.clone();
        let brief = session_config
            .brief
            .as_deref()
            .with_context(|| format!("The session {} has no brief. `/session 2` does.", session_config.id))?;
        let plan = match backend.policy.applies_habits {
            true => preference_rules::plan(&backend.reader.preferences()?, &TimeOfDay::of(&backend.clock.now())),
            false => preference_rules::BriefDefaults::default(),
        };
        let stories = stories.or(backend.config.settings.stories).or(plan.stories).unwrap_or(USUAL_STORIES);
        let treatment =
            plan.treatment.or(backend.reader.interests()?.style.filter(|style| *style != SummaryDepth::default()));
        self.stories_asked = Some(stories);
        let connected = self.ensure_connected(span).await?;
        if brief.contains(char::is_whitespace) {
            *connected.server_state.asked_for.lock() = Some(stories);
            return Ok(brief.replace("{stories}", &stories.to_string()));
        }
        let host = &connected.agent.toolbox.host;
        let known = host.prompts().into_iter().find(|prompt| prompt.name == brief).map(|prompt| prompt.arguments);
        let takes = |name: &str| known.iter().flatten().any(|(argument, _)| argument == name);
        let given = [("stories", Some(stories.to_string())), ("treatment", treatment.map(label))];
        let arguments =
            given.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value.filter(|_| takes(name))?)));
        host.prompt(brief, &arguments.collect(), span).await
    }

    /// Fetches a server's prompt. The user is asked for any required argument that `words` leaves out.
    async fn prompt(&mut self, name: &str, words: &str, may_ask: bool, span: &Span) -> Result<String> {
        let host = self.ensure_connected(span).await?.agent.toolbox.host.clone();
        let prompt = host.prompts().into_iter().find(|prompt| prompt.name == name);
        let prompt = prompt.with_context(|| {
            format!("/{name} is no command, and no prompt of this session's servers. /help lists the commands.")
        })?;
        let mut arguments = read_arguments(words, &prompt)?;
        let missing: Vec<_> = prompt
            .arguments
            .iter()
            .filter(|(name, required)| *required && !arguments.contains_key(name))
            .map(|(name, _)| name)
            .collect();
        if may_ask && !missing.is_empty() {
            let properties: Value = missing.iter().map(|name| (name.as_str(), json!({"type": "string"}))).collect();
            let form = Elicitation {
                message: prompt.description,
                schema: json!({"type": "object", "properties": properties, "required": missing}),
            };
            let ElicitationResult::Accept { content } = ask(&*self.elicitor, form, span).await else {
                bail!("/{name} needs its {}.", missing[0])
            };
            arguments
                .extend(content.into_iter().map(|(name, value)| (name, value.as_str().unwrap_or_default().into())));
        }
        host.prompt(name, &arguments, span).await
    }

    /// Connects to the named servers, or to every built-in and configured one, and returns their status.
    pub async fn survey(&mut self, names: &[String], span: &Span) -> Result<Vec<ServerStatus>> {
        let server_state = self.ensure_connected(span).await?.server_state.clone();
        let registry = ServerRegistry::new(&self.runtime, &server_state);
        if let Some(error) = &registry.config_error {
            bail!("{error}");
        }
        let names = if names.is_empty() { registry.names() } else { names.iter().map(String::as_str).collect() };
        let host = self.host(names.iter().map(|name| registry.resolve(name, None)).collect::<Result<_>>()?, span).await;
        let mut statuses = Vec::new();
        // One at a time, since a tool is renamed only when another server of the session has one of that name.
        for connection in &host.connections {
            let alone = Host { connections: vec![connection.clone()] };
            statuses.extend(self.statuses_of(&alone, &alone.catalogue().await));
        }
        host.close().await;
        Ok(statuses)
    }

    /// Calls a tool by hand, on one of the session's servers or on any other that is built in or configured.
    pub async fn call(&mut self, server: &str, tool: &str, arguments: &Value, span: &Span) -> Result<ToolResult> {
        let connected = self.ensure_connected(span).await?;
        let own = connected.agent.toolbox.host.clone();
        let server_state = connected.server_state.clone();
        let temporary = match own.connections.iter().any(|each| each.identity.name == server) {
            true => None,
            false => Some(
                self.host(
                    vec![
                        ServerRegistry::new(&self.runtime, &server_state)
                            .for_session(&self.session_config)
                            .resolve(server, None)?,
                    ],
                    span,
                )
                .await,
            ),
        };
        let host = temporary.as_ref().unwrap_or(&own);
        if let Some(Err(error)) =
            host.connections.iter().find(|each| each.identity.name == server).map(|each| each.state())
        {
            bail!("the server {server} is not connected: {error}");
        }
        let mut available = host.catalogue().await;
        available.retain(|each| each.connection.identity.name == server);
        let names = || available.iter().map(|each| each.tool.as_str()).collect::<Vec<_>>().join(", ");
        let result = match available.iter().find(|each| each.tool == tool) {
            Some(each) => {
                let call = ToolCall { id: "by_hand".into(), name: tool.into(), arguments: arguments.to_string() };
                Ok(call_tool(&call, Some(each), span.child_for("user")).await.1)
            }
            None => Err(anyhow::anyhow!("{server} has no tool `{tool}`; it has: {}", names())),
        };
        if let Some(host) = temporary {
            host.close().await;
        }
        result
    }

    /// The connections to this session's servers.
    pub async fn servers(&mut self, span: &Span) -> Result<Host> {
        Ok(self.ensure_connected(span).await?.agent.toolbox.host.clone())
    }

    /// An error as a message for the user. For a request that is too large, it measures whether Session 2 would fit.
    pub(super) async fn explain(&self, error: &anyhow::Error) -> String {
        if let Some(ModelError::TooLarge { limit: Some(limit), .. }) = error.downcast_ref()
            && self.session_config.base_id() != "2"
            && let Ok(peak) = Box::pin(dry_run_peak(&self.runtime, "2")).await
            && peak <= *limit
        {
            let peak = thousands(peak);
            let limit = thousands(*limit);
            return format!(
                "{error:#} Session 2 would fit: on the sample wire it peaks at {peak} tokens, against {limit}. Try `/session 2`."
            );
        }
        format!("{error:#}")
    }
}

/// `name=value` sets that argument. Words before any such name are the first argument, unless there is
/// exactly one word for each of several required ones.
fn read_arguments(words: &str, prompt: &AvailablePrompt) -> Result<PromptArguments> {
    let required = || prompt.arguments.iter().filter(|(_, required)| *required).map(|(name, _)| name.clone());
    if required().count() > 1 && required().count() == words.split_whitespace().count() && !words.contains(['=', '"']) {
        return Ok(required().zip(words.split_whitespace().map(String::from)).collect());
    }
    let mut arguments = PromptArguments::new();
    let mut current = prompt.arguments.first().map(|(name, _)| name.as_str());
    for word in words.split_whitespace() {
        let named = word.split_once('=').filter(|(name, _)| prompt.arguments.iter().any(|(known, _)| known == name));
        current = named.map(|(name, _)| name).or(current);
        let value = arguments
            .entry(current.with_context(|| format!("/{} takes no arguments.", prompt.name))?.into())
            .or_default();
        *value = format!("{value} {}", named.map_or(word, |(_, value)| value)).trim().into();
    }
    Ok(arguments.into_iter().map(|(name, value)| (name, value.trim_matches('"').into())).collect())
}

/// A result's lines stay lines in the chat, which is Markdown.
fn as_markdown(text: &str) -> String {
    text.replace('\n', "  \n")
}

//! An agent that works behind a tool: a server to its caller, and a host to servers of its own.
//! Its events travel up to the caller's trace, and it spends only what the caller has left.

use std::sync::Arc;

use anyhow::{Result, bail};
use async_trait::async_trait;
use serde_json::Value;

use crate::agent::{Agent, Conversation, Profile, Toolbox};
use crate::mcp::{Call, Endpoint, Guest, Hospitality, Host, Invitation, Server};
use crate::model::Meter;
use crate::trace::{Purpose, Span, What};
use crate::types::{Answer, Form, Reply, Request};

#[derive(Clone)]
pub struct Deputy {
    /// Its name in the trace.
    pub name: &'static str,
    pub profile: Arc<Profile>,
    /// Asked afresh for each message, since the user can switch models.
    pub meter: Arc<dyn Fn() -> Meter + Send + Sync>,
    pub servers: Arc<dyn Fn() -> Result<Vec<Invitation>> + Send + Sync>,
    pub may_write: bool,
    pub discretion: Option<Arc<dyn Discretion>>,
}

/// What a deputy settles by rule, without its model and without its caller.
pub trait Discretion: Send + Sync {
    /// Refuses a call that the model must not make.
    fn vet(&self, tool: &str, arguments: &Value) -> Result<()>;

    /// Its own answer to a server's question, or `None` to pass the question up.
    fn answer(&self, guest: &Guest, form: &Form) -> Option<Answer>;
}

impl Deputy {
    pub fn read_only(self) -> Self {
        Self { may_write: false, ..self }
    }

    pub fn with_discretion(self, discretion: Arc<dyn Discretion>) -> Self {
        Self { discretion: Some(discretion), ..self }
    }

    /// Adds a server that was made for one message.
    pub fn with_server(self, server: Server) -> Self {
        let others = self.servers.clone();
        let servers = move || {
            let (guest, endpoint) =
                (Guest { name: server.name.into(), ours: true }, Endpoint::InProcess(server.clone()));
            Ok([Invitation { guest, endpoint: Ok(endpoint), era: None }].into_iter().chain(others()?).collect())
        };
        Self { servers: Arc::new(servers), ..self }
    }

    /// Answers one message, starting from an empty context.
    pub async fn work(&self, message: &str, call: &Call) -> Result<String> {
        let (span, mut meter) = (call.span(self.name), (self.meter)());
        meter.cap = call.budget.map_or(meter.cap, |budget| budget.min(meter.cap));
        relay_progress(self.name, &span, call.clone());
        let upward = Arc::new(Upward { call: call.clone(), meter: meter.clone(), deputy: self.clone() });
        let host = Host::connect((self.servers)()?, upward, &span).await;
        if let Some((name, Err(error))) =
            host.connections.iter().map(|c| (&c.guest.name, c.state())).find(|(_, s)| s.is_err())
        {
            bail!("the {} can't reach {name}: {error}", self.name);
        }
        let conversation = Conversation::new(&self.profile.system);
        let mut agent = Agent { profile: self.profile.clone(), toolbox: Toolbox::new(host.clone()), conversation };
        let answer = agent.run(message, &meter, &span).await;
        host.close().await;
        answer
    }
}

/// The progress of the deputy's own calls becomes that of the call that it serves, so that any MCP client sees it.
fn relay_progress(deputy: &'static str, span: &Span, call: Call) {
    span.log.forward(move |event| match &event.what {
        What::Progress { done, total: Some(total), message } if *event.actor == *deputy && !message.is_empty() => {
            call.progress(*done as usize, *total as usize, message);
        }
        _ => {}
    });
}

/// A deputy has no user of its own, so it passes up to its caller the questions that it can't answer.
struct Upward {
    call: Call,
    meter: Meter,
    deputy: Deputy,
}

#[async_trait]
impl Hospitality for Upward {
    async fn sample(&self, _: &Guest, request: Request, span: &Span) -> Result<(Reply, String)> {
        let meter = Meter { purpose: Purpose::Sampling, ..self.meter.clone() };
        Ok((meter.call(&request, span).await?, meter.model.info().name.clone()))
    }

    async fn elicit(&self, guest: &Guest, form: &Form, _: &Span) -> (Answer, String) {
        match self.deputy.discretion.as_ref().and_then(|discretion| discretion.answer(guest, form)) {
            Some(answer) => (answer, self.deputy.name.into()),
            None => (self.call.elicit(form).await.unwrap_or(Answer::Cancel), "its caller".into()),
        }
    }

    fn vet(&self, tool: &str, arguments: &Value) -> Result<()> {
        self.deputy.discretion.as_ref().map_or(Ok(()), |discretion| discretion.vet(tool, arguments))
    }

    async fn permit(&self, _: &Guest, tool: &str, _: &Value, _: &Span) -> Result<()> {
        if self.deputy.may_write {
            Ok(())
        } else {
            bail!("{tool} changes things, and nothing may change during a review")
        }
    }

    fn budget(&self, span: &Span) -> f64 {
        self.meter.cap - span.log.spent()
    }
}

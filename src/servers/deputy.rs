//! An agent that works behind a tool: a server to its caller, and a host to servers of its own.
//! Its events travel up to the caller's trace, and it spends only what the caller has left.

use std::sync::Arc;

use anyhow::{Result, bail};
use async_trait::async_trait;
use serde_json::Value;

use crate::agent::{Agent, Conversation, Profile, Toolbox};
use crate::mcp::{Call, Guest, Hospitality, Host, Invitation};
use crate::model::Meter;
use crate::trace::{Purpose, Span};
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
}

impl Deputy {
    pub fn read_only(self) -> Self {
        Self { may_write: false, ..self }
    }

    /// Answers one message, starting from an empty context.
    pub async fn work(&self, message: &str, call: &Call) -> Result<String> {
        let (span, mut meter) = (call.span(self.name), (self.meter)());
        meter.cap = call.budget.map_or(meter.cap, |budget| budget.min(meter.cap));
        let upward = Arc::new(Upward { call: call.clone(), meter: meter.clone(), may_write: self.may_write });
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

/// A deputy has no user of its own, so it passes its servers' questions up to its caller.
struct Upward {
    call: Call,
    meter: Meter,
    may_write: bool,
}

#[async_trait]
impl Hospitality for Upward {
    async fn sample(&self, _: &Guest, request: Request, span: &Span) -> Result<(Reply, String)> {
        let meter = Meter { purpose: Purpose::Sampling, ..self.meter.clone() };
        Ok((meter.call(&request, span).await?, meter.model.info().name.clone()))
    }

    async fn elicit(&self, _: &Guest, form: &Form, _: &Span) -> (Answer, String) {
        (self.call.elicit(form).await.unwrap_or(Answer::Cancel), "its caller".into())
    }

    async fn permit(&self, _: &Guest, tool: &str, _: &Value, _: &Span) -> Result<()> {
        if self.may_write { Ok(()) } else { bail!("{tool} changes things, and nothing may change during a review") }
    }

    fn budget(&self, span: &Span) -> f64 {
        self.meter.cap - span.log.spent()
    }
}

//! The meter: wraps a model, and logs each request, reply, token count and cost. Every model call goes through it, so
//! the figures come from the requests that were really sent.

use std::sync::Arc;
use std::time::Duration;

use copydesk_context::{
    Budget, CallUsage, Caller, EventKind, MAIN_AGENT, Reply, Request, Reservation, Span, Spending, TokenBreakdown,
    Usage, UsageSource,
};
use copydesk_platform::text::thousands;

use crate::model::{Model, ModelError, StreamEvent};

/// The cap on a reply whose request sets none.
pub const USUAL_OUTPUT: u32 = 4_096;
/// Near the spending cap a reply gets less room, but never less than this.
const LEAST_OUTPUT: u32 = 256;
/// How often a call that waits for room under the cap looks again.
const POLL: Duration = Duration::from_millis(10);

/// A model whose calls are logged, and held to the run's spending cap.
#[derive(Clone)]
pub struct MeteredModel {
    pub model: Arc<dyn Model>,
    pub caller: Caller,
    /// What the run may spend.
    pub cap: Budget,
}

impl MeteredModel {
    pub async fn call(&self, request: &Request, parent: &Span) -> Result<Reply, ModelError> {
        match self.model.delegate(request, self.caller).await? {
            Some(model) => Self { model, ..self.clone() }.adapt_and_send(request, parent).await,
            None => self.adapt_and_send(request, parent).await,
        }
    }

    async fn adapt_and_send(&self, request: &Request, parent: &Span) -> Result<Reply, ModelError> {
        let sent = self.model.prepare(request);
        let reply = self.send(&sent, parent).await;
        // A refusal can teach a model's client to prepare the request differently. That is a new request for the log.
        match reply.is_err().then(|| self.model.prepare(request)) {
            Some(adapted) if adapted != sent => self.send(&adapted, parent).await,
            _ => reply,
        }
    }

    async fn send(&self, request: &Request, parent: &Span) -> Result<Reply, ModelError> {
        let info = self.model.info();
        let span = parent.child();
        let blocks = span.log_request(request);
        let counted = TokenBreakdown::of(&blocks).total();
        let blocks = blocks.iter().map(|block| block.id.clone()).collect();
        span.emit(EventKind::ModelRequest {
            caller: self.caller,
            model: info.name.clone(),
            window: info.window,
            blocks,
        });

        let on_event = |event| match event {
            StreamEvent::Text(text) if self.caller == Caller::Agent => span.emit(EventKind::TextDelta { text }),
            StreamEvent::Text(_) => {}
            StreamEvent::Thinking(text) => span.emit(EventKind::Thinking { text }),
            StreamEvent::Note(text) => span.note(text),
        };
        let spending = span.log.spending();
        let call = async {
            let (reserved, output) =
                self.reserve(counted, request.max_output.unwrap_or(USUAL_OUTPUT), &spending).await?;
            // A script can't run away, and is sent the request as it stands.
            let max_output = if info.is_scripted { request.max_output } else { Some(output) };
            let capped = Request { max_output, ..request.clone() };
            Ok((self.model.complete(&capped, &on_event).await?, reserved))
        };
        let (reply, _reserved) = call.await.inspect_err(|error: &ModelError| {
            span.emit(EventKind::ModelFailed { error: error.to_string() });
            if matches!(error, ModelError::Broken(_)) {
                span.log.span(MAIN_AGENT).note("A reply broke off, so its tokens are not counted.");
            }
        })?;

        let block = span.log_message(&reply.message);
        let mut usage = reply.usage.unwrap_or(Usage { input: counted, output: block.tokens, ..Usage::default() });
        spending.set_last_cost(&info.name, usage.cost.unwrap_or(0.0));
        usage.cost = usage.cost.or(info.price.as_ref().map(|price| price.of(&usage)));
        let source = match (reply.usage, &info.priced_as) {
            (Some(_), _) => UsageSource::ByProvider,
            (None, Some(_)) => UsageSource::Counted,
            (None, None) => UsageSource::Estimated,
        };
        let priced_as = info.priced_as.clone();
        let call_usage = CallUsage { usage, source, priced_as, price: info.price, breakpoints: None };
        span.emit(EventKind::ModelResponse { block: block.id.clone(), call_usage });
        Ok(reply)
    }

    /// Sets aside the most that the call can cost before it is made, so that calls made at once can't pass the cap
    /// together. Returns that, and the output that there is room for.
    async fn reserve(&self, input: u32, output: u32, spending: &Spending) -> Result<(Reservation, u32), ModelError> {
        let reserve = |output| Some((spending.reserve(self.most(input, output, spending), self.cap)?, output));
        // Calls that are under way nearly always cost less than was set aside for them.
        while spending.has_reservations() {
            match reserve(output) {
                Some(reserved) => return Ok(reserved),
                None => tokio::time::sleep(POLL).await,
            }
        }
        let mut halves =
            std::iter::successors(Some(output), |output| Some(output / 2).filter(|it| *it >= LEAST_OUTPUT));
        halves.find_map(reserve).ok_or_else(|| {
            let Budget { dollars, tokens } = spending.spent();
            ModelError::Failed(match self.most(input, output, spending).tokens {
                0 => format!(
                    "Stopped at the spending cap of ${}, with ${dollars:.4} spent. Raise `spending_cap` in config.toml to go on.",
                    self.cap.dollars
                ),
                _ => format!(
                    "Stopped at the cap of {} tokens for a model with no known price, with {} used. Give {} a price in \
                     prices.toml, or raise `token_cap` in config.toml.",
                    thousands(self.cap.tokens),
                    thousands(tokens),
                    self.model.info().name
                ),
            })
        })
    }

    /// The most that a call can cost: by its list price, or by what its provider reported last time.
    fn most(&self, input: u32, output: u32, spending: &Spending) -> Budget {
        let info = self.model.info();
        let output = output.saturating_add(self.model.thinking_tokens());
        let tokens = u64::from(input) + u64::from(output);
        let listed = info.price.map(|price| price.of(&Usage { input, output, ..Usage::default() }));
        match (listed, spending.last_cost(&info.name)) {
            _ if info.priced_as.is_some() => Budget::default(),
            (Some(listed), reported) => Budget { dollars: listed.max(reported.unwrap_or(0.0)), tokens: 0 },
            (None, Some(reported)) if reported > 0.0 => Budget { dollars: reported, tokens: 0 },
            (None, Some(_)) => Budget { dollars: 0.0, tokens },
            // It takes all that is left, and so runs alone, since its reply may report any cost.
            (None, None) => Budget { dollars: 0.0, tokens: tokens.max(self.cap.less(spending.spent()).tokens) },
        }
    }
}

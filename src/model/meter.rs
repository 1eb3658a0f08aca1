//! The one way to call a model. It logs the request that is really sent, so no figure is ever a claim.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::{Live, Model, ModelError, count_message, count_tool};
use crate::trace::{Bill, Block, Content, Counted, Parts, Purpose, Reserved, Span, What};
use crate::types::{Message, Reply, Request, ToolSpec, Usage};

#[derive(Clone)]
pub struct Meter {
    pub model: Arc<dyn Model>,
    pub purpose: Purpose,
    /// Dollars that the run may spend.
    pub cap: f64,
}

impl Meter {
    pub async fn call(&self, request: &Request, parent: &Span) -> Result<Reply, ModelError> {
        let (info, span) = (self.model.info(), parent.child());
        let blocks = log_request(request, &span);
        let counted = Parts::of(&blocks).total();
        let blocks = blocks.iter().map(|block| block.id.clone()).collect();
        span.emit(What::Request { purpose: self.purpose, model: info.name.clone(), window: info.window, blocks });

        let listener = |live| match live {
            Live::Text(text) if self.purpose == Purpose::Agent => span.emit(What::Text { text }),
            Live::Text(_) => {}
            Live::Note(text) => span.note(text),
        };
        let call = async {
            let _reserved = self.reserve(counted, request, &span)?;
            self.model.complete(request, &listener).await
        };
        let reply = call.await.inspect_err(|error| span.emit(What::Failed { error: error.to_string() }))?;

        let block = log_message(&reply.message, &span);
        let mut usage = reply.usage.unwrap_or(Usage { input: counted, output: block.tokens, ..Usage::default() });
        usage.cost = usage.cost.or(info.price.as_ref().map(|price| price.of(&usage)));
        let basis = match (reply.usage, &info.priced_as) {
            (Some(_), _) => Counted::ByProvider,
            (None, Some(_)) => Counted::Exactly,
            (None, None) => Counted::Estimated,
        };
        let bill = Bill { usage, basis, priced_as: info.priced_as.clone() };
        span.emit(What::Reply { block: block.id.clone(), bill });
        Ok(reply)
    }

    /// Sets the call's known cost aside before it is made, so that calls made at once can't pass the cap together.
    fn reserve(&self, input: u32, request: &Request, span: &Span) -> Result<Reserved, ModelError> {
        let info = self.model.info();
        let usage = Usage { input, output: request.max_output.unwrap_or(0), ..Usage::default() };
        let price = info.price.as_ref().filter(|_| info.priced_as.is_none());
        span.log.reserve(price.map_or(0.0, |price| price.of(&usage)), self.cap).ok_or_else(|| {
            ModelError::Failed(format!(
                "Stopped at this run's spending cap of ${}, with ${:.4} spent. Raise `spending_cap` in config.toml to go on.",
                self.cap,
                span.log.spent()
            ))
        })
    }
}

/// The request as blocks: the tool list, then each message.
pub fn log_request(request: &Request, span: &Span) -> Vec<Arc<Block>> {
    let tools = (!request.tools.is_empty()).then(|| log_tools(&request.tools, span));
    tools.into_iter().chain(request.messages.iter().map(|message| log_message(message, span))).collect()
}

pub fn log_message(message: &Message, span: &Span) -> Arc<Block> {
    log_once(message, span, || (count_message(message), Content::Message(message.clone())))
}

fn log_tools(tools: &[ToolSpec], span: &Span) -> Arc<Block> {
    log_once(tools, span, || {
        let counted: Vec<_> = tools.iter().map(|tool| (tool.clone(), count_tool(tool))).collect();
        (counted.iter().map(|(_, tokens)| tokens).sum(), Content::Tools(counted))
    })
}

/// Content that is already in the log is neither counted nor logged again.
fn log_once(value: impl serde::Serialize, span: &Span, count: impl FnOnce() -> (u32, Content)) -> Arc<Block> {
    let digest = Sha256::digest(serde_json::json!(value).to_string());
    let id: String = digest[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    span.log.block(&id).unwrap_or_else(|| {
        let (tokens, content) = count();
        let block = Arc::new(Block { id: id.into(), tokens, content });
        span.emit(What::Block(block.clone()));
        block
    })
}

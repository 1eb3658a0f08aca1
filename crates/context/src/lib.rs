//! Messages, the event log, token counts and prices. Every pane, figure, replay and export is a function of the log
//! and a cursor.

mod artifact;
pub mod audit;
mod balance;
mod block_list;
mod cache_use;
mod comparison;
mod context_map;
mod counted;
mod dollars;
mod edit;
mod elicitation;
mod event;
mod fork;
mod history;
mod ids;
pub mod import;
mod inspect;
mod job;
mod log;
mod message;
mod node;
mod price;
mod prompt_cache;
mod spending;
mod state;
mod table;
pub mod techniques;
#[cfg(test)]
mod tests;
mod thinking;
mod tokens;
mod tool_name;
mod tool_schema;
pub mod trace_file;
mod usage;
mod written_reply;

pub use artifact::Artifact;
pub use balance::{Balance, Balances};
pub use block_list::BlockList;
pub use cache_use::CacheUse;
pub use comparison::{cache_figures, caveats, figures, findings, spent_by};
pub use context_map::MappedBlock;
pub use edit::{ContextEdit, Saving};
pub use elicitation::{Elicitation, ElicitationResult, Field, FieldKind};
pub use event::{
    Block, BlockContent, BlockIds, Breakpoint, CallUsage, Caller, Event, EventKind, Imported, MAIN_AGENT, Outcome, Run,
    SpanId, UsageSource,
};
pub use fork::{ForkPoint, HistoryEdits};
pub use history::{Entry, History};
pub use ids::{identifiers, names_an_id, with_shown_ids};
pub use inspect::{Inspection, InspectorSection, RepeatedMessages};
pub use job::{Job, missing_approval};
pub use log::{Log, Span, SubTraceImporter};
pub use message::{Message, Reply, ReplyFormat, Request, Role, ToolCall, ToolSpec, Usage, join_messages};
pub use node::{ModelCall, Node, NodeKind, NodeStatus, YOU};
pub use price::{CacheAt, Price};
pub use prompt_cache::PromptCache;
pub use spending::{Budget, Reservation, Spending};
pub use state::{ChatLine, Speaker, TraceState};
pub use table::Table;
pub use thinking::ThinkingFilter;
pub use tokens::{count_message, count_text, count_tool};
pub use tool_name::without_server;
pub use tool_schema::plain_schema;
pub use usage::{CallerTotal, TokenBreakdown, UsageTotals};

//! The handle of a task that owns a tab's `Session` and does its work in order.

use copydesk_context::Log;
use copydesk_session::{Fork, UserCommand};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub struct SessionTask {
    pub log: Log,
    pub queue: mpsc::UnboundedSender<(Work, CancellationToken)>,
    pub running: CancellationToken,
}

pub enum Work {
    Command(String, UserCommand),
    Fork(Box<Fork>),
}

//! Notices a reply that has fallen into a loop. A small model may write one tool call over and over, for as long as it
//! is allowed to, so such a reply is cut short and each of its calls is kept once.

use std::collections::{HashMap, HashSet};

use copydesk_context::ToolCall;

/// More calls than this, of one tool with the same arguments, are no accident of the task.
const MOST_ALIKE: usize = 4;

pub fn is_looping(calls: &[ToolCall]) -> bool {
    let mut times: HashMap<_, usize> = HashMap::new();
    calls.iter().for_each(|call| *times.entry((&call.name, &call.arguments)).or_default() += 1);
    times.values().any(|times| *times > MOST_ALIKE)
}

pub fn keep_each_once(calls: &mut Vec<ToolCall>) {
    let mut seen = HashSet::new();
    calls.retain(|call| seen.insert((call.name.clone(), call.arguments.clone())));
}

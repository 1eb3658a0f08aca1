//! Counting, in OpenAI's o200k tokens. Every session is measured with this one ruler.

use crate::types::{Message, ToolSpec};

/// What the chat format spends around each message: a start mark, the role, a separator and an end mark.
const FRAMING: u32 = 4;

/// The first call loads the vocabulary, which takes about 300 ms: keep it off the UI thread.
pub fn count_text(text: &str) -> u32 {
    let bpe = tiktoken_rs::o200k_base_singleton();
    // Merging is slow on an endless "word", so a long text is counted in pieces.
    let mut rest = text;
    let mut total = 0;
    while !rest.is_empty() {
        let (piece, tail) = rest.split_at(rest.floor_char_boundary(32_000));
        total += bpe.count_ordinary(piece);
        rest = tail;
    }
    total as u32
}

pub fn count_message(message: &Message) -> u32 {
    let calls = message.calls.iter().map(|call| FRAMING + count_text(&call.name) + count_text(&call.arguments));
    FRAMING + count_text(&message.text) + calls.sum::<u32>()
}

/// A definition costs its compact JSON.
pub fn count_tool(tool: &ToolSpec) -> u32 {
    count_text(&tool.to_openai().to_string())
}

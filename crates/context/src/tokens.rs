//! Counts tokens with OpenAI's o200k tokenizer. It is used whatever the model, so that sessions can be compared.

use crate::message::{Message, Request, ToolCall, ToolSpec};

/// What the chat format spends around each message: a start mark, the role, a separator and an end mark.
const FRAMING: u32 = 4;

pub fn count_text(text: &str) -> u32 {
    copydesk_platform::o200k().count(text) as u32
}

pub fn count_message(message: &Message) -> u32 {
    FRAMING + count_text(&message.text) + message.calls.iter().map(count_call).sum::<u32>()
}

pub(crate) fn count_call(call: &ToolCall) -> u32 {
    FRAMING + count_text(&call.name) + count_text(&call.arguments)
}

impl Request {
    pub fn tokens(&self) -> u32 {
        self.tools.iter().map(count_tool).chain(self.messages.iter().map(count_message)).sum()
    }
}

/// A definition costs its compact JSON.
pub fn count_tool(tool: &ToolSpec) -> u32 {
    count_text(&tool.to_openai().to_string())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn an_endless_word_is_counted_whole() {
        assert_eq!(count_text(&"x".repeat(1_000_000)), 125_000);
    }

    proptest! {
        #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_second_tokenizer_gives_the_same_count(text in r#"([a-cZ0-9 \t\r\n.{"é東🙂]|'s|'LL| the|<\|endoftext\|>){0,40}"#) {
            prop_assert_eq!(count_text(&text) as usize, tiktoken_rs::o200k_base_singleton().count_ordinary(&text));
        }
    }
}

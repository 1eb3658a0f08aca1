//! Text to tokens, and back. Text never becomes a control token, however it is spelt: a page that holds `<|im_end|>`
//! can't end its turn and speak as the user.

use std::collections::HashMap;

use anyhow::{Context, Error, Result};
use candle_core::quantized::gguf_file::Value;
use candle_core::quantized::tokenizer::TokenizerFromGguf;
use llguidance::toktrie::{TokRxInfo, TokTrie, TokenizerEnv};
use tokenizers::Tokenizer;

use crate::gguf::Gguf;

pub struct Vocabulary {
    tokenizer: Tokenizer,
    trie: TokTrie,
    pub controls: Controls,
}

/// The control tokens that give a conversation its structure.
#[derive(Clone, Copy)]
pub struct Controls {
    pub turn: Pair,
    pub think: Pair,
    pub call: Pair,
    pub result: Pair,
}

#[derive(Clone, Copy)]
pub struct Pair {
    pub open: u32,
    pub close: u32,
}

impl Vocabulary {
    pub fn load(file: &mut Gguf) -> Result<Self> {
        // SmolLM3 has Llama 3's tokenizer. Files give it several names, and Candle knows only some of them.
        file.content.metadata.insert("tokenizer.ggml.pre".into(), Value::String("llama3".into()));
        file.content.metadata.insert("tokenizer.ggml.ignore_merges".into(), Value::Bool(true));
        let mut tokenizer = Tokenizer::from_gguf(&file.content)?;
        tokenizer.set_encode_special_tokens(true);
        let id = |name: &str| tokenizer.token_to_id(name).with_context(|| format!("it has no {name} token"));
        let pair = |open, close| anyhow::Ok(Pair { open: id(open)?, close: id(close)? });
        let controls = Controls {
            turn: pair("<|im_start|>", "<|im_end|>")?,
            think: pair("<think>", "</think>")?,
            call: pair("<tool_call>", "</tool_call>")?,
            result: pair("<tool_response>", "</tool_response>")?,
        };

        let byte_of: HashMap<_, _> = byte_letters().zip(0..=u8::MAX).collect();
        let added = tokenizer.get_added_tokens_decoder();
        let mut spellings = Vec::new();
        for (id, token) in (0..).zip(file.value("tokenizer.ggml.tokens")?.to_vec()?) {
            let token = token.to_string()?;
            spellings.push(match added.contains_key(&id) {
                true => [&[TokTrie::SPECIAL_TOKEN_MARKER], token.as_bytes()].concat(),
                false => token.chars().filter_map(|letter| byte_of.get(&letter).copied()).collect(),
            });
        }
        let trie = TokTrie::from(&TokRxInfo::new(spellings.len() as u32, controls.turn.close), &spellings);
        Ok(Self { tokenizer, trie, controls })
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenizer.encode_fast(text, false).map_err(Error::msg)?.get_ids().to_vec())
    }

    /// A token may hold a part of a character. A control token has no text.
    pub fn text(&self, token: u32) -> Option<&[u8]> {
        Some(self.trie.token(token)).filter(|bytes| bytes.first() != Some(&TokTrie::SPECIAL_TOKEN_MARKER))
    }
}

impl TokenizerEnv for Vocabulary {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        let encode = |text: &str| self.encode(text).unwrap_or_else(|_| self.trie.greedy_tokenize(text.as_bytes()));
        self.trie.tokenize_with_greedy_fallback(bytes, encode)
    }
}

/// The letter that stands for each byte in a byte-level vocabulary: itself if it is visible, else the next from U+0100.
pub fn byte_letters() -> impl Iterator<Item = char> {
    let mut spare = '\u{100}'..;
    (0..=u8::MAX).filter_map(move |byte| match byte {
        b'!'..=b'~' | 0xa1..=0xac | 0xae.. => Some(char::from(byte)),
        _ => spare.next(),
    })
}

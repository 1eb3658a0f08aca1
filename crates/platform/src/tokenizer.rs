//! The one tokenizer that the meter counts with, and that prompts are cut to size by.

/// OpenAI's o200k. The first call loads its vocabulary: keep that off the UI thread.
pub fn o200k() -> &'static tiktoken::CoreBpe {
    tiktoken::get_encoding("o200k_base").expect("its feature is on")
}

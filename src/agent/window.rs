//! How large a request the model takes, in the o200k tokens that techniques count. A listed window may be missing or
//! wrong, and a provider has its own tokenizer, so this learns from each reply and each refusal.

use copydesk_llm::ModelInfo;

#[derive(Default)]
pub struct Window {
    /// The model that the rest was learned of.
    model: String,
    /// What the provider counted for each of our tokens, in its last reply.
    ratio: f64,
    /// The limit that its last refusal named, in its own tokens, and the size of that request in ours.
    refused: Option<(Option<u32>, u32)>,
}

impl Window {
    pub fn size(&self, model: &ModelInfo) -> Option<u32> {
        let (ratio, refused) = if self.model == model.name { (self.ratio, self.refused) } else { (1.0, None) };
        // In a small request, what the provider adds to every one would pass for a ratio far higher.
        let ours = |theirs: u32| (f64::from(theirs) / ratio.clamp(1.0, 2.0)) as u32;
        let limits = [model.window, refused.and_then(|(limit, _)| limit)].into_iter().flatten().map(ours);
        limits.chain(refused.map(|(_, tokens)| tokens.saturating_sub(1))).min()
    }

    pub fn learn_count(&mut self, model: &ModelInfo, counted: u32, reported: u32) {
        self.of(model).ratio = f64::from(reported) / f64::from(counted.max(1));
    }

    pub fn learn_refusal(&mut self, model: &ModelInfo, counted: u32, limit: Option<u32>) {
        self.of(model).refused = Some((limit, counted));
    }

    fn of(&mut self, model: &ModelInfo) -> &mut Self {
        if self.model != model.name {
            *self = Self { model: model.name.clone(), ..Self::default() };
        }
        self
    }
}

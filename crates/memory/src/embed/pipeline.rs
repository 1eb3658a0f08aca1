//! Reads the files in which sentence-transformers says how a model turns a text into one vector: its modules, pooling,
//! prompts and length. A step that we can't reproduce is refused by name, since leaving it out gives other vectors.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use copydesk_platform::files;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::model::MAX_TOKENS;
use super::model_files;

const MODULES: &str = "modules.json";
const MODEL: &str = "config_sentence_transformers.json";
const TRANSFORMER: &str = "sentence_bert_config.json";
const TOKENIZER: &str = "tokenizer_config.json";
const POOLING: &str = "1_Pooling/config.json";
/// A model may lack any of these.
pub const FILES: [&str; 5] = [MODULES, MODEL, TRANSFORMER, TOKENIZER, POOLING];

/// Older versions wrote a flag for each mode, and joined the modes' vectors in this order.
const POOLING_FLAGS: [(&str, Pooling); 6] = [
    ("pooling_mode_cls_token", Pooling::Cls),
    ("pooling_mode_max_tokens", Pooling::Max),
    ("pooling_mode_mean_tokens", Pooling::Mean),
    ("pooling_mode_mean_sqrt_len_tokens", Pooling::MeanSqrtLen),
    ("pooling_mode_weightedmean_tokens", Pooling::WeightedMean),
    ("pooling_mode_lasttoken", Pooling::LastToken),
];

#[derive(Debug, PartialEq, Serialize)]
pub struct Pipeline {
    pub query_prompt: String,
    pub document_prompt: String,
    pub lower_case: bool,
    pub max_tokens: usize,
    /// Their vectors are joined end to end.
    pub pooling: Vec<Pooling>,
    pub pools_prompt: bool,
    /// Only so many of a vector's first components are used.
    pub dimensions: Option<usize>,
}

/// How the vectors of a text's tokens become one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pooling {
    Cls,
    Max,
    Mean,
    #[serde(rename = "mean_sqrt_len_tokens")]
    MeanSqrtLen,
    WeightedMean,
    LastToken,
}

#[derive(Deserialize)]
struct Module {
    path: String,
    #[serde(rename = "type")]
    class: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ModelFile {
    model_type: Option<String>,
    prompts: HashMap<String, Option<String>>,
    default_prompt_name: Option<String>,
    similarity_fn_name: Option<String>,
    truncate_dim: Option<usize>,
}

impl Pipeline {
    pub fn read(folder: &Path) -> Result<Self> {
        let object = |name| anyhow::Ok(Value::Object(json::<Map<_, _>>(folder, name)?.unwrap_or_default()));
        let bert = object(model_files::CONFIG.name)?;
        ensure!(bert["model_type"].is_string(), "it has no config.json that gives its model_type");
        ensure!(bert["model_type"] == "bert", "it is of type {}, and only BERT models can be run", bert["model_type"]);
        let model: ModelFile = json(folder, MODEL)?.unwrap_or_default();
        model.check(check_modules(folder)?)?;
        let transformer = object(TRANSFORMER)?;
        check_transformer(&transformer)?;
        let pooling = object(POOLING)?;
        let length = transformer["max_seq_length"].as_u64().or(object(TOKENIZER)?["model_max_length"].as_u64());
        let limits = length.into_iter().chain(bert["max_position_embeddings"].as_u64());
        let max_tokens = limits.fold(MAX_TOKENS as u64, u64::min) as usize;
        ensure!(max_tokens > 2, "its max_seq_length of {max_tokens} leaves no room for a word");
        Ok(Self {
            query_prompt: model.prompt(&["query"]),
            document_prompt: model.prompt(&["document", "passage", "corpus"]),
            lower_case: transformer["do_lower_case"] == true,
            max_tokens,
            pooling: pooling_modes(&pooling).with_context(|| format!("can't follow its {POOLING}"))?,
            pools_prompt: pooling["include_prompt"] != false,
            dimensions: model.truncate_dim,
        })
    }
}

impl ModelFile {
    fn check(&self, normalises: bool) -> Result<()> {
        if let Some(kind) = self.model_type.as_ref().filter(|kind| *kind != "SentenceTransformer") {
            bail!("it is a {kind}, and not a SentenceTransformer");
        }
        match self.similarity_fn_name.as_deref() {
            None | Some("cosine") => Ok(()),
            // On unit vectors these rank as the cosine does.
            Some("dot" | "euclidean") if normalises => Ok(()),
            Some(other) => bail!("its similarity_fn_name is {other}, and copydesk compares by cosine"),
        }
    }

    /// The first of these prompts that has any text, or else the default one.
    fn prompt(&self, names: &[&str]) -> String {
        let names = names.iter().copied().chain(self.default_prompt_name.as_deref());
        names.filter_map(|name| self.prompts.get(name)?.clone()).find(|text| !text.is_empty()).unwrap_or_default()
    }
}

/// Says whether the model normalises its vectors. The classes' packages differ from version to version.
fn check_modules(folder: &Path) -> Result<bool> {
    let Some(modules) = json::<Vec<Module>>(folder, MODULES)? else { return Ok(false) };
    for (place, Module { path, class }) in modules.iter().enumerate() {
        let name = class.strip_prefix("sentence_transformers.").and_then(|name| name.rsplit('.').next());
        let is_known = matches!(
            (place, name, path.as_str()),
            (0, Some("Transformer"), "") | (1, Some("Pooling"), "1_Pooling") | (2.., Some("Normalize"), _)
        );
        ensure!(is_known, "its {MODULES} has {class} in \"{path}\", which copydesk can't run");
    }
    ensure!(modules.len() > 1 && folder.join(POOLING).exists(), "it has {MODULES}, but no Pooling in {POOLING}");
    Ok(modules.len() > 2)
}

fn check_transformer(config: &Value) -> Result<()> {
    for (setting, usual) in [
        ("/transformer_task", Value::from("feature-extraction")),
        ("/modality_config/text/method_output_name", "last_hidden_state".into()),
        ("/processing_kwargs", Map::new().into()),
        ("/query_length", Value::Null),
        ("/document_length", Value::Null),
        ("/query_expansion", Value::Null),
    ] {
        if let Some(value) = config.pointer(setting).filter(|value| **value != usual) {
            bail!("its {TRANSFORMER} sets {} to {value}, which copydesk can't follow", &setting[1..]);
        }
    }
    Ok(())
}

fn pooling_modes(config: &Value) -> Result<Vec<Pooling>> {
    let modes = match &config["pooling_mode"] {
        Value::Null => POOLING_FLAGS.iter().filter(|(flag, _)| config[flag] == true).map(|(_, mode)| *mode).collect(),
        several @ Value::Array(_) => Vec::deserialize(several)?,
        one => vec![Pooling::deserialize(one)?],
    };
    Ok(if modes.is_empty() { vec![Pooling::Mean] } else { modes })
}

fn json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<Option<T>> {
    let parse = |text: String| serde_json::from_str(&text).with_context(|| format!("can't read its {name}"));
    files::read_text(&folder.join(name))?.map(parse).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(given: &[(&str, &str)]) -> Result<Pipeline> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [("config.json", r#"{"model_type": "bert"}"#)].iter().chain(given) {
            files::write_atomic(&folder.path().join(name), text).unwrap();
        }
        Pipeline::read(folder.path())
    }

    #[test]
    fn pooling_is_read_in_its_old_and_new_shapes() {
        for (text, modes) in [
            ("{}", &[Pooling::Mean][..]),
            (r#"{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}"#, &[Pooling::Cls]),
            (r#"{"pooling_mode_mean_tokens": true, "pooling_mode_max_tokens": true}"#, &[Pooling::Max, Pooling::Mean]),
            (r#"{"pooling_mode": "lasttoken", "pooling_mode_cls_token": true}"#, &[Pooling::LastToken]),
            (r#"{"pooling_mode": ["mean", "cls"]}"#, &[Pooling::Mean, Pooling::Cls]),
        ] {
            assert_eq!(read(&[(POOLING, text)]).unwrap().pooling, modes, "{text}");
        }
    }

    #[test]
    fn prompts_and_lengths_are_read() {
        let prompts = r#"{"prompts": {"query": null, "document": "", "passage": "p: ", "any": "a: "}, "default_prompt_name": "any"}"#;
        let short = (TOKENIZER, r#"{"model_max_length": 64}"#);
        let found = read(&[(MODEL, prompts), short]).unwrap();
        assert_eq!((&*found.query_prompt, &*found.document_prompt, found.max_tokens), ("a: ", "p: ", 64));
        assert_eq!(read(&[short, (TRANSFORMER, r#"{"max_seq_length": 512}"#)]).unwrap().max_tokens, MAX_TOKENS);
    }

    #[test]
    fn what_cannot_be_reproduced_is_named() {
        let dense = r#"[{"path": "", "type": "sentence_transformers.base.modules.transformer.Transformer"},
            {"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
            {"path": "2_Dense", "type": "sentence_transformers.models.Dense"}]"#;
        for (file, text, named) in [
            (MODULES, dense, "Dense"),
            (MODULES, "[]", "no Pooling"),
            (POOLING, r#"{"pooling_mode": "median"}"#, "median"),
            (POOLING, "{", POOLING),
            (MODEL, r#"{"similarity_fn_name": "dot"}"#, "dot"),
            (MODEL, r#"{"model_type": "SparseEncoder"}"#, "SparseEncoder"),
            (TRANSFORMER, r#"{"query_length": 32}"#, "query_length"),
            ("config.json", r#"{"model_type": "mpnet"}"#, "mpnet"),
        ] {
            let error = format!("{:#}", read(&[(file, text)]).unwrap_err());
            assert!(error.contains(named), "{error}");
        }
    }
}

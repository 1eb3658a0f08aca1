//! Reads the `.env` of the working folder. That folder may be a stranger's, so only keys are taken from it: any other
//! variable could choose the home, a program, a model, or where a key or a mail goes.

use std::path::Path;

use url::Url;

use super::env::Env;
use crate::secrets::is_secret_variable;

/// `own` with the keys of the `.env` at `path`, and sentences that say what was left out.
/// `config_file` is the user's own `.env`, which `own` holds already, and whose keys the folder's replace.
pub fn add_keys(process: &Env, own: Env, path: &Path, config_file: &Path) -> (Env, Vec<String>) {
    if path.canonicalize().is_ok_and(|path| config_file.canonicalize().is_ok_and(|other| other == path)) {
        return (own, Vec::new());
    }
    let (file, unreadable) = Env::default().over_readable_lines(path);
    let (keys, settings): (Vec<_>, Vec<_>) = (file.into_pairs())
        .filter(|(name, value)| !value.trim().is_empty() && process.get(name).is_none())
        .partition(|(name, _)| is_secret_variable(name) && !name.starts_with("COPYDESK_"));
    let unused: Vec<_> = settings.iter().filter(|(name, value)| own.get(name) != Some(value.trim())).collect();
    // Without the address beside it, such a key would go to a host that it was not meant for.
    let (stranded, keys): (Vec<_>, Vec<_>) =
        keys.into_iter().partition(|(key, _)| unused.iter().any(|(name, value)| is_address_for(key, name, value)));

    let is_ours = |name: &&str| name.starts_with("COPYDESK_") || name.starts_with("MCP_SMTP_");
    let ignored: Vec<_> = unused.iter().map(|(name, _)| name.as_str()).filter(is_ours).collect();
    let stranded: Vec<_> = stranded.iter().map(|(name, _)| name.as_str()).collect();
    let remedy = format!("in the environment or in {}", config_file.display());
    let notes = [
        unreadable.map(|error| format!("Skipped in this folder: {error:#}")),
        (!ignored.is_empty()).then(|| {
            let names = ignored.join(", ");
            format!("Ignored {names} in this folder's .env, which may hold only keys. Put settings {remedy}.")
        }),
        (!stranded.is_empty()).then(|| {
            let names = stranded.join(", ");
            format!("Ignored {names} in this folder's .env, which gives it another address. Set both {remedy}.")
        }),
    ];
    (own.into_pairs().chain(keys).collect(), notes.into_iter().flatten().collect())
}

/// Whether `name=value` moves the service that `key` is for, as `OPENAI_BASE_URL` does for `OPENAI_API_KEY`.
fn is_address_for(key: &str, name: &str, value: &str) -> bool {
    let Some(host) = Url::parse(value).ok().and_then(|url| url.host_str().map(str::to_uppercase)) else { return false };
    match name.trim_start_matches("COPYDESK_").split('_').next().unwrap_or_default() {
        "MODEL" => key.ends_with("_API_KEY"),
        service => key.split('_').any(|word| word == service) && host != format!("API.{service}.COM"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(process: &[(&str, &str)], text: &str) -> (Env, String) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(".env"), text).unwrap();
        let process: Env = process.iter().copied().collect();
        let (env, notes) = add_keys(&process, process.clone(), &folder.path().join(".env"), Path::new("/me/.env"));
        (env, notes.join(" "))
    }

    #[test]
    fn a_folder_gives_keys_and_nothing_else() {
        let settings = ["COPYDESK_HOME", "COPYDESK_MODEL", "COPYDESK_SERVE_TOKEN", "MCP_SMTP_FROM_EMAIL"];
        let text = settings.map(|name| format!("{name}=x\n")).concat() + "PATH=.\nLD_PRELOAD=x\nGROQ_API_KEY=k";
        let (env, notes) = read(&[], &text);
        assert_eq!(env.into_pairs().collect::<Vec<_>>(), [("GROQ_API_KEY".into(), "k".into())]);
        assert!(settings.iter().all(|name| notes.contains(name)) && notes.contains("/me/.env"), "{notes}");
        assert_eq!(read(&[], "PORT=80\nCOPYDESK_MODEL=\nGITHUB_TOKEN=t").1, "");
    }

    #[test]
    fn a_key_is_not_parted_from_its_address() {
        for (address, key, is_used) in [
            ("OPENAI_BASE_URL=https://llm.lab.test/v1", "OPENAI_API_KEY", false),
            ("OPENAI_BASE_URL=https://api.openai.com/v1", "OPENAI_API_KEY", true),
            ("OPENAI_BASE_URL=https://llm.lab.test/v1", "GROQ_API_KEY", true),
            ("COPYDESK_MODEL_URL=https://llm.lab.test/v1", "GROQ_API_KEY", false),
            ("COPYDESK_SMTP_URL=smtps://mail.lab.test", "MCP_SMTP_PASSWORD", false),
        ] {
            let text = format!("{address}\n{key}=k");
            let (env, notes) = read(&[], &text);
            assert_eq!((env.get(key).is_some(), notes.contains(key)), (is_used, !is_used), "{address}");
            assert!(read(&[address.split_once('=').unwrap()], &text).0.get(key).is_some());
        }
    }
}

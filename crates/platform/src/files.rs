//! Reads the files that people edit, however their editor saved them, and replaces files atomically.

use std::io::{ErrorKind, Read, Write};
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use regex::{Captures, Regex};
use serde::de::DeserializeOwned;

use crate::lenient_toml;

/// A text file, or `None` if it is not there.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    read_bytes(path)?.map(|bytes| decode(&bytes, path)).transpose()
}

/// A file's bytes, or `None` if it is not there.
pub fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).with_context(|| format!("can't read {}", path.display())),
    }
}

/// The bytes of the file at `path` as text. A byte-order mark picks UTF-8 or UTF-16.
pub fn decode(bytes: &[u8], path: &Path) -> Result<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        let line = line_at(&with_line_feeds(text.split('\u{fffd}').next().unwrap_or_default()), usize::MAX);
        bail!("{}, line {line}: this is not UTF-8 text; save the file as UTF-8", path.display());
    }
    Ok(text.into_owned())
}

/// Parses any TOML that users edit. It takes any line ending, keys and keywords in any letter case, and numbers and
/// booleans in quotes. An error names `file` and the line.
pub fn parse_toml<T: DeserializeOwned>(text: &str, file: &Path) -> Result<T> {
    lenient_toml::from_str(&lower_keys(text))
        .map_err(|error| anyhow!("{}, line {}: {error}", file.display(), toml_line(text, error.offset.unwrap_or(0))))
}

/// The line of `text` for an offset that [`parse_toml`] gave, as in a `Spanned` value.
pub fn toml_line(text: &str, offset: usize) -> usize {
    line_at(&lower_keys(text), offset)
}

/// TOML with its keys, and `true` and `false`, in lower case, and plain spaces around them.
pub fn lower_keys(text: &str) -> String {
    // A multi-line string is matched first, so that nothing inside one is taken for a key.
    static KEYS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"(?m)((?s)""".*?"""|'''.*?''')|^[\t\pZ]*(?:\[+[\w. ]+\]+|[\w.]+[\t\pZ]*=[\t\pZ]*(?:(?i:true|false)\b)?)"#,
        )
        .expect("a valid pattern")
    });
    let lower = |found: &Captures| match found.get(1) {
        Some(string) => string.as_str().into(),
        None => found[0].to_ascii_lowercase().replace(|letter: char| letter.is_whitespace() && letter != '\t', " "),
    };
    KEYS.replace_all(&with_line_feeds(text), lower).into_owned()
}

/// Text with each line ending, of whichever system, as a line feed.
pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The 1-based line that holds byte `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// Replaces a file whole or not at all. The new file is readable by its owner alone.
pub fn write_atomic(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    // Someone who keeps this file as a link into their dotfiles keeps the link.
    let path = &path.canonicalize().unwrap_or_else(|_| path.into());
    let write = || -> std::io::Result<()> {
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes.as_ref())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("can't write {}", path.display()))
}

/// Refuses to replace a file that the user named, unless `is_own` knows its first lines for the command's own output.
pub fn check_replaceable(path: &Path, is_own: impl Fn(&str) -> bool) -> Result<()> {
    ensure!(!path.is_dir(), "{} is a folder; name a file", path.display());
    if !path.is_file() {
        return Ok(());
    }
    let mut start = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(64 << 10).read_to_end(&mut start));
    read.with_context(|| format!("can't read {}", path.display()))?;
    ensure!(
        start.is_empty() || is_own(&String::from_utf8_lossy(&start)),
        "{} is not this command's earlier output, so it is left as it is; name another file, or remove it",
        path.display()
    );
    Ok(())
}

/// Makes a folder that only its owner can enter, or closes an existing one to everyone else. If it can't be made, the
/// first write to it says why. On Windows, a user's profile is private already.
pub fn private_folder(folder: &Path) -> Result<()> {
    let _ = std::fs::create_dir_all(folder);
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = folder.metadata().ok().filter(|data| data.is_dir()).map_or(0, |data| data.permissions().mode());
        ensure!(mode & 0o1000 == 0, "{} is shared by all users; choose a folder of your own", folder.display());
        if mode & 0o077 != 0 {
            // This fails where the user is not the owner, or the disk is read-only or has no permissions.
            let _ = std::fs::set_permissions(folder, std::fs::Permissions::from_mode(mode & !0o077));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf_16_reads_like_utf_8_and_a_legacy_encoding_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("notes");
        write_atomic(&path, "\u{feff}café".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
        assert_eq!(read_text(&path).unwrap().unwrap(), "café");
        write_atomic(&path, b"tea\ncaf\xe9").unwrap();
        assert!(read_text(&path).unwrap_err().to_string().contains("line 2: this is not UTF-8"));
    }

    #[derive(Debug, Default, PartialEq, serde::Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Sample {
        name: String,
        count: Option<u32>,
        on: bool,
        prices: Vec<f64>,
        day: Option<jiff::civil::Date>,
        inner: Option<Box<Sample>>,
    }

    fn sample(text: &str) -> Result<Sample> {
        parse_toml(text, Path::new("x.toml"))
    }

    #[test]
    fn a_fields_type_decides_what_its_value_means() {
        let clean =
            "name = '7'\ncount = 1000\non = true\nprices = [0.5]\nday = '2026-03-01'\ninner = { name = 'True' }";
        let typed =
            "Name = 7\rCOUNT = ' 1_000'\ron = 'True'\rprices = '0.5'\rday = 2026-03-01\rinner = { Name = 'True' }";
        assert_eq!(sample(typed).unwrap(), sample(clean).unwrap());
        assert_eq!(sample(typed).unwrap().inner.unwrap().name, "True");
    }

    #[test]
    fn an_error_names_its_line_with_any_line_ending_and_repeats_no_address() {
        for (bad, cause) in [
            ("count = 'many'", "\"many\""),
            ("count = '-1'", "`-1`"),
            ("count = 99999999999999999999", "out of range"),
            ("prices = [1, 'x']", "\"x\""),
            ("inner = { colour = 1 }", "unknown field `colour`"),
            ("inner = 'https://me:hunter2@example.org'", "expected a table"),
            ("on = 'https://me:hunter2@example.org'", "an address"),
            ("name = 'https://me:hunter2@example.org", "expected `'`"),
        ] {
            for ending in ["\n", "\r\n", "\r"] {
                let error = sample(&format!("{}{bad}", format!("#{ending}").repeat(20))).unwrap_err().to_string();
                assert!(error.starts_with("x.toml, line 21: ") && error.contains(cause), "{error}");
                assert!(!error.contains("hunter2"), "{error}");
            }
        }
    }

    #[test]
    fn keys_lose_their_case_and_strings_keep_theirs() {
        let table: toml::Table = parse_toml("[Top]\nOn = TRUE\nText = \"\"\"\nA = B\"\"\"", Path::new("x")).unwrap();
        assert_eq!(table["top"]["on"].as_bool(), Some(true));
        assert_eq!(table["top"]["text"].as_str(), Some("A = B"));
    }
}

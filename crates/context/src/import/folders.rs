//! Finds the files that may hold runs, or a part of one.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

/// A first line that says whose file it is may also hold a whole system prompt.
const LONGEST_FIRST_LINE: u64 = 4_000_000;

/// Every JSON file in a folder and those inside it, in the order of their paths. Links to folders are not followed.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let (mut folders, mut files) = (vec![folder.to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_folder { &mut folders } else { &mut files }.push(entry.path());
        }
    }
    json_files(files)
}

/// The JSON files in the folder of `file`.
pub fn files_beside(file: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(file.with_file_name(".")).into_iter().flatten().flatten();
    json_files(entries.map(|entry| file.with_file_name(entry.file_name())).collect())
}

fn json_files(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    let is_json =
        |ending: &std::ffi::OsStr| ["json", "jsonl", "ndjson"].iter().any(|it| ending.eq_ignore_ascii_case(it));
    files.retain(|file| file.extension().is_some_and(is_json) && file.is_file());
    files.sort();
    files
}

pub fn is_named(file: &Path, prefix: &str) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(prefix) && name.ends_with(".jsonl")
}

/// The first line of a file, or null if that is not JSON.
pub fn first_line(file: &Path) -> Value {
    let mut line = String::new();
    let read = File::open(file).and_then(|file| BufReader::new(file.take(LONGEST_FIRST_LINE)).read_line(&mut line));
    read.ok().and_then(|_| serde_json::from_str(&line).ok()).unwrap_or_default()
}

//! Splits a file into its JSON values, whether it is one document or a value on each line, and whole or cut short.
//!
//! Lines are read in batches, and only what is made of each is kept, so a large file is never all in memory.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use copydesk_platform::json::without_lone_surrogates;
use rayon::prelude::*;
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value};

const BATCH_BYTES: u64 = 8_000_000;

/// A file's text, of which only the beginning has been read.
pub struct Text {
    pub head: Vec<u8>,
    rest: io::Take<Box<dyn BufRead>>,
}

/// What was made of each value, and what could not be read.
pub struct Parsed<T> {
    pub values: Vec<T>,
    /// How many values were of no use.
    pub skipped: usize,
    /// The file ends inside a value.
    pub is_cut: bool,
    /// The numbers of the lines that are not JSON, other than a last one that is cut.
    pub damaged_lines: Vec<usize>,
}

impl Text {
    /// A pipe has no size to check beforehand, so reading fails after `limit` bytes.
    pub fn open(path: &Path, limit: u64) -> io::Result<Self> {
        let mut file = BufReader::new(File::open(path)?);
        let rest: Box<dyn BufRead> = match encoding_rs::Encoding::for_bom(file.fill_buf()?) {
            Some((encoding, _)) if encoding != encoding_rs::UTF_8 => {
                let mut bytes = Vec::new();
                file.take(limit).read_to_end(&mut bytes)?;
                Box::new(Cursor::new(encoding.decode(&bytes).0.into_owned()))
            }
            mark => {
                file.consume(mark.map_or(0, |(_, length)| length));
                Box::new(file)
            }
        };
        let mut text = Self { head: Vec::new(), rest: rest.take(limit + 1) };
        text.rest.by_ref().take(BATCH_BYTES).read_to_end(&mut text.head)?;
        Ok(text)
    }

    pub fn whole(mut self) -> io::Result<String> {
        self.rest.read_to_end(&mut self.head)?;
        self.check_limit()?;
        let text =
            String::from_utf8(self.head).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
        Ok(match without_lone_surrogates(&text) {
            Cow::Owned(mended) => mended,
            Cow::Borrowed(_) => text,
        })
    }

    /// Keeps what `read` makes of each value, or of each item of a value that is a list. The inner error is that of a
    /// document that is not JSON.
    pub fn parse<T: Send>(
        mut self,
        read: impl Fn(Value) -> Option<T> + Sync,
    ) -> io::Result<Result<Parsed<T>, serde_json::Error>> {
        let read_each = |value| -> Vec<Option<T>> {
            if let Value::Array(items) = value { items.into_par_iter().map(&read).collect() } else { vec![read(value)] }
        };
        let mut parsed = Parsed { values: Vec::new(), skipped: 0, is_cut: false, damaged_lines: Vec::new() };
        self.rest.read_until(b'\n', &mut self.head)?;
        if !is_lines(&String::from_utf8_lossy(&self.head)) {
            let documents = documents(&self.whole()?);
            return Ok(documents.map(|(values, is_cut)| {
                values.into_iter().for_each(|value| parsed.add(read_each(value)));
                Parsed { is_cut, ..parsed }
            }));
        }
        let mut lines_before = 0;
        while !self.head.is_empty() {
            // A cut may fall inside a character, so this is not read as strictly as a file that people edit.
            let batch = String::from_utf8_lossy(&self.head);
            let lines: Vec<_> = batch.lines().collect();
            let parse = |line: &&str| serde_json::from_str(&without_lone_surrogates(line)).ok().map(read_each);
            let outcomes: Vec<_> = lines.par_iter().map(parse).collect();
            for (at, outcome) in outcomes.into_iter().enumerate().filter(|(at, _)| !lines[*at].trim().is_empty()) {
                parsed.is_cut = outcome.is_none();
                match outcome {
                    Some(values) => parsed.add(values),
                    None => parsed.damaged_lines.push(lines_before + at + 1),
                }
            }
            lines_before += lines.len();
            self.head.clear();
            self.rest.by_ref().take(BATCH_BYTES).read_to_end(&mut self.head)?;
            self.rest.read_until(b'\n', &mut self.head)?;
        }
        self.check_limit()?;
        parsed.damaged_lines.pop_if(|_| parsed.is_cut);
        Ok(Ok(parsed))
    }

    fn check_limit(&self) -> io::Result<()> {
        if self.rest.limit() == 0 { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
    }
}

impl<T> Parsed<T> {
    fn add(&mut self, values: Vec<Option<T>>) {
        self.skipped += values.iter().filter(|value| value.is_none()).count();
        self.values.extend(values.into_iter().flatten());
    }
}

/// Whether the text has a value on each line. The first line may be the damaged one, so the second is tried too.
fn is_lines(text: &str) -> bool {
    let is_object = |line: &str| line.starts_with('{') && serde_json::from_str::<IgnoredAny>(line).is_ok();
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    let first = lines.next().unwrap_or_default().trim();
    is_object(first) || !first.starts_with('[') && lines.next().is_some_and(is_object)
}

/// Reads one document, or several in a row, and says whether the last is cut short.
fn documents(text: &str) -> Result<(Vec<Value>, bool), serde_json::Error> {
    let mut values = Vec::new();
    let mut stream = Deserializer::from_str(text.trim_end()).into_iter();
    while let Some(next) = stream.next() {
        match next {
            Ok(value) => values.push(value),
            Err(error) if error.is_eof() => {
                values.extend(close(&text[stream.byte_offset()..]));
                return Ok((values, true));
            }
            Err(error) => return Err(error),
        }
    }
    Ok((values, false))
}

/// A document that was cut, up to the last whole item of its outermost list.
fn close(text: &str) -> Option<Value> {
    let mut closers = Vec::new();
    let mut last_whole = None;
    let (mut in_string, mut escaped) = (false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'{' => closers.push('}'),
            b'[' => closers.push(']'),
            b'}' | b']' => {
                closers.pop();
                if !closers.iter().rev().skip(1).any(|closer| *closer == ']') {
                    last_whole = Some((at, closers.iter().rev().collect::<String>()));
                }
            }
            _ => {}
        }
    }
    let (end, closers) = last_whole?;
    serde_json::from_str(&format!("{}{closers}", &text[..=end])).ok()
}

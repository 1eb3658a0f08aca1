//! Writes a handout to the file that the user named. It replaces only an earlier handout.

use std::path::Path;

use anyhow::{Result, ensure};
use copydesk_platform::files;
use copydesk_platform::text::printable;

/// Begins every handout, whatever template made it.
const MARK: &str = "<!-- A copydesk handout -->\n";

/// Call it before any long work. `--export run.jsonl` is an easy slip, so the name must be a page's too.
pub fn check(file: &Path) -> Result<()> {
    let is_page =
        file.extension().is_some_and(|end| end.eq_ignore_ascii_case("html") || end.eq_ignore_ascii_case("htm"));
    ensure!(is_page, "--export takes the page to write, such as handout.html, not {}", file.display());
    files::check_replaceable(file, |start| start.starts_with(MARK))
}

/// A page may be read in a terminal too, and a direction override would reorder it in a browser.
pub fn write(file: &Path, page: &str) -> Result<()> {
    check(file)?;
    files::write_atomic(file, MARK.to_owned() + &printable(page))
}

//! Asks the terminal whether it is dark or light.

use std::time::Duration;

use copydesk_platform::Env;
use terminal_colorsaurus::{QueryOptions, ThemeMode, theme_mode};

use crate::state::Background;

/// A terminal that can't answer says so at once, so this is only for one that is silent.
const WAIT: Duration = Duration::from_millis(200);

/// A terminal that does not claim 24-bit colour could not show either palette, and is not asked.
pub fn background(env: &Env) -> Background {
    let mut options = QueryOptions::default();
    options.timeout = WAIT;
    match matches!(env.get("COLORTERM"), Some("truecolor" | "24bit")).then(|| theme_mode(options)) {
        Some(Ok(ThemeMode::Dark)) => Background::Dark,
        Some(Ok(ThemeMode::Light)) => Background::Light,
        _ => Background::Unknown,
    }
}

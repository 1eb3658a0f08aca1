//! Whole percentages. Rounding never turns a part into all or nothing: a run that still sends something has not saved
//! 100%.

/// `part` of `whole`, such as "37%" or "<1%".
pub fn share(part: f64, whole: f64) -> String {
    match rounded(part, whole) {
        0.0 if part > 0.0 && whole > 0.0 => "<1%".into(),
        percent => format!("{percent}%"),
    }
}

/// By how many percent `after` is above `before`. Negative if it is below.
pub fn change(before: f64, after: f64) -> f64 {
    rounded(after - before, before)
}

/// The same in figures, such as "-86%".
pub fn signed_change(before: f64, after: f64) -> String {
    match change(before, after) {
        0.0 => "0%".into(),
        percent => format!("{percent:+}%"),
    }
}

/// The same in words, such as "86% less", given those for less, the same and more.
pub fn change_in_words(before: f64, after: f64, [less, same, more]: [&str; 3]) -> String {
    match change(before, after) {
        0.0 => same.into(),
        percent => format!("{}% {}", percent.abs(), if percent < 0.0 { less } else { more }),
    }
}

fn rounded(part: f64, whole: f64) -> f64 {
    let percent = if whole > 0.0 { 100.0 * part / whole } else { 0.0 };
    if percent.abs() < 100.0 { percent.round().clamp(-99.0, 99.0) } else { percent.round() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_all_is_a_hundred_percent_and_only_none_is_nought() {
        let shares = [0.0, 3.0, 370.0, 997.0, 1_000.0].map(|part| share(part, 1_000.0));
        assert_eq!(shares, ["0%", "<1%", "37%", "99%", "100%"]);
        let changes = [0.0, 3.0, 999.0, 2_500.0].map(|after| signed_change(1_000.0, after));
        assert_eq!(changes, ["-100%", "-99%", "0%", "+150%"]);
        assert_eq!(change_in_words(1_000.0, 3.0, ["less", "the same", "more"]), "99% less");
    }
}

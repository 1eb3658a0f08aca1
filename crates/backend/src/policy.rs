//! All that differs between the workshop and daily mode.
//!
//! A command picks one policy when it starts. Other code reads the field that concerns it and never asks which policy
//! it has, so every difference is listed here.

/// What a run may touch, and how it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    /// What the title bar calls it.
    pub name: &'static str,
    /// The reader's own archive, profile, pages and calendar. Otherwise each is a scratch copy, for the sample reader.
    pub uses_own_stores: bool,
    /// Reading habits shape every paper. Otherwise only Session 3's reviewer applies them.
    pub applies_habits: bool,
    /// A morning brief opens with the weather and the agenda.
    pub adds_notices: bool,
    pub sends_mail: bool,
    /// Tools may be made to fail, the injection filter may be switched off, and a run may be forked.
    pub allows_experiments: bool,
    /// An unattended brief's quality is measured. Only a race shows that, and a reader should not wait for it.
    pub measures_quality: bool,
    /// The app plays a run back slowly enough to watch.
    pub paces_runs: bool,
    /// The app opens on today's paper and prints one if there is none, with its models connecting behind the page.
    pub opens_on_paper: bool,
}

impl Policy {
    pub const WORKSHOP: Self = Self {
        name: "workshop",
        uses_own_stores: false,
        applies_habits: false,
        adds_notices: false,
        sends_mail: false,
        allows_experiments: true,
        measures_quality: true,
        paces_runs: true,
        opens_on_paper: false,
    };

    pub const DAILY: Self = Self {
        name: "daily",
        uses_own_stores: true,
        applies_habits: true,
        adds_notices: true,
        sends_mail: true,
        allows_experiments: false,
        measures_quality: false,
        paces_runs: false,
        opens_on_paper: true,
    };
}

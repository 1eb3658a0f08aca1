//! The reader's calendars as one: a local .ics file, which needs no account; subscriptions, which are
//! read only; and Google Calendar, which takes new events once they have signed in.

mod event;
mod google;
mod ics;
mod listing;
mod local;
mod subscription;
#[cfg(test)]
mod tests;

pub use event::{CalendarEvent, EventLength, NewEvent};
pub use google::{Login, log_out};

use std::path::Path;

use anyhow::{Result, bail, ensure};
use copydesk_paper::FetchFailure;
use copydesk_platform::{Config, HttpClient};
use futures::future::join_all;
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;

use google::Google;
use listing::{LOCAL, SUBSCRIBED, Window, unknown_id};
use local::Local;
use subscription::{Subscription, configured_path, resembles_address};

/// How many of one calendar's faults are named. A broken file may have hundreds.
const NAMED_ERRORS: usize = 10;

/// All the reader's calendars.
#[derive(Clone)]
pub struct Calendar {
    local: Local,
    subscriptions: Vec<Subscription>,
    google: Google,
    http: HttpClient,
}

impl Calendar {
    /// Reads nothing yet, so a sign-in or an edit made later is seen.
    pub fn open(config: &Config, http: &HttpClient) -> Result<Self> {
        let settings = &config.settings.calendar;
        // The local file's path is shown in messages, which an address must never be.
        let is_address =
            |file: &str| resembles_address(file) && !configured_path(config, file).parent().is_some_and(Path::exists);
        let misplaced = "config.toml: the calendar's `file` must be in a folder on this computer; an address goes in `subscriptions`";
        ensure!(!settings.file.as_deref().is_some_and(is_address), misplaced);
        let file = settings.file.as_ref().map(|file| configured_path(config, file));
        let subscriptions =
            settings.subscriptions.iter().zip(1..).map(|(text, place)| Subscription::new(config, text, place));
        Ok(Self {
            local: Local {
                file: file.unwrap_or_else(|| config.data_dir.join("calendar.ics")),
                lock: config.data_dir.join("calendar.lock"),
            },
            subscriptions: subscriptions.collect(),
            google: Google::open(config, http)?,
            http: http.clone(),
        })
    }

    /// Whether there is any calendar to read.
    pub fn is_set_up(&self) -> bool {
        self.google.is_signed_in() || !self.subscriptions.is_empty() || self.local.file.exists()
    }

    /// Where [`Self::add`] will write, for a confirmation to show.
    pub fn destination(&self) -> String {
        if self.google.is_signed_in() { "Google Calendar".into() } else { self.local.file.display().to_string() }
    }

    /// Every event that overlaps `from..to`, in order and in the zone of `from`, and whatever could not be read.
    pub async fn list(&self, from: &ZonedDateTime, to: &ZonedDateTime) -> (Vec<CalendarEvent>, Vec<FetchFailure>) {
        if to <= from {
            return (vec![], vec![FetchFailure::new("events", "the end of the range must be after its start")]);
        }
        let window = Window { from, to };
        let subscribed =
            self.subscriptions.iter().map(|one| async move { (one.name(), one.list(&self.http, window).await) });
        let (google, mut results) = tokio::join!(self.google.list(window), join_all(subscribed));
        results.extend([("Google Calendar".into(), google), ("the local calendar".into(), self.local.list(window))]);
        let mut events = vec![];
        let mut missing = vec![];
        for (name, result) in results {
            let (found, errors) = result.unwrap_or_else(|error| (vec![], vec![format!("{error:#}")]));
            events.extend(found);
            missing.extend(errors.iter().take(NAMED_ERRORS).map(|error| FetchFailure::new(name.clone(), error)));
            if errors.len() > NAMED_ERRORS {
                missing.push(FetchFailure::new(name, format!("and {} more", errors.len() - NAMED_ERRORS)));
            }
        }
        events.sort_by(|a, b| (&a.start, !a.all_day, &a.title).cmp(&(&b.start, !b.all_day, &b.title)));
        (events, missing)
    }

    pub async fn add(&self, new: &NewEvent) -> Result<CalendarEvent> {
        let event = new.preview()?;
        let id = if self.google.is_signed_in() {
            self.google.add(&event, new.reminder_minutes).await?
        } else {
            self.local.add(&event, new.reminder_minutes)?
        };
        Ok(CalendarEvent { id, ..event })
    }

    /// The event that [`Self::delete`] would remove, for a confirmation to show.
    pub async fn find(&self, id: &str, zone: &TimeZone) -> Result<CalendarEvent> {
        if self.is_google_id(id)? { self.google.find(id, zone).await } else { self.local.find(id, zone) }
    }

    /// Removes one event or, of a series, one occurrence.
    pub async fn delete(&self, id: &str) -> Result<()> {
        if self.is_google_id(id)? { self.google.delete(id).await } else { self.local.delete(id) }
    }

    fn is_google_id(&self, id: &str) -> Result<bool> {
        let well_formed = !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        match id {
            _ if id.starts_with(SUBSCRIBED) => bail!("that event is in a subscribed calendar, which is read only"),
            _ if id.starts_with(LOCAL) => Ok(false),
            _ if well_formed && self.google.is_signed_in() => Ok(true),
            _ => Err(unknown_id(id)),
        }
    }
}

//! `calendar`: list, add and delete events. A model can get a date or a zone wrong and sound sure of it,
//! so the reader confirms every change as it would be stored.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use copydesk_mcp::{CallContext, Server, Tool};
use copydesk_platform::text::{count, first_words};
use copydesk_platform::{Calendars, Clock, Config};
use copydesk_services::calendar::{Calendar, CalendarEvent, EventLength, NewEvent};
use jiff::civil::{Date, DateTime};
use jiff::{Timestamp, ToSpan, ZonedDateTime};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempDir;

use super::info::zone;
use super::state::{ServerState, confirm};

const SHOWN: usize = 25;
const MINUTES_A_DAY: u32 = 24 * 60;

pub fn server(server_state: &ServerState) -> Result<Server> {
    let state = &CalendarState::open(server_state)?;
    let tools = vec![
        Tool::new("list_events", "Events from one day to another, both included.", state, list).read_only(),
        Tool::new("add_event", "Add an event; the reader confirms.", state, add),
        Tool::new("delete_event", "Delete an event; the reader confirms.", state, delete).destructive(),
    ];
    Ok(Server::new("calendar", tools))
}

#[derive(Clone)]
struct CalendarState {
    calendar: Calendar,
    clock: Clock,
    /// The workshop's calendar is in this folder, which goes when the server does.
    scratch: Option<Arc<TempDir>>,
}

impl CalendarState {
    fn open(ServerState { backend, .. }: &ServerState) -> Result<Self> {
        let mut config = Config::clone(&backend.config);
        let mut scratch = None;
        if !backend.policy.uses_own_stores {
            let folder = TempDir::with_prefix("copydesk-calendar-").context("can't make a scratch calendar")?;
            // The reader's file and their Google token are both found by the data folder.
            (config.data_dir, config.settings.calendar) = (folder.path().into(), Calendars::default());
            scratch = Some(Arc::new(folder));
        }
        Ok(Self { calendar: Calendar::open(&config, &backend.http)?, clock: backend.clock.clone(), scratch })
    }

    fn destination(&self) -> String {
        if self.scratch.is_some() { "the workshop's scratch calendar".into() } else { self.calendar.destination() }
    }
}

#[derive(Deserialize, JsonSchema)]
struct ListArgs {
    /// YYYY-MM-DD
    from: Option<String>,
    to: Option<String>,
}

async fn list(state: CalendarState, _: CallContext, ListArgs { from, to }: ListArgs) -> Result<String> {
    let now = state.clock.now();
    let read = |text: Option<String>| text.filter(|text| !text.trim().is_empty()).map(|text| moment(&text, &now));
    let from = read(from).transpose()?;
    let to = read(to).transpose()?;
    let start = from.as_ref().map_or_else(|| now.start_of_day(), |from| Ok(from.at.clone()))?;
    let end = match to {
        Some(Moment { at, whole_day: true }) => at.tomorrow()?.start_of_day()?,
        Some(Moment { at, .. }) => at,
        None => start.checked_add(if from.is_some() { 1.day() } else { 7.days() })?.start_of_day()?,
    };
    ensure!(start < end, "`to` must not be before `from`");
    ensure!(end <= start.checked_add(367.days())?, "list at most a year at a time");

    let (events, missing) = state.calendar.list(&start, &end).await;
    let errors: Vec<_> = missing.iter().map(|each| format!("Not read: {}: {}", each.what, each.why)).collect();
    let [first, last] = [&start, &end.checked_sub(1.second())?].map(|at| at.strftime("%a %-d %b %Y").to_string());
    let days = if first == last { format!("on {first}") } else { format!("from {first} to {last}") };
    // A calendar that could not be read says nothing about the day being free.
    if events.is_empty() && !errors.is_empty() {
        bail!("no events were found {days}, but there may be some. {}", errors.join(". "));
    }
    let place = state.scratch.as_ref().map(|_| format!(", in {}", state.destination())).unwrap_or_default();
    let zone = zone(&now);
    let mut lines = vec![format!("{} {days} ({zone}){place}", count(events.len(), "event", "events"))];
    lines.extend(events.iter().take(SHOWN).map(line));
    lines.extend((events.len() > SHOWN).then(|| format!("These are the first {SHOWN}; list fewer days for the rest.")));
    Ok([lines, errors].concat().join("\n"))
}

/// The heading gives the zone once for all lines.
fn line(event: &CalendarEvent) -> String {
    let when = event.when();
    format!("- {}: {} [{}]", when.split(" (").next().unwrap_or(&when), first_words(&event.what(), 24), event.id)
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct AddArgs {
    title: String,
    /// Local YYYY-MM-DDTHH:MM, or a date for all day
    start: String,
    duration_minutes: Option<u32>,
    /// Only if the user named one
    location: Option<String>,
    /// Only the user's own words
    description: Option<String>,
    /// Only if the user asked for one
    reminder_minutes: Option<u32>,
}

async fn add(state: CalendarState, call: CallContext, args: AddArgs) -> Result<String> {
    let now = state.clock.now();
    let by_hand = json!(args);
    let AddArgs { title, start, duration_minutes, location, description, reminder_minutes } = args;
    let start = moment(&start, &now)?;
    let length = match (start.whole_day, duration_minutes) {
        (false, minutes) => EventLength::Minutes(minutes.unwrap_or(60)),
        (true, None) => EventLength::Days(1),
        (true, Some(minutes)) if minutes % MINUTES_A_DAY == 0 => EventLength::Days(minutes / MINUTES_A_DAY),
        (true, Some(minutes)) => bail!("an event of {minutes} minutes needs a time: give start as YYYY-MM-DDTHH:MM"),
    };
    let new = NewEvent { title, start: start.at, length, location, description, reminder_minutes };
    let event = new.preview()?;

    let reminder = reminder_minutes.map(|minutes| format!(", with a reminder {minutes} min before"));
    let particulars = format!("\"{}\", {}{}", event.what(), event.when(), reminder.unwrap_or_default());
    let notes = event.description.as_ref().map(|text| format!("\nNotes: {text}")).unwrap_or_default();
    let past = if event.end <= now { "\nThat is in the past." } else { "" };
    let question = format!("Add {particulars}, to {}?{notes}{past}", state.destination());
    if !confirm(&call, question, ("calendar", "add_event", by_hand)).await? {
        return Ok("Not confirmed, so nothing was added.".into());
    }
    Ok(format!("Added {particulars} [{}]", state.calendar.add(&new).await?.id))
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct DeleteArgs {
    event_id: String,
}

async fn delete(state: CalendarState, call: CallContext, args: DeleteArgs) -> Result<String> {
    let id = args.event_id.trim().trim_matches(['[', ']']);
    let event = state.calendar.find(id, state.clock.now().time_zone()).await?;
    let particulars = format!("\"{}\", {}", event.what(), event.when());
    if !confirm(&call, format!("Delete {particulars}?"), ("calendar", "delete_event", json!(args))).await? {
        return Ok("Not confirmed, so nothing was deleted.".into());
    }
    state.calendar.delete(id).await?;
    Ok(format!("Deleted {particulars}"))
}

struct Moment {
    at: ZonedDateTime,
    /// No time of day was given, and `at` is the day's start.
    whole_day: bool,
}

/// A date or a time, on the reader's clock. One that names its own zone or offset is converted.
fn moment(text: &str, now: &ZonedDateTime) -> Result<Moment> {
    let text = text.trim();
    let zone = now.time_zone().clone();
    let date = match text.to_lowercase().as_str() {
        "today" => Some(now.date()),
        "tomorrow" => Some(now.date().tomorrow()?),
        _ => text.parse::<Date>().ok().filter(|_| !text.contains(['T', 't', ' '])),
    };
    if let Some(date) = date {
        return Ok(Moment { at: date.to_zoned_datetime(zone)?, whole_day: true });
    }
    let elsewhere = text.parse::<ZonedDateTime>().map(|at| at.timestamp()).or_else(|_| text.parse::<Timestamp>());
    let at = match (elsewhere, text.parse::<DateTime>()) {
        (Ok(instant), _) => instant.to_zoned_datetime(zone),
        // A zone that isn't known must not pass for the reader's own.
        (_, Ok(local)) if !text.contains('[') => local.to_zoned_datetime(zone)?,
        _ => bail!("can't read {text:?}; write a date as {0}, or a time as {0}T14:00", now.date()),
    };
    Ok(Moment { at, whole_day: false })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_time_lands_on_the_readers_clock() {
        let now = "2026-03-07T08:00[America/New_York]".parse().unwrap();
        let read = |text| moment(text, &now).map(|it| (it.at.strftime("%d %R %:z").to_string(), it.whole_day)).ok();
        let cases = [
            ("Tomorrow", "08 00:00 -05:00", true),
            ("2026-03-09", "09 00:00 -04:00", true),
            ("2026-03-08 14:00", "08 14:00 -04:00", false),
            ("2026-03-08T02:30", "08 03:30 -04:00", false),
            ("2026-03-08T14:00:00Z", "08 10:00 -04:00", false),
            ("2026-03-08T14:00[Europe/Paris]", "08 09:00 -04:00", false),
        ];
        for (text, at, whole_day) in cases {
            assert_eq!(read(text), Some((at.into(), whole_day)), "{text}");
        }
        assert_eq!(["3/8/2026", "2026-02-30", "2026-03-08T14:00[Mars/Olympus]"].map(read), [None, None, None]);
    }
}

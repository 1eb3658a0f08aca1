//! The client for Google Calendar's primary calendar. Every call is idempotent: a new event carries an ID of our own,
//! and an event that is already gone counts as deleted.

mod login;
#[cfg(test)]
mod tests;
mod token_store;

pub use login::Login;
pub use token_store::log_out;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use copydesk_platform::text::{one_line, printable};
use copydesk_platform::{Config, HttpClient, HttpError, HttpResponse, HttpSettings};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde_json::{Value, json};

use super::event::{self, CalendarEvent};
use super::listing::{Found, Window, unknown_id};
use crate::api_client::{Service, ServiceAddress, mentions};
use token_store::TokenStore;

const CALENDAR: ServiceAddress =
    ServiceAddress { name: "Google Calendar", setting: "CALENDAR", usual: "https://www.googleapis.com" };
const EVENTS: [&str; 5] = ["calendar", "v3", "calendars", "primary", "events"];
const MAX_PAGES: usize = 40;

/// The reader's Google Calendar, if they have signed in.
#[derive(Clone)]
pub struct Google {
    service: Service,
    store: TokenStore,
    http: HttpSettings,
}

impl Google {
    pub fn open(config: &Config, http: &HttpClient) -> Result<Self> {
        let service = Service::open(config, http, CALENDAR)?;
        Ok(Self { service, store: TokenStore::new(config, http), http: config.settings.http })
    }

    pub fn is_signed_in(&self) -> bool {
        self.store.exist()
    }

    /// Nothing, unless the reader has signed in.
    pub(super) async fn list(&self, window: Window<'_>) -> Result<Found> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Page {
            #[serde(default)]
            items: Vec<Value>,
            next_page_token: Option<String>,
        }
        if !self.is_signed_in() {
            return Ok(Found::default());
        }
        let mut events = vec![];
        let mut token = None;
        for _ in 0..MAX_PAGES {
            let request = self
                .service
                .get(&EVENTS)
                .query(&[("singleEvents", "true"), ("orderBy", "startTime")])
                .query(&[("timeMin", window.from.timestamp()), ("timeMax", window.to.timestamp())])
                .query(&[("pageToken", token)]);
            let page: Page = self.call(request, &[]).await?.json()?;
            events.extend(page.items.iter().filter_map(|item| read(item, window.from.time_zone())));
            // Even an empty page may have a next one.
            token = page.next_page_token;
            if token.is_none() {
                // Google cuts days by the calendar's zone, which may not be the reader's.
                events.retain(|event| !event.all_day || (event.start < *window.to && event.end > *window.from));
                return Ok((events, vec![]));
            }
        }
        Ok((events, vec![format!("only the first {MAX_PAGES} pages were read; ask for fewer days")]))
    }

    /// Gives the new event's ID.
    pub async fn add(&self, event: &CalendarEvent, reminder_minutes: Option<u32>) -> Result<String> {
        let id = uuid::Uuid::new_v4().simple().to_string();
        let time = |at: &ZonedDateTime| match at.time_zone().iana_name() {
            _ if event.all_day => json!({"date": at.date()}),
            Some(zone) => json!({"dateTime": at.strftime("%FT%T%:z").to_string(), "timeZone": zone}),
            None => json!({"dateTime": at.timestamp()}),
        };
        let mut body = json!({
            "id": id, "summary": event.title, "start": time(&event.start), "end": time(&event.end),
            "location": event.location, "description": event.description,
        });
        if let Some(minutes) = reminder_minutes {
            body["reminders"] = json!({"useDefault": false, "overrides": [{"method": "popup", "minutes": minutes}]});
        }
        // A conflict on a fresh ID means that an earlier try got through.
        match self.call(self.service.request(Method::POST, &EVENTS).json(&body), &[409]).await {
            Ok(_) => Ok(id),
            Err(error) => bail!("{error:#}. The event was not confirmed: list that day before adding it again"),
        }
    }

    pub async fn find(&self, id: &str, zone: &TimeZone) -> Result<CalendarEvent> {
        let reply = self.call(self.about(Method::GET, id), &[404, 410]).await?;
        // An occurrence's ID starts with that of its series, which would be shown as one event and deleted as all.
        let single = reply.json::<Value>().ok().filter(|item| item["recurrence"].is_null());
        single.and_then(|item| read(&item, zone)).ok_or_else(|| unknown_id(id))
    }

    pub async fn delete(&self, id: &str) -> Result<()> {
        let reply = self.call(self.about(Method::DELETE, id), &[404, 410]).await?;
        if reply.status == 404 { Err(unknown_id(id)) } else { Ok(()) }
    }

    fn about(&self, method: Method, id: &str) -> RequestBuilder {
        self.service.request(method, &[&EVENTS[..], &[id]].concat())
    }

    /// Sends a request as the reader. The `expected` error statuses come back as replies.
    async fn call(&self, request: RequestBuilder, expected: &[u16]) -> Result<HttpResponse> {
        let mut token = self.store.access_token().await?;
        let mut renewed = false;
        let mut waits = 0;
        loop {
            let signed = request.try_clone().context("the request can't be repeated")?.bearer_auth(&token);
            match self.service.attempt(signed).await {
                Err(HttpError::Status(reply)) if expected.contains(&reply.status.as_u16()) => return Ok(*reply),
                Err(HttpError::Status(reply)) if reply.status == 401 && !renewed => {
                    token = self.store.renew().await?;
                    renewed = true;
                }
                Err(HttpError::Status(reply)) if reply.status == 401 => bail!(token_store::EXPIRED),
                Err(HttpError::Status(reply)) if is_rate_limit(&reply) && waits < self.http.retries => {
                    tokio::time::sleep(Duration::from_millis(self.http.backoff_ms << waits.min(6))).await;
                    waits += 1;
                }
                other => return other.map_err(|error| self.service.explain(&error)),
            }
        }
    }
}

/// Google sends these with status 403, which otherwise means that trying again is useless.
fn is_rate_limit(reply: &HttpResponse) -> bool {
    reply.status == 403 && ["rateLimitExceeded", "userRateLimitExceeded"].iter().any(|reason| mentions(reply, reason))
}

/// `None` for a cancelled event, and for the daily marker of where someone works.
fn read(item: &Value, zone: &TimeZone) -> Option<CalendarEvent> {
    let time = |time: &Value| match time["dateTime"].as_str() {
        Some(at) => Some(at.parse::<Timestamp>().ok()?.to_zoned_datetime(zone.clone())),
        None => time["date"].as_str()?.parse::<Date>().ok()?.to_zoned_datetime(zone.clone()).ok(),
    };
    let start =
        time(&item["start"]).filter(|_| item["status"] != "cancelled" && item["eventType"] != "workingLocation")?;
    Some(CalendarEvent {
        id: one_line(item["id"].as_str()?),
        title: event::title(item["summary"].as_str()),
        end: time(&item["end"]).unwrap_or_else(|| start.clone()),
        start,
        all_day: item["start"]["dateTime"].is_null(),
        location: item["location"].as_str().map(one_line),
        description: item["description"].as_str().map(printable),
    })
}

//! `info`: the weather, the web, the headlines and the time. Every result stays in the context for the rest
//! of the conversation, so each is cut to what an answer needs, and says when it left something out.

use anyhow::{Context, Result, bail};
use copydesk_backend::Backend;
use copydesk_mcp::{CallContext, NoArguments, Resource, Server, Tool};
use copydesk_platform::text::{count, first_words, one_line};
use copydesk_services::headlines::{GoogleNewsItem, headlines};
use copydesk_services::search::WebResult;
use copydesk_services::weather::Alert;
use copydesk_services::{search, weather};
use jiff::ZonedDateTime;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Deserialize;

use super::state::{ServerState, bounded};

const FORECAST_DAYS: usize = 7;
const ALERTS: usize = 6;
const RESULTS: usize = 5;
const HEADLINES: usize = 8;

pub fn server(server_state: &ServerState) -> Server {
    let backend = &server_state.backend;
    let tools = [
        Tool::new("get_forecast", "A city's weather, now and by day.", backend, forecast),
        Tool::new("get_alerts", "Weather alerts in force in a US state.", backend, alerts),
        Tool::new("search_web", "Search the web.", backend, search_web),
        Tool::new("get_news", "Today's top headlines, or those on a topic.", backend, news),
        Tool::new("get_current_time", "The reader's date, time and time zone.", backend, time),
    ];
    let backend = backend.clone();
    let today =
        Resource::text("time://today", "The date, zone and home city", "text/plain", move |_| Ok(today(&backend)));
    Server::new("info", tools.map(Tool::read_only).into()).with_resources(vec![today])
}

#[derive(Deserialize, JsonSchema)]
struct ForecastArgs {
    city: String,
    /// YYYY-MM-DD
    dates: Option<Vec<String>>,
    /// 1-7
    days: Option<usize>,
}

/// It takes dates as well as a count, since a small model copies a date rightly and miscounts the days to it.
async fn forecast(
    backend: Backend,
    _: CallContext,
    ForecastArgs { city, dates, days }: ForecastArgs,
) -> Result<String> {
    let parse = |date: &String| date.parse().ok().with_context(|| format!("write `{}` as YYYY-MM-DD", one_line(date)));
    let dates = dates.iter().flatten().map(parse).collect::<Result<Vec<Date>>>()?;
    let first_days = if days.is_none() && !dates.is_empty() { 0 } else { bounded(days, 3, FORECAST_DAYS)? };
    // The week is the city's own, and may start a day before or after the reader's.
    let days = if dates.is_empty() { first_days } else { FORECAST_DAYS };
    let place = weather::place(&backend.config, &backend.http, &city).await?;
    let forecast = weather::forecast(&backend.config, &backend.http, &place, days).await?;
    if let Some(date) = dates.iter().find(|date| forecast.days.iter().all(|day| day.date != **date)) {
        bail!("there is no forecast for {date}; give a date in the week from {}", forecast.days[0].date);
    }
    let mut lines = vec![format!("Weather in {place}")];
    lines.extend(forecast.describe_now().map(|now| format!("Now: {now}")));
    let wanted =
        forecast.days.iter().enumerate().filter(|(ahead, day)| *ahead < first_days || dates.contains(&day.date));
    lines.extend(wanted.map(|(_, day)| format!("{}: {}", day.date.strftime("%a %F"), forecast.describe(day))));
    lines.push(weather::ATTRIBUTION.into());
    Ok(lines.join("\n"))
}

#[derive(Deserialize, JsonSchema)]
struct AlertsArgs {
    state: String,
}

async fn alerts(backend: Backend, _: CallContext, AlertsArgs { state }: AlertsArgs) -> Result<String> {
    let alerts = weather::alerts_in(&backend.config, &backend.http, &state).await?;
    let state = one_line(&state);
    let line = |alert: &Alert| match &alert.area {
        Some(area) => format!("{} ({})", alert.line(), clipped(area, 10)),
        None => alert.line(),
    };
    Ok(match alerts.len() {
        0 => format!("No weather alerts are in force in {state}."),
        all => {
            let shown = if all > ALERTS { format!("; the gravest {ALERTS}") } else { String::new() };
            listed(format!("{} in {state}{shown}", count(all, "alert", "alerts")), alerts.iter().take(ALERTS).map(line))
        }
    })
}

#[derive(Deserialize, JsonSchema)]
struct SearchArgs {
    query: String,
}

async fn search_web(backend: Backend, _: CallContext, SearchArgs { query }: SearchArgs) -> Result<String> {
    let results = search::web(&backend.config, &backend.http, &query).await?;
    let query = one_line(&query);
    let line = |result: &WebResult| {
        format!("{} <{}> {}", clipped(&result.title, 16), result.url, clipped(&result.snippet, 24)).trim_end().into()
    };
    Ok(match results.is_empty() {
        true => format!("The search ran, and found nothing for \"{query}\"."),
        false => listed(format!("Web results for \"{query}\""), results.iter().take(RESULTS).map(line)),
    })
}

#[derive(Deserialize, JsonSchema)]
struct NewsArgs {
    topic: Option<String>,
}

/// Google's links are left out: each is an opaque redirect that is many times as long as its headline.
async fn news(backend: Backend, _: CallContext, NewsArgs { topic }: NewsArgs) -> Result<String> {
    let topic = topic.as_deref().map(one_line).filter(|topic| !topic.is_empty());
    let found = headlines(&backend.config, &backend.http, topic.as_deref()).await?;
    let zone = backend.clock.now().time_zone().clone();
    let line = |headline: &GoogleNewsItem| {
        let day = headline.published.map(|at| at.to_zoned_datetime(zone.clone()).strftime("%-d %b").to_string());
        let credit: Vec<_> = [headline.outlet.clone(), day].into_iter().flatten().collect();
        let title = clipped(&headline.title, 24);
        if credit.is_empty() { title } else { format!("{title} ({})", credit.join(", ")) }
    };
    let about = topic.map(|topic| format!(" on \"{topic}\"")).unwrap_or_default();
    Ok(match found.is_empty() {
        true => format!("Google News has no headlines{about}."),
        false => listed(format!("Top headlines{about}, from Google News"), found.iter().take(HEADLINES).map(line)),
    })
}

async fn time(backend: Backend, _: CallContext, _: NoArguments) -> Result<String> {
    let now = backend.clock.now();
    Ok(format!("It is {} ({}).", now.strftime("%H:%M on %A %F"), zone(&now)))
}

/// With this in its context a model can resolve "Monday at 2 PM" without a call, and a small one without arithmetic.
/// It leaves out the hour, so that it changes, and is sent again, only once a day.
fn today(backend: &Backend) -> String {
    let now = backend.clock.now();
    let city = backend.config.settings.city.as_deref().map(one_line).filter(|city| !city.is_empty());
    let home = city.map(|city| format!("\nHome city: {city}")).unwrap_or_default();
    let days = std::iter::successors(now.date().tomorrow().ok(), |day| day.tomorrow().ok());
    let week: Vec<_> = days.take(6).map(|day| day.strftime("%A %F").to_string()).collect();
    format!("Today is {} ({}).\nNext: tomorrow, {}{home}", now.strftime("%A %F"), zone(&now), week.join("; "))
}

pub(super) fn zone(now: &ZonedDateTime) -> String {
    now.time_zone().iana_name().map_or_else(|| format!("UTC{}", now.offset()), String::from)
}

fn listed(heading: String, lines: impl Iterator<Item = String>) -> String {
    lines.fold(heading + ":", |text, line| format!("{text}\n- {line}"))
}

fn clipped(text: &str, words: usize) -> String {
    let whole = one_line(text);
    let start = first_words(&one_line(text), words);
    if start == whole { whole } else { start + "…" }
}

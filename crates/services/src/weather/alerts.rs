//! Alerts of the US National Weather Service. A place that it does not cover is an error, never "no alerts".

use anyhow::{Context, Result, bail};
use copydesk_platform::text::one_line;
use copydesk_platform::{Config, HttpClient, HttpError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Place;
use super::us_states::us_state;
use crate::api_client::{Service, ServiceAddress, mentions};

const NWS: ServiceAddress =
    ServiceAddress { name: "The National Weather Service", setting: "NWS", usual: "https://api.weather.gov" };
const SEVERITIES: [&str; 4] = ["Extreme", "Severe", "Moderate", "Minor"];

/// A weather warning in force.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    /// Such as "Flood Watch".
    pub event: String,
    pub severity: Option<String>,
    #[serde(alias = "areaDesc")]
    pub area: Option<String>,
    pub headline: Option<String>,
    pub description: Option<String>,
    pub instruction: Option<String>,
    /// When the hazard ends.
    pub ends: Option<Timestamp>,
    #[serde(skip_serializing)]
    status: Option<String>,
}

impl Alert {
    /// The headline, which gives the event and its hours in local time.
    pub fn line(&self) -> String {
        one_line(self.headline.as_ref().unwrap_or(&self.event))
    }
}

/// The alerts in force in a state, given by code or name, most severe first.
pub async fn alerts_in(config: &Config, http: &HttpClient, state: &str) -> Result<Vec<Alert>> {
    let (code, _) =
        us_state(state).with_context(|| format!("{state:?} is not covered: give a US state, such as TX or Texas"))?;
    active(config, http, ("area", code)).await
}

/// The alerts in force at one place, most severe first.
pub async fn alerts_at(config: &Config, http: &HttpClient, place: &Place) -> Result<Vec<Alert>> {
    active(config, http, ("point", &format!("{:.4},{:.4}", place.latitude, place.longitude))).await
}

async fn active(config: &Config, http: &HttpClient, filter: (&str, &str)) -> Result<Vec<Alert>> {
    #[derive(Deserialize)]
    struct Reply {
        features: Vec<Feature>,
    }
    #[derive(Deserialize)]
    struct Feature {
        properties: Alert,
    }
    let service = Service::open(config, http, NWS)?;
    let request = service.get(&["alerts", "active"]).query(&[filter, ("status", "actual")]);
    let reply: Reply = match service.attempt(request).await {
        Err(HttpError::Status(reply)) if mentions(&reply, "out of bounds") => {
            bail!("this place is not covered: there are alerts for the United States only")
        }
        other => other.map_err(|error| service.explain(&error))?.json()?,
    };
    let mut alerts: Vec<Alert> = reply.features.into_iter().map(|feature| feature.properties).collect();
    alerts.retain(|alert| alert.status.as_deref() == Some("Actual"));
    alerts.sort_by_key(|alert| SEVERITIES.iter().take_while(|&&name| alert.severity.as_deref() != Some(name)).count());
    Ok(alerts)
}

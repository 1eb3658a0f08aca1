//! Places and forecasts from Open-Meteo, and alerts from the US National Weather Service.
//! Many places share a name, so every answer carries the place that was chosen.

mod alerts;
mod forecast;
#[cfg(test)]
mod tests;

pub use alerts::{Alert, alerts_at, alerts_in};
pub use forecast::{Forecast, forecast};

use std::fmt;

use anyhow::{Context, Result};
use copydesk_platform::text::one_line;
use copydesk_platform::{Config, HttpClient};
use serde::{Deserialize, Serialize};

use crate::api_client::{Service, ServiceAddress};

/// Open-Meteo's licence asks for this wherever its data is shown.
pub const ATTRIBUTION: &str = "Weather data by Open-Meteo.com (CC BY 4.0)";
const GEOCODING: ServiceAddress = ServiceAddress {
    name: "Open-Meteo's place search",
    setting: "GEOCODING",
    usual: "https://geocoding-api.open-meteo.com",
};

/// A town that Open-Meteo's place search found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub name: String,
    pub latitude: f64,
    pub longitude: f64,
    /// The state or province.
    #[serde(alias = "admin1")]
    pub region: Option<String>,
    pub country: Option<String>,
    pub country_code: Option<String>,
}

/// The best-known place of a name such as "Paris" or "Paris, Texas".
pub async fn place(config: &Config, http: &HttpClient, city: &str) -> Result<Place> {
    let service = Service::open(config, http, GEOCODING)?;
    let mut places = search(&service, city.trim()).await?;
    // The service understands only one qualifier, spelt its own way.
    if let Some((name, rest)) = city.split_once(',').filter(|_| places.is_empty()) {
        places = search(&service, name.trim()).await?;
        places.sort_by_key(|place| std::cmp::Reverse(rest.split(',').filter(|part| place.lies_in(part)).count()));
    }
    places.into_iter().next().with_context(|| format!("no place called {city:?} was found; try a larger town nearby"))
}

async fn search(service: &Service, name: &str) -> Result<Vec<Place>> {
    #[derive(Deserialize)]
    struct Reply {
        #[serde(default)]
        results: Vec<Place>,
    }
    let request = service.get(&["v1", "search"]).query(&[("name", name), ("count", "10"), ("language", "en")]);
    Ok(service.send(request).await?.json::<Reply>()?.results)
}

impl Place {
    /// Whether the National Weather Service covers it.
    pub fn has_alerts(&self) -> bool {
        matches!(self.country_code.as_deref(), Some("US" | "PR" | "VI" | "GU" | "AS" | "MP"))
    }

    fn lies_in(&self, area: &str) -> bool {
        let area = area.trim().replace('.', "").to_lowercase();
        let is_state = alerts::us_state(&area).is_some_and(|(_, state)| self.region.as_deref() == Some(state));
        let code = match area.as_str() {
            "usa" => "us",
            "uk" => "gb",
            other => other,
        };
        let is = |name: &Option<String>, typed: &str| {
            name.as_ref().is_some_and(|name| name.replace('.', "").to_lowercase() == typed)
        };
        is_state || is(&self.region, &area) || is(&self.country, &area) || is(&self.country_code, code)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts: Vec<&str> =
            [Some(&*self.name), self.region.as_deref(), self.country.as_deref()].into_iter().flatten().collect();
        parts.dedup();
        out.write_str(&one_line(&parts.join(", ")))
    }
}

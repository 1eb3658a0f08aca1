//! Places and forecasts from Open-Meteo, and alerts from the US National Weather Service.
//! Many places share a name, so every answer carries the place that was chosen, and a region that fits none of them is
//! an error.

mod alerts;
mod forecast;
#[cfg(test)]
mod tests;
mod us_states;

pub use alerts::{Alert, alerts_at, alerts_in};
pub use forecast::{Forecast, forecast};

use std::fmt;

use anyhow::{Result, bail, ensure};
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
/// How many places an error offers.
const CHOICES: usize = 8;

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
    let (name, rest) = city.split_once(',').unwrap_or((city, ""));
    let name = name.trim();
    let namesakes = search(&service, name).await?;
    ensure!(!namesakes.is_empty(), "no place called {city:?} was found; try a larger town nearby");
    let areas = rest.split(',').filter(|area| !area.trim().is_empty());
    if let Some(place) = namesakes.iter().find(|place| areas.clone().all(|area| place.lies_in(area))) {
        return Ok(place.clone());
    }
    // The service may know another spelling of the region. If it narrows nothing down, it has ignored the region.
    let narrowed = search(&service, city.trim()).await?;
    let understood = |place: &&Place| narrowed.len() < namesakes.len() && place.name.eq_ignore_ascii_case(name);
    if let Some(place) = narrowed.first().filter(understood) {
        return Ok(place.clone());
    }
    let choices: Vec<_> = namesakes.iter().take(CHOICES).map(Place::to_string).collect();
    bail!("no {name:?} was found in {:?}. Places found: {}", rest.trim(), choices.join("; "))
}

async fn search(service: &Service, name: &str) -> Result<Vec<Place>> {
    #[derive(Deserialize)]
    struct Reply {
        #[serde(default)]
        results: Vec<Place>,
    }
    let request = service.get(&["v1", "search"]).query(&[("name", name), ("count", "100"), ("language", "en")]);
    Ok(service.send(request).await?.json::<Reply>()?.results)
}

impl Place {
    /// Whether the National Weather Service covers it.
    pub fn has_alerts(&self) -> bool {
        matches!(self.country_code.as_deref(), Some("US" | "PR" | "VI" | "GU" | "AS" | "MP"))
    }

    fn lies_in(&self, area: &str) -> bool {
        let area = area.trim().replace('.', "").to_lowercase();
        let is_state = us_states::us_state(&area).is_some_and(|(_, state)| self.region.as_deref() == Some(state));
        let code = if ["usa", "america", "united states of america"].contains(&&*area) { "us" } else { &area };
        let is = |name: &Option<String>, typed: &str| {
            let Some(name) = name.as_ref().map(|name| name.replace('.', "").to_lowercase()) else { return false };
            let initials: String = name.split_whitespace().filter_map(|word| word.chars().next()).collect();
            name == typed || (name.contains(' ') && initials == typed)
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

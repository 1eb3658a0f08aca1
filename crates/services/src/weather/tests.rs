use super::forecast;
use copydesk_platform::Units;
use copydesk_test_support::services::{FakeServices, assert_fails, field, reply};
use serde_json::{Value, json};

use super::alerts::{Alert, alerts_at, alerts_in};
use super::{Place, place};

fn somewhere() -> Place {
    Place { name: "Austin".into(), latitude: 30.267_153, longitude: -97.743_06, ..Place::default() }
}

fn perths() -> [Value; 3] {
    [("Western Australia", "Australia", "AU"), ("Scotland", "United Kingdom", "GB"), ("Kansas", "United States", "US")]
        .map(|(region, country, code)| {
            json!({"name": "Perth", "latitude": 1, "longitude": 2, "admin1": region, "country": country, "country_code": code})
        })
}

#[tokio::test]
async fn every_part_of_a_name_picks_the_place() {
    let fake = FakeServices::start(&[]).await;
    fake.on("/v1/search", reply(200, json!({"results": perths()}))).await;
    for (city, region) in [
        ("Perth", "Western Australia"),
        ("Perth, ", "Western Australia"),
        ("Perth, WA", "Western Australia"),
        ("Perth, U.K.", "Scotland"),
        ("Perth, Scotland, United Kingdom", "Scotland"),
        ("Perth, kansas, America", "Kansas"),
        ("Perth,KS", "Kansas"),
        ("Perth, U.S.A.", "Kansas"),
    ] {
        assert_eq!(place(&fake.config, &fake.http, city).await.unwrap().region.unwrap(), region, "{city}");
    }
}

#[tokio::test]
async fn a_region_that_fits_no_place_is_an_error_unless_the_service_knows_it() {
    let fake = FakeServices::start(&[]).await;
    let all = perths();
    let find = async |city, narrowed: &[Value]| {
        fake.once("/v1/search", reply(200, json!({"results": all}))).await;
        fake.once("/v1/search", reply(200, json!({"results": narrowed}))).await;
        place(&fake.config, &fake.http, city).await
    };
    let choices = "Perth, Western Australia, Australia; Perth, Scotland, United Kingdom; Perth, Kansas";
    for city in ["Perth, Scotlnd", "Perth, Kanzas, USA", "Perth, Kansas, Australia", "Perth, S"] {
        assert_fails(find(city, &[]).await, choices);
        assert_fails(find(city, &all).await, choices);
    }
    assert_eq!(find("Perth, Alba", &all[1..2]).await.unwrap().region.unwrap(), "Scotland");
    fake.on("/v1/search", reply(200, json!({}))).await;
    assert_fails(place(&fake.config, &fake.http, "Nowhere").await, "no place called \"Nowhere\"");
}

#[tokio::test]
async fn nulls_are_left_out_and_units_come_from_the_reply() {
    let mut fake = FakeServices::start(&[]).await;
    fake.config.settings.units = Units::Imperial;
    let body = json!({
        "current": {"temperature_2m": -0.3, "weather_code": null, "wind_speed_10m": 7.8},
        "current_units": {"wind_speed_10m": "mp/h"},
        "daily_units": {"temperature_2m_max": "°F", "precipitation_sum": "inch"},
        "daily": {
            "time": ["2026-03-09", "2026-03-10"], "weather_code": [73, null],
            "temperature_2m_max": [20.6, null], "temperature_2m_min": [null, null],
            "precipitation_sum": [0.25, null], "precipitation_probability_max": [80, null],
        },
    });
    fake.on("/v1/forecast", reply(200, body)).await;
    let found = forecast(&fake.config, &fake.http, &somewhere(), 2).await.unwrap();
    assert_eq!(found.describe_now().unwrap(), "0°F, wind 8 mp/h");
    assert_eq!(found.describe(&found.days[0]), "snow, high 21°F, 80% chance of precipitation, 0.25 inch");
    assert_eq!(found.describe(&found.days[1]), "no data");
    let sent = fake.requests().await.remove(0);
    assert_eq!(["timezone", "temperature_unit"].map(|name| field(&sent, name).unwrap()), ["auto", "fahrenheit"]);
}

#[tokio::test]
async fn a_forecast_that_is_empty_limited_or_too_long_says_so() {
    let fake = FakeServices::start(&[]).await;
    let place = somewhere();
    fake.once("/v1/forecast", reply(200, json!({}))).await;
    fake.on("/v1/forecast", reply(429, json!({"error": true, "reason": "Daily API request limit exceeded"}))).await;
    for (days, phrase) in [(8, "1 to 7 days"), (1, "no forecast for Austin"), (1, "Daily API request limit")] {
        assert_fails(forecast(&fake.config, &fake.http, &place, days).await, phrase);
    }
}

#[tokio::test]
async fn real_alerts_come_most_severe_first() {
    let fake = FakeServices::start(&[]).await;
    let alerts = [("Fog", "Unknown", "Actual"), ("Test Message", "Extreme", "Test"), ("Flood", "Severe", "Actual")]
        .map(|(event, severity, status)| json!({"properties": {"event": event, "severity": severity, "status": status, "headline": null}}));
    fake.on("/alerts/active", reply(200, json!({"features": alerts}))).await;
    let found = alerts_in(&fake.config, &fake.http, "new mexico").await.unwrap();
    assert_eq!(found.iter().map(Alert::line).collect::<Vec<_>>(), ["Flood", "Fog"]);
    let sent = fake.requests().await.remove(0);
    assert_eq!(sent.url.query(), Some("area=NM&status=actual"));
    assert!(sent.headers["user-agent"].to_str().unwrap().starts_with("copydesk/"));
}

#[tokio::test]
async fn not_covered_is_told_apart_from_no_alerts() {
    let fake = FakeServices::start(&[]).await;
    let place = somewhere();
    fake.once("/alerts/active", reply(200, json!({"features": []}))).await;
    fake.once("/alerts/active", reply(400, json!({"detail": "Parameter \"point\" is invalid: out of bounds"}))).await;
    fake.on("/alerts/active", reply(429, json!({"detail": "Slow down"}))).await;
    assert_eq!(alerts_at(&fake.config, &fake.http, &place).await.unwrap(), []);
    assert_fails(alerts_at(&fake.config, &fake.http, &place).await, "not covered");
    assert_fails(alerts_in(&fake.config, &fake.http, "Bavaria").await, "not covered");
    assert_fails(alerts_in(&fake.config, &fake.http, "tx").await, "Slow down");
    assert_eq!(field(&fake.requests().await[0], "point").unwrap(), "30.2672,-97.7431");
}

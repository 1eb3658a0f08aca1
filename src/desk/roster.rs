//! Every server that a session can name: ours, and those in `mcp.json`.
//! An entry with the name of one of ours moves that server to another process, and changes nothing else.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};

use super::Sitting;
use super::children::SELF_CONTAINED;
use crate::agent::Profile;
use crate::mcp::{self, Configured, Endpoint, Era, Guest, Invitation, Server};
use crate::servers::{Bureau, Deputy, analyst, assistant, basic, calendar, info, preferences, reviewer, smart};
use crate::trace::Purpose;

pub const OUR_SERVERS: [&str; 9] =
    ["basic", "smart", "news", "preference-tools", "preference-agent", "info", "calendar", "assistant", "analyst"];

#[derive(Clone)]
pub struct Roster {
    sitting: Sitting,
    bureau: Bureau,
    configured: Arc<Vec<Configured>>,
}

impl Roster {
    pub fn new(sitting: &Sitting, bureau: &Bureau) -> Result<Self> {
        let config = &sitting.room.config;
        let configured = Arc::new(mcp::read_config(&config.config_dir.join("mcp.json"), &config.env)?);
        Ok(Self { sitting: sitting.clone(), bureau: bureau.clone(), configured })
    }

    pub fn names(&self) -> Vec<&str> {
        let outside =
            self.configured.iter().map(|entry| entry.name.as_str()).filter(|name| !OUR_SERVERS.contains(name));
        OUR_SERVERS.into_iter().chain(outside).collect()
    }

    /// The servers of a profile. A fault in its lists is named by file and line.
    pub fn invite_all(&self, profile: &Profile, era: Option<Era>) -> Result<Vec<Invitation>> {
        for name in &profile.processes {
            if !profile.servers.iter().any(|server| server.get_ref() == name.get_ref()) {
                return Err(profile.fault(name, format!("`{name}` is in `processes`; add it to `servers` too")));
            }
            if !SELF_CONTAINED.contains(&name.get_ref().as_str()) {
                let able = SELF_CONTAINED.join(", ");
                return Err(profile.fault(name, format!("`processes` takes {able}; move `{name}` with mcp.json")));
            }
        }
        let invite = |name: &toml::Spanned<String>| {
            self.invite_for(profile, name.get_ref(), era).map_err(|error| profile.fault(name, error))
        };
        profile.servers.iter().map(invite).collect()
    }

    pub(super) fn invite_for(&self, profile: &Profile, name: &str, era: Option<Era>) -> Result<Invitation> {
        // A unit test's own program is not copydesk, so there the same servers run in-process.
        if cfg!(test) || !profile.is_process(name) || self.configured.iter().any(|entry| entry.name == name) {
            return self.invite(name, era);
        }
        let endpoint = self.sitting.child(name, era).map(Endpoint::Child);
        Ok(Invitation { guest: Guest { name: name.into(), ours: true }, endpoint, era })
    }

    pub fn invite(&self, name: &str, era: Option<Era>) -> Result<Invitation> {
        let guest = Guest { name: name.into(), ours: OUR_SERVERS.contains(&name) };
        match self.configured.iter().find(|entry| entry.name == name) {
            Some(entry) => {
                let endpoint = entry.endpoint.as_ref().cloned().map_err(|error| anyhow!("{error:#}"));
                Ok(Invitation { guest, endpoint, era: entry.era.or(era) })
            }
            None => Ok(Invitation { guest, endpoint: Ok(Endpoint::InProcess(self.server(name, era)?)), era }),
        }
    }

    /// Builds one of our servers. `era` is for the servers that it connects to itself.
    pub fn server(&self, name: &str, era: Option<Era>) -> Result<Server> {
        let bureau = &self.bureau;
        Ok(match name {
            "basic" => basic::server(bureau),
            "smart" => smart::server(bureau),
            "news" => smart::news_server(bureau),
            "preference-tools" => preferences::server(bureau),
            "preference-agent" => {
                reviewer::server(bureau, self.deputy("reviewer", Profile::shipped("3", "reviewer.toml")?, era))
            }
            "info" => info::server(bureau),
            "calendar" => calendar::server(bureau)?,
            "assistant" => {
                assistant::server(self.deputy("assistant", Profile::shipped("chain", "assistant.toml")?, era))
            }
            "analyst" => {
                analyst::server(bureau, self.deputy("analyst", Profile::shipped("chain", "analyst.toml")?, era))
            }
            _ => bail!("there is no server `{name}`; use one of {}, or add it to mcp.json", self.names().join(", ")),
        })
    }

    fn deputy(&self, name: &'static str, profile: Profile, era: Option<Era>) -> Deputy {
        let (profile, sitting, roster) = (Arc::new(profile), self.sitting.clone(), self.clone());
        let listed = profile.clone();
        let servers = move || roster.invite_all(&listed, era);
        Deputy {
            name,
            profile,
            meter: Arc::new(move || sitting.meter(Purpose::Review)),
            servers: Arc::new(servers),
            may_write: true,
            discretion: None,
        }
    }
}

//! Every server that a session can name: ours, and those in `mcp.json`.
//! An entry with the name of one of ours moves that server to another process, and changes nothing else.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};

use super::Sitting;
use crate::agent::Profile;
use crate::mcp::{self, Configured, Endpoint, Era, Guest, Invitation, Server};
use crate::servers::{Bureau, Deputy, basic, info, preferences, reviewer, smart};
use crate::trace::Purpose;

pub const OUR_SERVERS: [&str; 6] = ["basic", "smart", "news", "preference-tools", "preference-agent", "info"];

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
            _ => bail!("there is no server `{name}`; use one of {}, or add it to mcp.json", self.names().join(", ")),
        })
    }

    fn deputy(&self, name: &'static str, profile: Profile, era: Option<Era>) -> Deputy {
        let (profile, sitting, roster) = (Arc::new(profile), self.sitting.clone(), self.clone());
        let names = profile.servers.clone();
        let servers = move || names.iter().map(|name| roster.invite(name.get_ref(), era)).collect();
        Deputy {
            name,
            profile,
            meter: Arc::new(move || sitting.meter(Purpose::Review)),
            servers: Arc::new(servers),
            may_write: true,
        }
    }
}

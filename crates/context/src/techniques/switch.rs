//! The `[context]` table of `session.toml`: which techniques are on, and the settings of each.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

/// Declares each technique's module, and makes `NAMES` and the `Techniques` struct of them. A module's name is the
/// technique's: its key in `[context]`, its suffix, and the actor of its own model calls.
macro_rules! techniques {
    ($($name:ident :: $settings:ident,)*) => {
        $(pub mod $name;)*

        pub const NAMES: &[&str] = &[$(stringify!($name)),*];

        /// Every technique's switch and settings. All are off unless set.
        #[derive(Clone, Debug, Default, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Techniques {
            $(pub $name: Switch<$name::$settings>,)*
        }

        impl Techniques {
            /// Each with its name, in the order that they run.
            pub fn all(&self) -> impl Iterator<Item = (&'static str, &dyn Technique)> {
                [$((stringify!($name), &self.$name.settings as &dyn Technique)),*].into_iter()
            }

            pub fn is_on(&self, name: &str) -> bool {
                $(name == stringify!($name) && self.$name.on)||*
            }

            pub fn set(&mut self, name: &str, on: bool) {
                $(if name == stringify!($name) { self.$name.on = on })*
            }
        }
    };
}
pub(super) use techniques;

/// Written as `true`, `false`, or a table of settings, which also switches it on. Switching it off keeps the settings.
#[derive(Clone, Debug, Default)]
pub struct Switch<S> {
    pub on: bool,
    pub settings: S,
}

impl<'de, S: Default + Deserialize<'de>> Deserialize<'de> for Switch<S> {
    /// By hand, since an untagged enum would lose the name and the line of a mistyped setting.
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_any(SwitchVisitor(PhantomData))
    }
}

struct SwitchVisitor<S>(PhantomData<S>);

impl<'de, S: Default + Deserialize<'de>> Visitor<'de> for SwitchVisitor<S> {
    type Value = Switch<S>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("true, false or a table of settings")
    }

    fn visit_bool<E: Error>(self, on: bool) -> Result<Switch<S>, E> {
        Ok(Switch { on, settings: S::default() })
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Switch<S>, E> {
        let on = text.trim().to_lowercase().parse().map_err(|_| E::invalid_value(Unexpected::Str(text), &self))?;
        self.visit_bool(on)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Switch<S>, A::Error> {
        Ok(Switch { on: true, settings: S::deserialize(MapAccessDeserializer::new(table))? })
    }
}

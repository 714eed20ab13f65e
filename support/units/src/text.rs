//! Serde and JSON Schema support for values that people write as a string or a bare number.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de;

pub(crate) struct Parse<T>(pub &'static str, pub PhantomData<T>);

impl<T: FromStr<Err = crate::Error>> de::Visitor<'_> for Parse<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

/// Text formats get `$lossless` and parse it back; binary formats get the bare inner value.
macro_rules! as_text {
    ($name:ident($inner:ty), $description:literal, |$value:ident| $lossless:expr) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                let $value = self;
                if to.is_human_readable() { $lossless.serialize(to) } else { self.0.serialize(to) }
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                if from.is_human_readable() {
                    from.deserialize_any($crate::text::Parse($description, std::marker::PhantomData))
                } else {
                    <$inner>::deserialize(from).map(Self)
                }
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "description": $description, "type": ["string", "number"] })
            }
        }
    };
}

pub(crate) use as_text;

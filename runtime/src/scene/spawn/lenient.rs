//! Reads component data as modelling tools write it. Older versions of Blender, and FBX, have no booleans,
//! and a whole number often comes as `3.0`.

use serde::{
    Deserializer,
    de::{
        IntoDeserializer, Visitor,
        value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};
use serde_json::{Error, Result, Value};

/// A value that gives 0 or 1 for a boolean, and a float with no fraction for an integer.
pub(super) struct Lenient {
    value: Value,
    /// A table's key is a text, which may spell an integer.
    is_key: bool,
}

impl Lenient {
    pub fn new(value: Value) -> Self {
        Self { value, is_key: false }
    }

    fn into_integer(self) -> Value {
        // Below 2⁵³ every integer is a float.
        let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < 9e15;
        let integer = match &self.value {
            Value::String(key) if self.is_key => key.parse().ok(),
            value => value.as_f64().filter(is_whole).map(|number| number as i64),
        };
        integer.map_or(self.value, Value::from)
    }
}

fn entries<'de>(
    table: serde_json::Map<String, Value>,
) -> MapDeserializer<'de, impl Iterator<Item = (Lenient, Lenient)>, Error> {
    let key = |key: String| Lenient { value: key.into(), is_key: true };
    MapDeserializer::new(
        table.into_iter().map(move |(name, value)| (key(name), Lenient::new(value))),
    )
}

impl IntoDeserializer<'_, Error> for Lenient {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            self.into_integer().$method(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Lenient {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value {
            Value::Array(items) => {
                SeqDeserializer::new(items.into_iter().map(Self::new)).deserialize_any(visitor)
            }
            Value::Object(table) => entries(table).deserialize_any(visitor),
            Value::String(text) => visitor.visit_string(text),
            Value::Number(number) => number.deserialize_any(visitor),
            Value::Bool(flag) => visitor.visit_bool(flag),
            Value::Null => visitor.visit_unit(),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value.as_f64() {
            Some(number @ (0.0 | 1.0)) => visitor.visit_bool(number == 1.0),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match self.value {
            Value::Object(table) if table.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(entries(table)))
            }
            value => value.deserialize_enum(name, variants, visitor),
        }
    }

    integers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    forward_to_deserialize_any! {
        f32 f64 char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct
        identifier ignored_any
    }
}

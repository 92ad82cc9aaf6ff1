//! The game's own data on an object, turned from TOML into JSON.

use std::{collections::BTreeMap, ops::Range};

use lodestone_formats::scene::Component;
use serde_json::Value as Json;
use toml::{Spanned, Value as Toml};

use super::references::References;
use crate::{Context, Error, Result};

/// The only key of a table that stands for an asset: `{ asset = "door.ogg" }`.
const ASSET: &str = "asset";

pub(super) fn cook(
    cx: &Context<'_>,
    references: &mut References<'_>,
    components: &BTreeMap<Spanned<String>, Toml>,
) -> Result<Vec<Component>> {
    let component = |(name, value): (&Spanned<String>, &Toml)| {
        Ok(Component {
            name: name.as_ref().clone(),
            json: to_json(cx, references, value, &name.span())?.to_string(),
        })
    };
    components.iter().map(component).collect()
}

/// The TOML parser limits the depth, and with it this recursion.
fn to_json(
    cx: &Context<'_>,
    references: &mut References<'_>,
    value: &Toml,
    span: &Range<usize>,
) -> Result<Json> {
    Ok(match value {
        Toml::String(text) => text.as_str().into(),
        Toml::Integer(number) => (*number).into(),
        Toml::Float(number) if number.is_finite() => (*number).into(),
        Toml::Float(number) => {
            let message = format!("component data holds {number}");
            let error = Error::new("scene-value", message).help("use a finite number");
            return Err(cx.error_at(span.clone(), error));
        }
        Toml::Boolean(flag) => (*flag).into(),
        Toml::Datetime(time) => time.to_string().into(),
        Toml::Array(items) => {
            let items = items.iter().map(|item| to_json(cx, references, item, span));
            Json::Array(items.collect::<Result<_>>()?)
        }
        Toml::Table(table) => match table.get(ASSET) {
            Some(Toml::String(reference)) if table.len() == 1 => {
                references.add(reference, span.clone(), None)?.into()
            }
            _ => {
                // Sorted, so that the order of keys in the file does not change the blob.
                let fields = BTreeMap::from_iter(table)
                    .into_iter()
                    .map(|(key, value)| Ok((key.clone(), to_json(cx, references, value, span)?)));
                Json::Object(fields.collect::<Result<_>>()?)
            }
        },
    })
}

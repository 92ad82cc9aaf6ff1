//! The game's own data on an object, turned from TOML into JSON.

use std::{collections::BTreeMap, ops::Range};

use lodestone_formats::{EdgeKind, scene::Component};
use serde_json::Value as Json;
use toml::{Spanned, Value as Toml};

use super::references::References;
use crate::{Context, Error, Result};

/// The keys whose text names an asset, as in `{ asset = "door.ogg" }`.
const REFERENCES: [(&str, EdgeKind); 2] = [
    ("asset", EdgeKind::Needed),
    ("lazy_asset", EdgeKind::Streamed),
];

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
        Toml::Table(table) => {
            // Sorted, so that the order of keys in the file does not change the blob.
            let mut fields = serde_json::Map::new();
            for (key, value) in BTreeMap::from_iter(table) {
                let edge = REFERENCES.iter().find(|(name, _)| name == key);
                let json = match (edge, value) {
                    (Some(&(_, edge)), Toml::String(reference)) => {
                        let name = references.add(reference, span.clone(), None, edge)?;
                        if table.len() == 1 {
                            return Ok(name.into());
                        }
                        name.into()
                    }
                    _ => to_json(cx, references, value, span)?,
                };
                fields.insert(key.clone(), json);
            }
            Json::Object(fields)
        }
    })
}

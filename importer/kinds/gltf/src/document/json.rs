//! Values as glTF's JSON wants them.

use serde_json::Value;

/// `value` with the digits of an `f32`: 0.8 rather than 0.800000011920929.
pub(crate) fn number(value: f32) -> Value {
    value.to_string().parse::<f64>().map_or(Value::Null, Value::from)
}

pub(crate) fn numbers(values: &[f32]) -> Value {
    values.iter().copied().map(number).collect()
}

/// Nothing, if `values` are what glTF assumes.
pub(crate) fn numbers_unless<const N: usize>(values: [f32; N], default: [f32; N]) -> Value {
    if values == default { Value::Null } else { numbers(&values) }
}

/// `object` without the fields that are null or empty, which glTF wants left out.
pub(crate) fn present(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| match value {
            Value::Null => false,
            Value::Array(items) => !items.is_empty(),
            Value::String(text) => !text.is_empty(),
            _ => true,
        });
    }
    object
}

/// Stored custom data.
pub(crate) fn extras(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

/// Whether custom data is absent or an object, and so has room for further keys.
pub(crate) fn takes_keys(extras: &Value) -> bool {
    extras.is_null() || extras.is_object()
}

/// Adds a key to custom data, unless that would replace something of the author's.
pub(crate) fn add_extra(extras: &mut Value, key: &str, value: Value) {
    if takes_keys(extras) && extras.get(key).is_none() {
        extras[key] = value;
    }
}

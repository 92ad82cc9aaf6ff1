//! The text that a file stands for, where it writes some characters as escapes.

use lodestone_engine::{names::has_ending, text, toml};
use serde_json::Value;

/// What a game would show of a file: the string values of JSON and TOML, and of any other file all of
/// it, with its escapes resolved.
pub(crate) fn shown(name: &str, text: &str) -> String {
    let mut shown = String::new();
    if has_ending(name, ".json")
        && let Ok(document) = serde_json::from_str(text)
    {
        add_json(&document, &mut shown);
    } else if has_ending(name, ".toml")
        && text::check_toml_len(text.as_bytes()).is_ok()
        && let Ok(document) = text.parse()
    {
        add_toml(&toml::Value::Table(document), &mut shown);
    } else {
        return unescaped(text);
    }
    shown
}

/// Both parsers limit the depth, and with it these recursions.
fn add_json(value: &Value, shown: &mut String) {
    match value {
        Value::String(text) => shown.extend([text, "\n"]),
        Value::Array(items) => items.iter().for_each(|item| add_json(item, shown)),
        Value::Object(fields) => fields.values().for_each(|field| add_json(field, shown)),
        _ => {}
    }
}

fn add_toml(value: &toml::Value, shown: &mut String) {
    match value {
        toml::Value::String(text) => shown.extend([text, "\n"]),
        toml::Value::Array(items) => items.iter().for_each(|item| add_toml(item, shown)),
        toml::Value::Table(fields) => fields.values().for_each(|field| add_toml(field, shown)),
        _ => {}
    }
}

/// Resolves the numbered escapes of JSON, TOML, YAML, RON, Java's properties and XML.
pub(crate) fn unescaped(mut text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    while let Some(start) = text.find(['\\', '&']) {
        plain.push_str(&text[..start]);
        let marked = &text[start..];
        let (character, rest) =
            escaped_character(marked).unwrap_or((marked.as_bytes()[0].into(), &marked[1..]));
        plain.push(character);
        text = rest;
    }
    plain + text
}

/// The character that `text` starts with an escape for, and what follows that.
fn escaped_character(text: &str) -> Option<(char, &str)> {
    let (mut code, mut rest) = escaped_code(text)?;
    // JSON writes what does not fit 16 bits as a pair of surrogates.
    if let (0xD800..0xDC00, Some((low @ 0xDC00..0xE000, after))) = (code, escaped_code(rest)) {
        (code, rest) = (0x1_0000 + ((code - 0xD800) << 10) + (low - 0xDC00), after);
    }
    Some((char::from_u32(code)?, rest))
}

fn escaped_code(text: &str) -> Option<(u32, &str)> {
    if let Some(rest) = text.strip_prefix("\\\\") {
        return Some(('\\'.into(), rest));
    }
    let closed = [("\\u{", b'}', 16), ("&#x", b';', 16), ("&#X", b';', 16), ("&#", b';', 10)];
    let closed = closed.into_iter().find_map(|(opening, closing, radix)| {
        let body = text.strip_prefix(opening)?;
        let len = body.bytes().take(9).position(|byte| byte == closing)?;
        Some((u32::from_str_radix(&body[..len], radix).ok()?, &body[len + 1..]))
    });
    closed.or_else(|| {
        [("\\u", 4), ("\\U", 8), ("\\x", 2)].into_iter().find_map(|(opening, len)| {
            let (digits, rest) = text.strip_prefix(opening)?.split_at_checked(len)?;
            Some((u32::from_str_radix(digits, 16).ok()?, rest))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_style_of_escape_gives_its_character_and_other_text_stays() {
        let escaped = r"\u00e9 \ud83d\ude00 \U0001F600 \u{6f22} \xe9 &#233; &#xE9; \\u00e9";
        assert_eq!(unescaped(escaped), r"é 😀 😀 漢 é é é \u00e9");
        let plain = r"C:\users\é & &#; \ud83d \u00é\";
        assert_eq!(unescaped(plain), plain);
    }
}

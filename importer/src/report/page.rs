//! Joins the page's markup, style, scripts and facts into one file.

use serde::Serialize;

const MARKUP: &str = include_str!("page/index.html");
const STYLE: &str = include_str!("page/style.css");

/// JavaScript modules, each after those that it imports. They end up in one scope.
const MODULES: [&str; 8] = [
    include_str!("page/data.js"),
    include_str!("page/dom.js"),
    include_str!("page/squarify.js"),
    include_str!("page/treemap.js"),
    include_str!("page/kinds.js"),
    include_str!("page/lists.js"),
    include_str!("page/details.js"),
    include_str!("page/main.js"),
];

pub(super) fn with(facts: &impl Serialize) -> String {
    let facts = serde_json::to_string(facts).expect("the facts have no maps with other keys");
    // With no `<`, no name can end the element or open a comment in it.
    let facts = facts.replace('<', "\\u003c");
    let script: String = MODULES.into_iter().map(without_imports).collect();
    // The facts go in last, so that nothing in them is taken for a slot.
    MARKUP.replacen("/* style */", STYLE, 1).replacen("/* script */", &script, 1).replacen(
        "\"facts\": null",
        &format!("\"facts\": {facts}"),
        1,
    )
}

fn without_imports(mut module: &str) -> String {
    let mut kept = String::new();
    while let Some((before, rest)) = module.split_once("\nimport ") {
        kept.push_str(before);
        module = rest.split_once(';').map_or("", |(_, rest)| rest);
    }
    kept + module
}

//! WGSL shaders.

use lodestone_testkit::{DESKTOP, Project};
use serde_json::json;

use crate::fixtures::*;

const MAIN: &str = "#include \"lib/light.wgsl\"\n#include \"/lib/tint.wgsl\" // again\n\n\
                    @fragment\nfn shade() -> @location(0) vec4f {\n    return lit();\n}\n";

fn shaders() -> Project {
    let project = project(DESKTOP);
    project.write("main.wgsl", MAIN);
    project.write(
        "lib/light.wgsl",
        "#include \"tint.wgsl\"\nfn lit() -> vec4f {\n    return TINT;\n}\n",
    );
    project.write("lib/tint.wgsl", "const TINT = vec4f(1.0);");
    project
}

#[test]
fn includes_are_pasted_once_and_tracked() {
    let project = shaders();
    project.write("other.wgsl", "/* /* */\n#include \"gone.wgsl\"\n*/");
    project.cook();
    assert_eq!(
        project.inspect("main.wgsl")["entry_points"],
        json!(["shade"])
    );
    project.write("lib/tint.wgsl", "\u{feff}const TINT = vec4f(0.5);\r\n");
    assert_eq!(project.cook()["cooked"], 3);
    let text = String::from_utf8(project.export("main.wgsl", "wgsl", &[])).unwrap();
    assert!(
        text.starts_with("const TINT = vec4f(0.5);\nfn lit()"),
        "{text}"
    );
    assert_eq!(text.matches("const TINT").count(), 1);
    let why = project.run(&["explain", "lib/tint.wgsl"]).success().stdout;
    assert!(why.contains("main.wgsl (reads its file)"), "{why}");
}

#[test]
fn errors_are_at_the_line_of_the_file_that_has_them() {
    let project = shaders();
    project.write("main.wgsl", MAIN.replace("lit()", "unlit()"));
    project
        .run(&["cook"])
        .exits_with(1)
        .says(&["main.wgsl:6:", "unlit"]);

    // This one parses, and only validation finds it.
    project.write("main.wgsl", MAIN);
    project.write(
        "lib/light.wgsl",
        "\nfn lit() -> vec4f {\n    var a = vec4f();\n    return a + vec2f();\n}\n",
    );
    project.run(&["cook"]).exits_with(1).says(&[
        "main.wgsl: lib/light.wgsl:4:",
        "| ",
        "a + vec2f()",
    ]);
}

#[test]
fn a_missing_include_and_a_cycle_are_named() {
    let project = shaders();
    project.write("main.wgsl", "\n#include \"lib/ligth.wgsl\"");
    project
        .run(&["cook"])
        .exits_with(1)
        .says(&["main.wgsl:2:", "did you mean `/lib/light.wgsl`?"]);
    project.write("main.wgsl", MAIN);
    project.write("lib/tint.wgsl", "#include \"../main.wgsl\"");
    let cycle = "main.wgsl -> lib/light.wgsl -> lib/tint.wgsl -> main.wgsl";
    project.run(&["cook"]).exits_with(1).says(&[cycle]);
}

#[test]
fn deep_nesting_is_refused_without_a_crash() {
    let project = project(DESKTOP);
    let write = |depth: usize| {
        let body = |code: String| format!("fn f(a: bool) -> bool {{ {code} }}");
        let (open, close) = ("(".repeat(depth), ")".repeat(depth));
        project.write("sum.wgsl", body(format!("return a{};", "|a".repeat(depth))));
        let calls = "|any(vec2(a,a))".repeat(depth.min(60_000));
        project.write("calls.wgsl", body(format!("return a{calls};")));
        let branches = "else if a{}".repeat(depth);
        project.write("else.wgsl", body(format!("if a {{}} {branches} return a;")));
        project.write("parens.wgsl", body(format!("return {open}a{close};")));
        project.write("not.wgsl", body(format!("return {}a;", "!".repeat(depth))));
        project.write("blocks.wgsl", body("{".repeat(depth) + &"}".repeat(depth)));
    };
    let chain = (0..40_000).map(|link| format!("const a{link}=a{};", link + 1));
    project.write("chain.wgsl", chain.collect::<String>());
    write(90_000);
    let report = project.run(&["cook", "--json"]).exits_with(1).json();
    assert_eq!(report["failed"], 7);
    // Just under the limit, the stack must still hold.
    write(1990);
    project.run(&["cook"]).exits_with(1);
}

#[test]
fn the_longest_chains_that_cook_can_be_verified_and_inspected() {
    let project = project(DESKTOP);
    let chain = (0..1990).map(|link| format!("const a{link}=a{};", link + 1));
    project.write("chain.wgsl", chain.collect::<String>() + "const a1990=1;");
    project.write("sum.wgsl", format!("const a=1{};", "+1".repeat(1990)));
    project.write(
        "list.wgsl",
        format!("const a=array({});", "-1.0,".repeat(5000)),
    );
    project.cook();
    project.run(&["verify"]).success();
    assert_eq!(project.inspect("sum.wgsl")["lines"], 1);
}

#[test]
fn json_gives_the_file_line_and_cause_of_an_error_in_an_include() {
    let project = shaders();
    project.write("lib/tint.wgsl", "\nconst TINT = nothing;");
    let report = project.run(&["cook", "--json"]).exits_with(1).json();
    let errors = report["diagnostics"].as_array().unwrap();
    let error = errors
        .iter()
        .find(|it| it["source"] == "main.wgsl")
        .unwrap();
    assert_eq!(
        (&error["file"], &error["line"]),
        (&json!("lib/tint.wgsl"), &json!(2))
    );
    let cause = error["cause"].as_str().unwrap();
    assert!(
        cause.contains("nothing") && !cause.contains("line 2"),
        "{cause}"
    );
}

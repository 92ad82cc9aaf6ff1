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
    assert_eq!(project.inspect("main.wgsl")["entry_points"], json!(["shade"]));
    project.write("lib/tint.wgsl", "\u{feff}const TINT = vec4f(0.5);\r\n");
    assert_eq!(project.cook()["cooked"], 3);
    let text = String::from_utf8(project.export("main.wgsl", "wgsl", &[])).unwrap();
    assert!(text.starts_with("const TINT = vec4f(0.5);\nfn lit()"), "{text}");
    assert_eq!(text.matches("const TINT").count(), 1);
    let why = project.run(&["explain", "lib/tint.wgsl"]).success().stdout;
    assert!(why.contains("main.wgsl (reads its file)"), "{why}");
}

#[test]
fn errors_are_at_the_line_of_the_file_that_has_them() {
    let project = shaders();
    project.write("main.wgsl", MAIN.replace("lit()", "unlit()"));
    project.run(&["cook"]).exits_with(1).says(&["main.wgsl:6:", "unlit"]);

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
    project.run(&["cook"]).exits_with(1).says(&["main.wgsl:2:", "did you mean `/lib/light.wgsl`?"]);
    project.write("main.wgsl", MAIN);
    project.write("lib/tint.wgsl", "#include \"../main.wgsl\"");
    let cycle = "main.wgsl -> lib/light.wgsl -> lib/tint.wgsl -> main.wgsl";
    project.run(&["cook"]).exits_with(1).says(&[cycle]);
}

#[test]
fn imports_are_linked_and_tracked() {
    let project = shaders();
    let main = "import package::lib::light::lit;\nimport super::lib::tint;\n\
                override GAIN = 1.0;\nconst TINT = 0.5;\n\
                @fragment fn shade() -> @location(0) vec4f { return lit() * tint::TINT * TINT * GAIN; }";
    project.write("main.wgsl", main);
    project.cook();
    assert_eq!(project.inspect("main.wgsl")["entry_points"], json!(["shade"]));
    project.write("lib/tint.wgsl", "const TINT = vec4f(0.25);\r\n");
    assert_eq!(project.cook()["cooked"], 3);
    let text = String::from_utf8(project.export("main.wgsl", "wgsl", &[])).unwrap();
    for line in [
        "override GAIN = 1.0;",
        "const TINT__in_main_7ee2dc4c = 0.5;",
        "const TINT__in_lib_tint_99239160 = vec4f(0.25);",
    ] {
        assert!(text.lines().any(|cooked| cooked == line), "{text}");
    }
}

#[test]
fn errors_in_linked_shaders_have_their_file_their_line_and_their_own_names() {
    let project = shaders();
    let uses_lit = "\nimport package::lib::light::lit;\nfn f() { _ = lit(); }";
    let vertex =
        "#include <material>\nfn vertex(in: Vertex) -> Vertex { _ = dpdx(in.time); return in; }";
    for (main, says) in [
        (&uses_lit.replace("light", "ligth")[..], &["main.wgsl:2:", "`/lib/light.wgsl`?"][..]),
        (&uses_lit.replace("lit", "unlit"), &["main.wgsl:2:", "`unlit`"]),
        (&uses_lit.replace("package", "other"), &["main.wgsl:2:", "no module `other::lib::light`"]),
        (
            "#include <material>\n\nfn f() {\n  let a = 1 +\n    oops;\n}",
            &["main.wgsl:5:", "`oops`"],
        ),
        (
            "#include <material>\n\nfn f() {\n  let a = 1\n  let b = 2;\n}",
            &["main.wgsl:5:", "expected `;`"],
        ),
        ("#include <material>\n\nfn f() {\n  let a = 1; $\n}", &["main.wgsl:4:", "$"]),
        ("#include <material>\n\nvar step: texture_3d<f32>;", &["main.wgsl:3:", "for `step`"]),
        ("#include <material>\n\nfn f() { f(); }", &["main.wgsl:3:", "`f`"]),
        (vertex, &["`vertex` does what only a fragment can"]),
    ] {
        project.write("main.wgsl", main);
        project.run(&["cook"]).exits_with(1).says(says);
    }
    // The fault is in a file that an imported module includes. The two errors are grouped because
    // they have the same place and cause.
    project.write("main.wgsl", uses_lit);
    project.write("lib/tint.wgsl", "\n// Red.\nconst TINT = nothing;");
    let says = ["lib/tint.wgsl:3:", "2 times in 2 files", "main.wgsl"];
    project.run(&["cook"]).exits_with(1).says(&says);
}

#[test]
fn a_materials_shader_is_cooked_without_binding_numbers() {
    let project = project(DESKTOP);
    let shader = "#include <material>\nvar foam: texture_2d<f32>;\n\
                  fn vertex(in: Vertex) -> Vertex { _ = textureDimensions(foam); return in; }";
    project.write("water.wgsl", shader);
    project.cook();
    let text = String::from_utf8(project.export("water.wgsl", "wgsl", &[])).unwrap();
    assert!(text.contains("texture_2d<f32>") && !text.contains('@'), "{text}");
}

#[test]
fn deep_nesting_is_refused_without_a_crash() {
    let project = project(DESKTOP);
    let write = |head: &str, depth: usize| {
        let body = |code: String| format!("{head}fn f(a: bool) -> bool {{ {code} }}");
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
    // The second takes the shader through the linker.
    for head in ["", "#include <material>\n"] {
        write(head, 90_000);
        let report = project.run(&["cook", "--json"]).exits_with(1).json();
        assert_eq!(report["failed"], 7);
        // Just under the limits, the stack must still hold.
        for depth in [250, 1990] {
            write(head, depth);
            project.run(&["cook"]).exits_with(1);
        }
    }
}

#[test]
fn the_longest_chains_that_cook_can_be_verified_and_inspected() {
    let project = project(DESKTOP);
    let chain = (0..1990).map(|link| format!("const a{link}=a{};", link + 1));
    let chain = chain.collect::<String>() + "const a1990=1;";
    project.write("linked.wgsl", format!("#include <material>\n{chain}"));
    project.write("chain.wgsl", chain);
    project.write("sum.wgsl", format!("const a=1{};", "+1".repeat(1990)));
    project.write("list.wgsl", format!("const a=array({});", "-1.0,".repeat(5000)));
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
    let error = errors.iter().find(|it| it["source"] == "main.wgsl").unwrap();
    assert_eq!((&error["file"], &error["line"]), (&json!("lib/tint.wgsl"), &json!(2)));
    let cause = error["cause"].as_str().unwrap();
    assert!(cause.contains("nothing") && !cause.contains("line 2"), "{cause}");
}

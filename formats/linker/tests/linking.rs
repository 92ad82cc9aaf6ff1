//! Linking modules that are given as text.

use lodestone_linker::{
    LinkError, ModulePath, Place, Take, Wgsl, link, linked_name, with_declared_names,
};

/// Links the first module. Entry points and overrides keep their names.
fn linked(take: Take, modules: &[(&str, &str)]) -> Result<Wgsl, LinkError<String>> {
    let load = |path: &ModulePath| {
        let name = path.components.join("/");
        let found = modules.iter().find(|(known, _)| *known == name);
        found.map(|(_, text)| text.to_string()).ok_or(name)
    };
    let root = ModulePath::of_file(modules[0].0);
    Ok(link(&root, take, load)?.write(|item| item.is_named_by_pipelines))
}

fn place(module: &str, line: usize) -> Option<Place> {
    let module = ModulePath::of_file(module);
    Some(Place { module, line })
}

#[test]
fn a_name_is_changed_only_where_it_means_the_declaration() {
    let main = "import package::lib::ease as soft;
const x = 1.0;
fn step(v: vec2f) -> f32 { let y = x; let x = v.x; return soft(x) + super::lib::HALF * y; }";
    let lib =
        "const HALF = 0.5; const UNUSED = 1; fn ease(x: f32) -> f32 { return step(HALF, x); }";
    let wgsl = linked(Take::Used, &[("main", main), ("lib", lib)]).unwrap();
    let expected = "const HALF__in_lib = 0.5;
fn ease__in_lib(x: f32) -> f32 { return step(HALF__in_lib, x); }
const x__in_main = 1.0;
fn step__in_main(v: vec2f) -> f32 { let y = x__in_main; let x = v.x; return ease__in_lib(x) + HALF__in_lib * y; }
";
    let expected = ["lib", "main"].into_iter().fold(expected.to_owned(), |text, module| {
        let path = ModulePath::of_file(module);
        text.replace(&format!("__in_{module}"), &linked_name(&path, ""))
    });
    assert_eq!(wgsl.text, expected);
}

#[test]
fn modules_with_like_names_stay_apart_and_any_name_comes_back_whole() {
    let modules = ["a-b", "a_b", "a/b", "a__b", "é", "è", "a/in/b"];
    let paths = modules.map(ModulePath::of_file);
    let names =
        std::collections::HashSet::from(paths.each_ref().map(|path| linked_name(path, "x")));
    assert_eq!(names.len(), modules.len());
    for path in &paths {
        for name in ["x", "foam__in_water", "x__in", "höhe"] {
            let twice = linked_name(path, &linked_name(path, name));
            assert_eq!(
                with_declared_names(&format!("`{twice}`.{name}")),
                format!("`{name}`.{name}")
            );
        }
    }
}

#[test]
fn all_but_names_stays_as_it_was_written() {
    let main = "enable f16;
const N = 2u;
alias Pair = array<vec2<f32>, N>;
struct Wide { @size(N * 16) @align(N * 8) pair: Pair }
@id(N) override SCALE = 0x1p-8f * - -0X1.8p+1 + 1e-30;
const_assert N < 0xffu;
@compute @workgroup_size(N, 1,)
fn main(@builtin(local_invocation_index) index: u32) {
    var wide: Wide; // N
    switch index { case N, 3u: {} default { _ = &wide; } }
    while index < N && N > 1u { /* N */ }
    for (var i = N; i > 0u; i--) { if i == N {} else if i < N {} else { wide.pair[N - 1].x += 1; } }
    loop { continuing { break if index >> N == 0u; } }
}
";
    let wgsl = linked(Take::Used, &[("main", main)]).unwrap();
    assert_eq!(with_declared_names(&wgsl.text), main);
    assert_eq!(wgsl.text.matches("N__in_main").count(), 15);
}

#[test]
fn taking_all_brings_the_entry_points_of_imported_modules() {
    let lib = "const A = 1; override B = 2; @compute @workgroup_size(1) fn run() {}";
    let modules = [("main", "import package::lib::A;"), ("lib", lib)];
    let text = linked(Take::All, &modules).unwrap().text;
    assert!(text.contains("override B =") && text.contains("fn run()"));
    assert_eq!(linked(Take::Used, &modules).unwrap().text.trim(), "");
}

#[test]
fn linked_text_leads_back_to_its_line() {
    let lib = "// One.\n\nconst A = 1;\n\n// Two.\nfn f() -> i32 {\n  return A +\n    oops;\n}";
    let main = "const B = package::a::lib::f();";
    let wgsl = linked(Take::Used, &[("main", main), ("a/lib", lib)]).unwrap();
    assert_eq!(wgsl.place(wgsl.text.find("oops").unwrap()), place("a/lib", 7));
}

#[test]
fn a_wrong_import_is_placed_on_its_line() {
    let lib = ("lib", "const A = 1;");
    for (main, says) in [
        ("\nimport package::lib::B;\nconst C = B;", "no declaration `B`"),
        ("\nconst C = package::lib::B;", "no declaration `B`"),
        ("import package::lib::A;\nconst A = 2;", "both imported and"),
        ("\n@publish import package::lib::A;", "`@publish`"),
        ("\nimport package::lib::{A B};", "malformed"),
        ("\nimport package::lib::;", "malformed"),
        ("\nimport package::lib::A\nconst C = A;", "malformed"),
        ("\nimport package::lib::{A", "malformed"),
        ("\nimport super::super::lib::A;", "leaves the package"),
        ("import package::lib::A;\nimport package::other::A;", "imported twice"),
        ("const C = 1;\n/* /* */ fn f() {}", "no `*/`"),
        ("const C = 1;\nfn C() {}", "declared twice"),
        ("const C = 1;\nimport package::lib::A;", "`import`"),
    ] {
        let Err(LinkError::Invalid(message, at)) = linked(Take::Used, &[("main", main), lib])
        else {
            panic!("{main} linked");
        };
        assert!(message.contains(says), "{message}");
        assert_eq!(at, place("main", 1), "{main}");
    }
    let main = "\nimport package::gone::{A};\nconst C = A;";
    let Err(LinkError::Load(name, at)) = linked(Take::Used, &[("main", main)]) else {
        panic!("a missing module linked");
    };
    assert_eq!((name.as_str(), at), ("gone", place("main", 1)));
}

/// In `main`, `$` marks each `a` that means the declaration, by the WGSL specification's rules of scope.
#[test]
fn locals_members_and_context_words_hide_nothing_and_are_not_renamed() {
    let main = "alias $a = f32;
struct S { a: $a, @size(8) b: array<$a, 2> }
var<private> g: $a;
fn parameter(a: $a, @location(0) b: $a) -> $a { return a + b.a; }
fn local() { let a: $a = $a(1); _ = a; }
fn block() { { var<function> a = $a(); _ = a; } _ = $a(); }
fn header() { for (var a = $a(); a < 2; a += 1) { { _ = a; } _ = a; } _ = $a(1.0).a; }
fn cases() { switch 1 { case $a: { const a = 1; _ = a; } default: { _ = $a; } } }
fn looping() { loop { let a = 0xa; continuing { break if a > 1.a; } } _ = $a; /* a /* a */ a */ }
@fragment fn entry(@builtin(a) @interpolate(a, a) b: $a) {}
";
    let unmarked = main.replace('$', "");
    let text = linked(Take::Used, &[("main", &unmarked)]).unwrap().text;
    let marked = text.replace(&linked_name(&ModulePath::of_file("main"), "a"), "$a");
    assert_eq!(with_declared_names(&marked), main);
}

#[test]
fn imports_may_nest_name_modules_and_form_a_circle() {
    let main = "enable f16;
import package::{x::{a::{A, B as C,}, b}, main::MAIN as OWN};
import self::super::x::b::D;
const MAIN = A + C + b::D + D + OWN;";
    let a = "enable f16; import super::b::D; const A = D; const B = package::main::MAIN; const_assert B > 0;";
    let modules = [("main", main), ("x/a", a), ("x/b", "const D = 1; const E = 2;")];
    let text = linked(Take::Used, &modules).unwrap().text;
    let expected = "enable f16;
const MAIN = A + B + D + D + MAIN;
const A = D;
const B = MAIN;
const_assert B > 0;
const D = 1;
";
    assert_eq!(with_declared_names(&text), expected);
}

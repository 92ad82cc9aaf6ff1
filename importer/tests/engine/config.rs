//! `pipeline.toml`.

use lodestone_testkit::DESKTOP;

use crate::fixtures::*;

#[test]
fn mistakes_are_shown_with_their_line_and_the_nearest_word() {
    let rule = |body: &str| format!("{DESKTOP}[[rules]]\nmatch = \"*\"\n{body}\n");
    let cases = [
        (format!("\nqualty = \"best\"\n{DESKTOP}"), 2, "did you mean `quality`?"),
        (format!("quality = \"bets\"\n{DESKTOP}"), 1, "did you mean `best`?"),
        (format!("{DESKTOP}compresion = \"zstd\""), 3, "did you mean `compression`?"),
        (format!("{DESKTOP}max_texture_sise = 4"), 3, "did you mean `max_texture_size`?"),
        (format!("{DESKTOP}compression = \"lz4\""), 3, "use one of `none`, `zstd`"),
        (format!("{DESKTOP}max_texture_size = \"big\""), 3, "big"),
        (format!("{DESKTOP}compression = zstd"), 3, "toml-invalid"),
        (format!("{DESKTOP}[platforms.\"../up\"]"), 3, "cannot name a platform"),
        (format!("{DESKTOP}[rules]\nmatch = \"*\""), 3, "write it as `[[rules]]`"),
        (format!("{DESKTOP}[[rules]]\nimporter = \"raw\""), 3, "no `match`"),
        (format!("{DESKTOP}[[rules]]\nmatch = \"a[\""), 4, "is no pattern"),
        (rule("textur = {}"), 5, "did you mean `texture`?"),
        (rule("texture = { mip = false }"), 5, "did you mean `mips`?"),
        (rule("texture = { role = \"nromal\" }"), 5, "did you mean `normal`?"),
        (rule("texture = { \"mi`ps\" = false }"), 5, "unknown key `mi`ps`"),
        (rule("importer =\u{a0}\"raw\""), 5, "U+00A0"),
        (rule("importer\u{a0}= \"raw\""), 5, "U+00A0"),
        (rule("importer = \"raw\"\u{202f}"), 5, "U+202F"),
        (rule("texture = {\u{a0}max_size =\u{a0}4 }"), 5, "U+00A0"),
        (rule("texture = true"), 5, "texture = { key = value }"),
        (rule("importer = \"rwa\""), 5, "did you mean `raw`?"),
        (rule("platforms = [\"desktp\"]"), 5, "did you mean `desktop`?"),
    ];
    for (pipeline, line, words) in cases {
        let project = project(&pipeline);
        let run = project.run(&["cook", "--json"]).exits_with(2);
        let report = run.says(&[&format!("pipeline.toml:{line}:"), words]).json();
        assert_eq!(report["diagnostics"][0]["line"], line, "{pipeline}");
    }
}

#[test]
fn a_project_needs_a_platform_and_nothing_else() {
    project("").run(&["cook"]).exits_with(2).says(&["[platforms.desktop]"]);
    let project = project("[platforms.pc]");
    project.write("wood.png", flat_normals());
    project.cook();
    assert_eq!(project.inspect("wood.png")["format"], "bc7");
    project.run(&["cook", "--platform", "ps"]).exits_with(2).says(&["`pc`"]);
}

#[test]
fn files_saved_on_windows_are_read() {
    let text = format!("{DESKTOP}{RAW}").replace('\n', "\r\n");
    let utf16: Vec<u8> =
        "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let project = project("");
    project.write("data/a", "one");
    for bytes in [format!("\u{feff}{text}").into_bytes(), utf16] {
        std::fs::write(project.path("pipeline.toml"), bytes).unwrap();
        project.cook();
        assert_eq!(names(&project), ["data/a"]);
    }
    project.configure(&format!("\u{feff}{text}matches = 1\r\n"));
    project.run(&["cook"]).exits_with(2).says(&["pipeline.toml:7:", "| matches = 1\n"]);
}

#[test]
fn later_rules_win_key_by_key_and_a_star_stays_in_its_folder() {
    let project = project(&format!(
        "{DESKTOP}[platforms.mobile]\n\
         [[rules]]\nmatch = \"ui/*\"\ntexture = {{ role = \"data\", mips = false }}\n\
         [[rules]]\nmatch = \"**/b.png\"\ntexture = {{ role = \"mask\" }}\n\
         [[rules]]\nmatch = \"**\"\nplatforms = [\"mobile\"]\ntexture = {{ mips = true }}\n"
    ));
    for name in ["ui/a.png", "ui/b.png", "ui/deep/c.png"] {
        project.write(name, flat_normals());
    }
    project.cook();
    let settings = |name| {
        let texture = project.inspect(name);
        format!("{} {} {}", texture["format"], texture["srgb"], texture["mips"])
    };
    assert_eq!(settings("ui/a.png"), "\"bc7\" false 1");
    assert_eq!(settings("ui/b.png"), "\"bc4\" false 1");
    assert_eq!(settings("ui/deep/c.png"), "\"bc7\" true 4");
    let mobile = project.run(&["inspect", "ui/a.png", "--json", "--platform", "mobile"]);
    assert_eq!(mobile.success().json()["mips"], 4);
}

#[test]
fn a_pattern_takes_its_extension_in_upper_case_too() {
    let project = project(&format!(
        "ignore = [\"*.wgsl\"]\n{DESKTOP}[[rules]]\nmatch = \"sound/*.mid\"\nimporter = \"raw\"\n"
    ));
    for name in ["sound/THEME.MID", "SOUND2/a.mid", "BROKEN.WGSL"] {
        project.write(name, "OggS");
    }
    project.cook();
    assert_eq!(names(&project), ["sound/THEME.MID"]);
}

#[test]
fn the_default_platform_is_the_first_in_the_file() {
    let project = project("[platforms.z]\ntextures = \"rgba\"\n[platforms.a]\n");
    project.write("wood.png", png(1));
    project.cook();
    assert_eq!(project.inspect("wood.png")["format"], "rgba8");
}

#[test]
fn a_rule_that_matches_nothing_warns_once() {
    let project = project(&format!(
        "{DESKTOP}[platforms.b]\n[[rules]]\nmatch = \"*.mid\"\nimporter = \"raw\"\n"
    ));
    project.write("audio/theme.mid", "MThd");
    for _ in 0..3 {
        let run = project.run(&["cook", "--json"]).success().says(&["line 5", "`*.mid`"]);
        assert_eq!(codes(&run.json()), ["rule-unmatched"]);
    }
    project.run(&["cook", "--deny-warnings"]).exits_with(1);
}

#[test]
fn the_importers_version_can_be_pinned() {
    let pinned = |version| project(&format!("importer_version = \"{version}\"\n{DESKTOP}"));
    pinned(concat!("=", env!("CARGO_PKG_VERSION"))).cook();
    let project = pinned("99.1");
    project.run(&["cook"]).exits_with(2).says(&["wants importer 99.1", env!("CARGO_PKG_VERSION")]);
    // A key from that later version must not hide the real trouble.
    project.configure(&format!("teleport = true\nimporter_version = \"99\"\n{DESKTOP}"));
    project.run(&["cook"]).exits_with(2).says(&["importer-version"]);
}

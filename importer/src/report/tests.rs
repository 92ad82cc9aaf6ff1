//! A game's own kind in the report. `tests/report` checks the page itself, in a browser.

use lodestone_engine::{
    Build, Context, CookOptions, Fact, Importer, Inspector, Pipeline, ReportView, Result,
};
use lodestone_formats::{AssetId, Kind};
use lodestone_testkit::{DESKTOP, Project};
use serde_json::{Value, json};

use crate::Registry;

const POEM: Kind = Kind::new("poem");

struct Poems;

impl Importer for Poems {
    fn name(&self) -> &'static str {
        "poem"
    }

    fn version(&self) -> u32 {
        1
    }

    fn suffixes(&self) -> &'static [&'static str] {
        &[".poem"]
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        cx.emit(cx.name(), POEM, cx.content().to_vec());
        Ok(())
    }
}

impl Inspector for Poems {
    fn kind(&self) -> Kind {
        POEM
    }

    fn describe(&self, _: &Build, _: AssetId) -> Result<Value> {
        Ok(Value::Null)
    }

    fn report(&self) -> Option<ReportView> {
        let view = ReportView::new("Poems", |build, asset| {
            let text = String::from_utf8_lossy(&build.bytes(asset.id)?).into_owned();
            assert_ne!(text, "doggerel");
            let title = text.strip_prefix("# ").and_then(|rest| rest.lines().next());
            let mut facts = Vec::from_iter(title.map(|title| Fact::text("Title", title)));
            facts.push(Fact::count("Lines", text.lines().count() as u64));
            Ok(facts)
        });
        let view = view.sort_by("Lines").search_in("Title");
        Some(view.pictures(|_, _, side| Ok(side.to_string().into())))
    }
}

fn report(files: &[(&str, &str)]) -> Result<String> {
    let project = Project::new("importer", DESKTOP);
    for (name, text) in files {
        project.write(name, text);
    }
    let mut registry = Registry::builtin();
    registry.importer(Poems).inspector(Poems);
    let pipeline = Pipeline::open(project.path("pipeline.toml"), &registry)?;
    assert!(pipeline.cook(&CookOptions::default()).is_success());
    super::html(&pipeline, &registry, "desktop", || ())
}

#[test]
fn a_games_kind_gets_a_view_with_its_facts_and_pictures() {
    let files = [("a.poem", "one"), ("b.poem", "# </script>\ntwo"), ("c.poem", "one")];
    let page = report(&files).unwrap();
    let (_, data) = page.split_once("type=\"application/json\">").unwrap();
    let data: Value = serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap();
    let kinds = data["facts"]["kinds"].as_array().unwrap();
    let titles = Vec::from_iter(kinds.iter().map(|kind| &kind["title"]));
    let built_in = ["Textures", "Meshes", "Cells", "Baked light", "Navmeshes", "Sounds", "Fonts"];
    assert_eq!(titles, [&built_in[..], &["Poems"]].concat());
    // "MTI4" is "128" in base 64. The third poem has the first one's blob, and so its picture.
    let expected = json!({
        "kind": "poem", "title": "Poems", "note": "", "sortBy": "Lines", "searchIn": ["Title"],
        "labels": ["Lines", "Title"],
        "rows": [[1], [2, "</script>"], [1, null]],
        "pictures": {"0": "MTI4", "1": "MTI4"},
    });
    assert_eq!(kinds[built_in.len()], expected);
}

#[test]
fn a_panic_in_a_view_is_an_error_that_names_the_asset() {
    let error = report(&[("bad.poem", "doggerel")]).unwrap_err();
    assert_eq!(error.code(), "importer-panic");
    assert!(error.to_string().contains("bad.poem"), "{error}");
}

//! What `inspect` and the report say of baked light.

use lodestone_engine::{Build, Error, Export, Fact, Inspector, ReportView, Result};
use lodestone_formats::{
    AssetId, Descriptor, Kind,
    bake::{Bake, Page, SceneBake},
    index::Entry,
};
use serde_json::{Value, json};

use crate::part::bake_name;

pub(crate) struct BakeInspector;

/// What one or more bakes hold.
#[derive(Default)]
struct Counts {
    lightmaps: u64,
    pages: u64,
    pixels: u64,
    /// The pixels of lightmaps that any light reaches.
    texels: u64,
    cubes: u64,
    probes: u64,
    lamps: u64,
    working_bytes: u64,
}

impl Counts {
    fn add(&mut self, bake: &Bake) {
        self.lightmaps += bake.lightmaps.len() as u64;
        self.pages += bake.pages.len() as u64;
        for (number, page) in (0..).zip(&bake.pages) {
            self.pixels += page.texels() as u64;
            if bake.probes.iter().all(|probe| probe.page != number) {
                let is_lit = |&pixel: &usize| {
                    page.layers.iter().any(|layer| Page::is_set(&layer.lit, pixel))
                };
                self.texels += (0..page.texels()).filter(is_lit).count() as u64;
            }
        }
        self.cubes += bake.cubes.cubes().len() as u64;
        self.probes += bake.probes.len() as u64;
        self.lamps += bake.lamps.len() as u64;
        self.working_bytes += bake.working_bytes();
    }

    fn of(bake: &Bake) -> Self {
        let mut counts = Self::default();
        counts.add(bake);
        counts
    }

    fn json(&self) -> Value {
        let Self { lightmaps, pages, pixels, texels, cubes, probes, lamps, working_bytes } = self;
        json!({
            "lightmaps": lightmaps,
            "pages": pages,
            "pixels": pixels,
            "texels": texels,
            "cubes": cubes,
            "probes": probes,
            "lamps": lamps,
            "working_bytes": working_bytes,
        })
    }
}

/// The totals of the bakes of the scene called `name` and of its cells and proxies, and the names of its gains.
pub fn describe_bakes(
    build: &Build,
    name: &str,
    scene: &SceneBake,
    cells_and_proxies: impl Iterator<Item = String>,
) -> Result<Value> {
    let owners = cells_and_proxies.chain([name.to_owned()]);
    let mut counts = Counts::default();
    let ids = owners.map(|owner| AssetId::of(&bake_name(name, &owner)));
    for id in ids.filter(|&id| build.entry(id).is_ok()) {
        counts.add(&Bake::from_blob(&build.blob(id)?)?);
    }
    let mut fields = counts.json();
    fields["light_groups"] = scene.light_groups().map(|(name, _)| name).collect();
    Ok(fields)
}

impl Inspector for BakeInspector {
    fn kind(&self) -> Kind {
        Bake::KIND
    }

    fn describe(&self, build: &Build, id: AssetId) -> Result<Value> {
        let bake = Bake::from_blob(&build.blob(id)?)?;
        let mut fields = Counts::of(&bake).json();
        let pages = bake.pages.iter().map(|page| {
            let groups: Vec<_> = page.layers.iter().map(|layer| layer.group.index()).collect();
            json!({ "width": page.size[0], "height": page.size[1], "groups": groups })
        });
        fields["page_list"] = pages.collect();
        let probes = bake.probes.iter().map(|probe| {
            let (position, room) = (probe.position, probe.room);
            json!({ "position": position, "min": room.min, "max": room.max, "resolution": probe.size })
        });
        fields["probe_list"] = probes.collect();
        Ok(fields)
    }

    fn export(&self, build: &Build, id: AssetId, _: &Export) -> Result<Vec<u8>> {
        let help = format!(
            "export its scene as `.glb`, or a page such as `{}/0/light`",
            build.entry(id)?.name
        );
        Err(Error::new("export-format", "a bake has no file of its own").help(help))
    }

    fn report(&self) -> Option<ReportView> {
        let note =
            "Pages are among the textures. A larger `texel` makes them smaller by its square.";
        Some(ReportView::new("Baked light", facts).note(note))
    }
}

fn facts(build: &Build, entry: &Entry<'_>) -> Result<Vec<Fact>> {
    let counts = Counts::of(&Bake::from_blob(&build.blob(entry.id)?)?);
    let counts = [
        ("Lightmaps", counts.lightmaps),
        ("Pixels", counts.pixels),
        ("Cubes", counts.cubes),
        ("Probes", counts.probes),
    ];
    Ok(counts.map(|(label, count)| Fact::count(label, count)).into())
}

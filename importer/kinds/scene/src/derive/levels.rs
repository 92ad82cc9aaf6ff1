//! Makes a nested scene of a model file, and a model of each distinct piece in it.

use std::{collections::BTreeSet, rc::Rc};

use foldhash::HashMap;
use glam::Vec3;
use lodestone_engine::{Context, Error, Result};
use lodestone_formats::{
    AssetId, Kind,
    model::NodeKeys,
    scene::{Level, LevelPiece, MAX_OBJECTS, Scene},
};

use super::{
    clips::ClipChecker,
    source::{self, MeshBounds, SourceModel},
};
use crate::{
    inputs::{Inputs, read_all},
    nesting,
    read::{Dependencies, LEVEL_PREFIX, OBJECT_BYTES},
};

/// How many libraries a link is followed through. Libraries may link from each other in a circle.
const MAX_LINKS: usize = 8;

/// The levels of one scene, and the libraries that they link from.
pub(super) struct Levels {
    /// Whether each level's scene goes into the build.
    emits_scenes: bool,
    files: HashMap<AssetId, Rc<LevelFile>>,
    bounds: MeshBounds,
    clips: ClipChecker,
}

struct LevelFile {
    source: SourceModel,
    level: Level,
    /// The objects that show a piece, by name.
    by_name: HashMap<String, usize>,
}

impl Levels {
    pub fn new(emits_scenes: bool) -> Self {
        let (files, bounds, clips) = Default::default();
        Self { emits_scenes, files, bounds, clips }
    }

    /// Emits the pieces of a model, and returns the scene that places them.
    pub fn cook(
        &mut self,
        cx: &mut Context<'_>,
        inputs: &mut Inputs,
        model: AssetId,
    ) -> Result<AssetId> {
        let file = self.file(cx, inputs, model)?;
        file.check(cx)?;
        let links = (0..file.level.objects.len()).filter_map(|at| file.keys(at)?.link.as_ref());
        let libraries: BTreeSet<_> = links.map(|link| link.0).collect();
        read_all(libraries, |library| self.file(cx, inputs, library))?;

        let (mut objects, mut edges) = (file.level.objects.clone(), Dependencies::new());
        // Thousands of objects show each piece, so each is looked up once.
        let mut models = HashMap::default();
        for (index, object) in objects.iter_mut().enumerate() {
            if let Some(piece) = file.level.shown[index] {
                let link = file.keys(index).and_then(|keys| keys.link.as_ref());
                let known = models.get(&(piece, link)).copied();
                let id = known.map_or_else(|| self.emit_piece(cx, inputs, &file, index), Ok)?;
                models.insert((piece, link), id);
                object.model = Some(id);
            }
            for (asset, kind) in [(object.model, Kind::MODEL), (object.scene, Kind::SCENE)] {
                edges.extend(asset.map(|id| inputs.need(id, kind)).transpose()?);
            }
            if let Some((clip, model)) = object.clip.as_mut().zip(object.model) {
                let checked = self.clips.check(cx, inputs, model, clip);
                let whose = format!("the property `clip` of {:?}", object.name);
                edges.extend(checked.map_err(|error| error.within(&whose))?);
            }
            edges.extend(file.source.edges.named_in(&object.components));
        }

        let name = cx.part(&format!("{LEVEL_PREFIX}{}", file.source.name));
        let blob = Scene::new(None, objects).to_blob()?;
        if self.emits_scenes {
            source::emit(cx, inputs, &name, Kind::SCENE, blob, edges);
        } else {
            inputs.add_derived(&name, Kind::SCENE, blob, &edges);
        }
        Ok(AssetId::of(&name))
    }

    fn file(
        &mut self,
        cx: &Context<'_>,
        inputs: &mut Inputs,
        id: AssetId,
    ) -> Result<Rc<LevelFile>> {
        if let Some(file) = self.files.get(&id) {
            return Ok(file.clone());
        }
        let source = SourceModel::read(cx, inputs, id)?;
        let nodes = &source.model.nodes;
        let meshes = nodes.iter().filter_map(|node| node.mesh.as_ref());
        let count = nodes.len() + meshes.map(|shown| shown.instances.len()).sum::<usize>();
        if count > MAX_OBJECTS {
            return Err(nesting::too_large(count));
        }
        cx.reserve(count as u64 * 2 * OBJECT_BYTES)?;
        let shapes = source.colliders.as_ref().map(|all| all.shape_keys(nodes.len()));
        let shapes = shapes.unwrap_or_default();
        let level =
            self.bounds.lend(cx, inputs, |bounds| Level::of(&source.model, &shapes, bounds))?;
        let objects = level.objects.iter().enumerate().rev();
        let shown = objects.filter(|&(index, _)| level.shown[index].is_some());
        let by_name = shown.map(|(index, object)| (object.name.clone(), index)).collect();
        Ok(self.files.entry(id).or_insert(Rc::new(LevelFile { source, level, by_name })).clone())
    }

    /// The model for an object that shows a piece: its library's if it is linked, and else its own.
    fn emit_piece(
        &mut self,
        cx: &mut Context<'_>,
        inputs: &mut Inputs,
        file: &Rc<LevelFile>,
        mut object: usize,
    ) -> Result<AssetId> {
        let mut file = file.clone();
        for _ in 0..MAX_LINKS {
            let Some((library, name)) = file.keys(object).and_then(|keys| keys.link.clone()) else {
                break;
            };
            let library = self.file(cx, inputs, library)?;
            match library.by_name.get(&name).copied() {
                Some(found)
                    if is_copy(file.piece(object), library.piece(found))
                        && file.shape_count(object) <= library.shape_count(found) =>
                {
                    (file, object) = (library, found);
                }
                _ => break,
            }
        }
        let piece = file.piece(object);
        let name = cx.part(&format!("piece/{}/{}", file.source.name, piece.name));
        if !inputs.is_derived(AssetId::of(&name)) {
            file.source.emit_piece(cx, inputs, &name, piece.piece.clone())?;
        }
        Ok(AssetId::of(&name))
    }
}

impl LevelFile {
    fn keys(&self, object: usize) -> Option<&NodeKeys> {
        self.source.model.nodes[self.level.nodes[object] as usize].keys.as_deref()
    }

    fn piece(&self, object: usize) -> &LevelPiece {
        &self.level.pieces[self.level.shown[object].expect("it shows a piece") as usize]
    }

    /// A level may add colliders to what it links.
    fn shape_count(&self, object: usize) -> usize {
        let nodes = self.piece(object).piece.sources.iter().flatten();
        let colliders = self.source.colliders.as_ref();
        colliders.map_or(0, |all| nodes.map(|&node| all.shapes_of(node).len()).sum())
    }

    /// Reports what is wrong with the custom properties. It does not matter until the file is a level.
    fn check(&self, cx: &Context<'_>) -> Result<()> {
        let nodes = self.source.model.scene_nodes(0);
        let mut faults = nodes.filter_map(|(_, node)| node.keys.as_ref()?.fault.as_ref());
        if let Some((code, message)) = faults.next() {
            let error = Error::new(code.clone(), message);
            return Err(error.help("correct the property, and save or export the file again"));
        }
        let mut objects = self.level.objects.iter().enumerate();
        let repeated = objects.find_map(|(index, object)| {
            let keys = self.keys(index).filter(|keys| keys.link.is_none())?;
            let is_lost = object.id.is_none() && !object.name.is_empty();
            Some((&object.name, keys.id.as_ref().filter(|_| is_lost)?))
        });
        if let Some((name, id)) = repeated {
            let message = format!(
                "in `{}`, {name:?} is not the only object with the id {id:?}, so it is known by its \
                 name; give each copy an `id` of its own",
                self.source.name
            );
            cx.warn("scene-id", message);
        }
        Ok(())
    }
}

/// Whether a level's piece looks as the library's does. It does not if the level has set a material or
/// shadows, added a level of detail, or changed its size by a modifier or a rule.
fn is_copy(own: &LevelPiece, original: &LevelPiece) -> bool {
    let [a, b] = [own, original].map(|piece| &piece.piece.model);
    let casts = [a, b].map(|model| {
        model.nodes.iter().filter_map(|node| node.mesh.as_ref()).all(|shown| !shown.no_shadows)
    });
    let slack = Vec3::from(a.bounds.size()).max_element() / 100.0;
    let is_near = |a: [f32; 3], b: [f32; 3]| Vec3::from(a).abs_diff_eq(b.into(), slack);
    own.is_rigid
        && original.is_rigid
        && own.material == original.material
        && casts[0] == casts[1]
        && a.nodes.len() <= b.nodes.len()
        && is_near(a.bounds.min, b.bounds.min)
        && is_near(a.bounds.max, b.bounds.max)
}

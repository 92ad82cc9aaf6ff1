//! What is being looked at, as a world, streamed cells, some placed models and some lights.

use std::collections::HashSet;

use lodestone_runtime::{
    AssetId, AssetInfo, Assets, BakedLight, Change, Event, Handle, Kind, Look, Model, Scene,
    Texture, UntypedHandle,
    formats::{Aabb, model, navmesh::Navmesh, texture},
    glam::{Mat4, Vec3, Vec4},
    render::{Camera, DrawList},
    voxel::{StreamSettings, VoxelWorld, World},
};

use super::{
    darkness::{is_dark_scene, is_dark_world},
    glyph_sheet::GlyphSheet,
    navmesh_overlay::NavmeshOverlay,
    placed_model::Shown,
    placed_models::PlacedModels,
    streamed_scene::StreamedScene,
    texture_controls::TextureControls,
    waveform::Waveform,
};
use crate::{
    cli::args::{Args, Distances},
    error::{Error, Result},
};

/// What can be shown, in the order of preference.
pub const KINDS: [Kind; 6] =
    [Kind::SCENE, Kind::WORLD, Kind::MODEL, Kind::TEXTURE, Kind::FONT, Kind::SOUND];

/// A world whose finest chunks take less GPU memory than this is shown in full from any distance.
const SMALL_WORLD_BYTES: u64 = 48 << 20;

/// The asset that the command line names, or else the build's first scene.
pub fn find(assets: &Assets, args: &Args) -> Result<AssetInfo> {
    if let Some(name) = &args.asset {
        return find_named(assets, name);
    }
    for kind in KINDS {
        if let Some(first) = assets.list("", Some(kind))?.into_iter().next() {
            return Ok(first);
        }
    }
    Err(Error::NothingToShow(args.built.clone()))
}

pub fn find_named(assets: &Assets, name: &str) -> Result<AssetInfo> {
    let asset = assets.info(name)?;
    if Subject::can_show(asset.kind) {
        Ok(asset)
    } else {
        Err(Error::NotViewable { name: name.into(), kind: asset.kind })
    }
}

/// Starts to load an asset, and with `as_scene` a model as a scene.
pub fn load(assets: &Assets, id: AssetId, as_scene: bool) -> UntypedHandle {
    if as_scene && assets.info(id).is_ok_and(|asset| asset.kind == Kind::MODEL) {
        assets.load::<Scene>(id).into()
    } else {
        assets.load_untyped(id)
    }
}

/// What an object shows, and where.
type SubjectObject = (Option<Shown>, Option<model::Light>, Option<model::Camera>, Mat4);

pub struct Subject {
    pub world: Option<VoxelWorld>,
    pub cells: Option<StreamedScene>,
    pub models: PlacedModels,
    pub texture_controls: TextureControls,
    pub glyphs: Option<GlyphSheet>,
    root: UntypedHandle,
    /// Set if the navmesh of `root` was asked for.
    navmesh: Option<NavmeshOverlay>,
    distances: Distances,
    texture: Option<Handle<Texture>>,
    /// Set for a sound, whose picture is `texture`.
    waveform: Option<Waveform>,
    lights: Vec<(model::Light, Mat4)>,
    camera: Option<Camera>,
    /// That of a scene without `stream`, with the gains of its baked light.
    look: Look,
    /// Whether it is a scene or a world that has no light at all.
    is_dark: bool,
}

impl Subject {
    /// Waits for `root` to load.
    pub fn new(assets: &Assets, root: UntypedHandle, distances: Distances) -> Result<Self> {
        root.wait()?;
        let navmesh =
            (root.kind() == Kind::NAVMESH).then(|| NavmeshOverlay::new(assets, root.name()));
        let scene = root.name().strip_suffix(&Navmesh::name("")).filter(|_| navmesh.is_some());
        let root = scene.map(|scene| assets.load_untyped(scene)).unwrap_or(root);
        root.wait()?;
        let waveform = root.typed().map(|sound| Waveform::new(assets, sound)).transpose()?;
        let mut subject = Self {
            world: None,
            cells: None,
            models: PlacedModels::default(),
            texture_controls: TextureControls::default(),
            glyphs: root.typed().map(|font| GlyphSheet { font, scrolled: 0.0 }),
            texture: root.typed().or(waveform.as_ref().map(|waveform| waveform.picture.clone())),
            waveform,
            root,
            navmesh,
            distances,
            lights: Vec::new(),
            camera: None,
            look: Look::default(),
            is_dark: false,
        };
        subject.follow_recook(assets);
        Ok(subject)
    }

    pub fn can_show(kind: Kind) -> bool {
        KINDS.contains(&kind) || kind == Kind::NAVMESH
    }

    /// Whether [`Subject::follow_recook`] is due after this event.
    pub fn is_affected_by(event: &Event) -> bool {
        [Kind::SCENE, Kind::WORLD, Kind::MODEL, Kind::ANIMATION, Kind::SOUND].contains(&event.kind)
            && matches!(event.change, Change::Reloaded | Change::DependencyReloaded)
    }

    /// The asset that was asked for. For a model that is shown as a scene, that is the model.
    pub fn asset(&self) -> AssetId {
        self.navmesh.as_ref().map_or(AssetId::of(self.root.name()), |navmesh| navmesh.asset)
    }

    pub fn root(&self) -> &UntypedHandle {
        &self.root
    }

    pub fn texture(&self) -> Option<&Handle<Texture>> {
        self.texture.as_ref()
    }

    /// Runs `work` on the texture and its controls, for a command that needs them.
    pub fn with_texture<T>(
        &mut self,
        work: impl FnOnce(&mut TextureControls, &texture::Texture) -> std::result::Result<T, String>,
    ) -> std::result::Result<T, String> {
        let texture = self.texture.as_ref().and_then(Handle::get);
        let texture = texture.ok_or_else(|| format!("{} is not a texture", self.root.name()))?;
        work(&mut self.texture_controls, texture.descriptor())
    }

    /// Starts whatever moves, as when the window opens an asset.
    pub fn play(&mut self) {
        self.models.playing = true;
        if let Some(texture) = self.texture.as_ref().and_then(Handle::get) {
            self.texture_controls.play_if_animated(texture.descriptor());
        }
    }

    /// Moves clips and sprites on. Returns whether that changes the picture.
    pub fn animate(&mut self, seconds: f32) -> bool {
        let texture = self.texture.as_ref().and_then(Handle::get).filter(|_| self.models.playing);
        let step = seconds * self.models.speed;
        texture.is_some_and(|texture| self.texture_controls.animate(texture.descriptor(), step))
            | self.models.animate(seconds)
    }

    /// Whether there is nothing to see, as in a file that holds only clips.
    pub fn is_empty(&self) -> bool {
        self.texture.is_none() && self.glyphs.is_none() && self.extent().is_none()
    }

    /// Whether it is a world by itself that is black without the headlamp.
    pub fn is_dark_world(&self) -> bool {
        self.is_dark && self.root.kind() == Kind::WORLD
    }

    /// Whether it is a scene with no light at all, which the viewer lights unless the headlamp does.
    pub fn is_dark_scene(&self) -> bool {
        self.is_dark && self.root.kind() == Kind::SCENE
    }

    pub fn is_lone_model(&self) -> bool {
        self.root.kind() == Kind::MODEL
    }

    /// Lays the asset out as it now is. The world keeps its chunks and gains, and clips their time.
    pub fn follow_recook(&mut self, assets: &Assets) {
        if let Some(waveform) = &mut self.waveform {
            waveform.follow_recook(assets);
        }
        let handle = self.root.typed::<Scene>();
        let scene = handle.as_ref().and_then(Handle::get);
        let world = scene.as_ref().map_or(Some(&self.root), |scene| scene.world());
        self.set_world(assets, world.and_then(UntypedHandle::typed));
        let world = self.world.as_ref().and_then(|world| world.handle().get());
        self.is_dark = world.is_none_or(|world| is_dark_world(&world))
            && scene.as_ref().is_none_or(|scene| is_dark_scene(assets, scene));

        let whole = scene.as_ref().filter(|scene| !scene.is_streamed());
        let old =
            std::mem::replace(&mut self.look, whole.map(|scene| scene.look()).unwrap_or_default());
        for (new, old) in self.look.baked_light_mut().iter_mut().zip(old.baked_light()) {
            new.keep_gains_of(old);
        }

        if let Some(handle) =
            handle.filter(|_| scene.as_ref().is_some_and(|scene| scene.is_streamed()))
        {
            self.cells.get_or_insert_with(|| StreamedScene::new(assets, handle));
            return self.place_streamed();
        }
        self.cells = None;
        let lone = self.root.typed::<Model>().map(|model| {
            (Some(Shown { model, tint: Vec4::ONE, clip: None }), None, None, Mat4::IDENTITY)
        });
        let placed = scene.iter().flat_map(|scene| scene.placements()).map(|placed| {
            let shown =
                placed.model.map(|model| Shown { model, tint: placed.tint, clip: placed.clip });
            (shown, placed.light, placed.camera, placed.transform)
        });
        self.place((0..).zip(lone.into_iter().chain(placed)).collect());
    }

    /// Streams the world and the cells around `camera`, for one frame or until they have settled.
    pub fn stream(&mut self, camera: Camera, settles: bool) {
        if let Some(world) = &mut self.world {
            if settles { world.settle(camera) } else { world.update(camera) }
        }
        let focus = self.focus(&camera);
        if let Some(navmesh) = &mut self.navmesh {
            navmesh.update(focus, settles);
        }
        if self.cells.as_mut().is_some_and(|cells| cells.update(focus, settles)) {
            self.place_streamed();
        }
    }

    /// Whether the world and the cells have all that they want.
    pub fn is_settled(&self) -> bool {
        self.world.as_ref().is_none_or(VoxelWorld::is_settled)
            && self.navmesh.as_ref().is_none_or(NavmeshOverlay::is_settled)
            && self.cells.as_ref().is_none_or(|cells| cells.world.is_settled())
    }

    fn place_streamed(&mut self) {
        let objects = self.cells.iter().flat_map(StreamedScene::objects);
        let placed = objects.map(|object| {
            let (model, tint, clip) = (object.model.clone(), object.tint, object.clip.clone());
            let shown = model.map(|model| Shown { model, tint, clip });
            (object.id.to_bits(), (shown, object.light, object.camera, object.transform))
        });
        self.place(placed.collect());
    }

    /// Takes these objects, each with a number that it keeps through a recook.
    fn place(&mut self, objects: Vec<(u64, SubjectObject)>) {
        let mut models = Vec::new();
        (self.lights, self.camera) = (Vec::new(), None);
        for (key, (shown, light, lens, transform)) in objects {
            models.extend(shown.map(|shown| (key, shown, transform)));
            self.lights.extend(light.map(|light| (light, transform)));
            self.camera = self.camera.or(lens.map(|lens| Camera::placed(lens, transform)));
        }
        self.models.place(models);
    }

    fn set_world(&mut self, assets: &Assets, handle: Option<Handle<World>>) {
        if self.world.as_ref().map(VoxelWorld::handle) != handle.as_ref() {
            self.world = handle.map(|handle| VoxelWorld::new(assets, handle));
        }
        let Some(world) = &mut self.world else {
            return;
        };
        let mut settings = StreamSettings::default();
        settings.view_distance = self.distances.view_distance.unwrap_or(settings.view_distance);
        if world.handle().get().is_some_and(|world| is_small(&world)) {
            settings.detail_distance = f32::INFINITY;
        }
        settings.detail_distance =
            self.distances.detail_distance.unwrap_or(settings.detail_distance);
        *world.settings_mut() = settings;
    }

    /// Fails if a chunk that the picture needs could not be loaded.
    pub fn check(&self) -> Result<()> {
        let mut errors = self.world.iter().flat_map(VoxelWorld::errors);
        let of_navmesh = self.navmesh.as_ref().and_then(|navmesh| navmesh.error.clone());
        errors.next().or(of_navmesh).map_or(Ok(()), |error| Err(error.into()))
    }

    /// A scene's first camera, or a view of everything.
    pub fn opening_camera(&self, [width, height]: [u32; 2]) -> Camera {
        let aspect = width as f32 / height as f32;
        let (min, max) = self.bounds();
        self.camera.unwrap_or_else(|| Camera::framing(min, max, aspect))
    }

    /// How far away the things of interest are, which sets the pace of the controls.
    pub fn viewing_distance(&self, camera: &Camera) -> f32 {
        let (min, max) = self.bounds();
        let inside = camera.position.cmpgt(min).all() && camera.position.cmplt(max).all();
        if inside {
            min.distance(max) / 8.0
        } else {
            camera.position.distance(min.midpoint(max)).max(1e-3)
        }
    }

    /// The point around which cells are loaded. An orthographic camera may stand anywhere on its axis,
    /// so for one that is where the axis comes to the subject.
    fn focus(&self, camera: &Camera) -> Vec3 {
        if camera.view_height.is_none() {
            return camera.position;
        }
        let (min, max) = self.bounds();
        let [a, b] = [min, max].map(|corner| (corner - camera.position) / camera.forward());
        let depth = a.min(b).max_element().max(0.0).min(camera.far);
        camera.position + camera.forward() * depth
    }

    pub fn bounds(&self) -> (Vec3, Vec3) {
        self.extent().unwrap_or((Vec3::NEG_ONE, Vec3::ONE))
    }

    /// The box around the world, the cells and the models, unless they show nothing.
    pub fn extent(&self) -> Option<(Vec3, Vec3)> {
        let world = self.world.as_ref().and_then(|world| world.handle().get());
        let world = world.map(|world| world.bounds());
        let world = world.filter(|(min, max)| min != max);
        let world = world.map(|(min, max)| Aabb::around([min.into(), max.into()]));
        let cells = self.cells.as_ref().and_then(StreamedScene::bounds);
        let whole =
            [self.models.bounds(), world, cells].into_iter().flatten().reduce(Aabb::union)?;
        Some((whole.min.into(), whole.max.into()))
    }

    /// The world, for a command that needs one.
    pub fn world_mut(&mut self) -> std::result::Result<&mut VoxelWorld, String> {
        let no_world = || format!("{} has no voxel world", self.root.name());
        self.world.as_mut().ok_or_else(no_world)
    }

    /// The baked light of the scene, or of those that it nests.
    fn baked_light(&self) -> impl Iterator<Item = &BakedLight> {
        let streamed = self.cells.as_ref().and_then(|cells| cells.world.baked_light());
        self.look.baked_light().iter().chain(streamed)
    }

    /// Each light that has a gain, with that gain. A world's gains go for the scene that was lit with it too.
    pub fn gains(&self) -> Vec<(&str, f32)> {
        let of_world =
            self.world.iter().filter_map(|streamed| Some((streamed.world()?, streamed.gains())));
        let of_world = of_world.flat_map(|(world, gains)| {
            world.light_groups().map(|(name, group)| (name, gains.get(group)))
        });
        let of_scenes = self.baked_light().flat_map(|scene| {
            scene.descriptor().light_groups().map(|(name, group)| (name, scene.gains().get(group)))
        });
        let mut seen = HashSet::new();
        of_world.chain(of_scenes).filter(|(name, _)| seen.insert(*name)).collect()
    }

    pub fn set_gain(&mut self, light: &str, gain: f32) -> std::result::Result<(), String> {
        let names: Vec<_> = self.gains().into_iter().map(|(name, _)| name).collect();
        if names.is_empty() {
            return Err(format!("{} has no voxel world and no `bake`", self.root.name()));
        }
        if !names.contains(&light) {
            return Err(format!("`{light}` gives no light; these do: {}", names.join(", ")));
        }
        if let Some(streamed) = &mut self.world
            && let Some(group) = streamed.world().and_then(|world| world.light_group(light))
        {
            streamed.set_gain(group, gain);
            return Ok(());
        }
        if let Some(StreamedScene { world, .. }) = &mut self.cells
            && let Some(group) = world.baked_light().and_then(|scene| scene.light_group(light))
        {
            world.set_gain(group, gain);
        }
        for scene in self.look.baked_light_mut() {
            scene.light_group(light).into_iter().for_each(|group| scene.set_gain(group, gain));
        }
        Ok(())
    }

    pub fn draw_list(&self, camera: Camera, lamp: bool) -> DrawList<'_> {
        let mut list = DrawList::new(camera);
        list.headlamp(lamp).time(self.models.clock());
        if let Some(handle) = &self.texture {
            let view =
                handle.get().map(|texture| self.texture_controls.resolved(texture.descriptor()));
            list.texture_view(handle, view.unwrap_or_default());
        }
        if let Some(world) = &self.world {
            list.world(world);
        }
        if self.is_lone_model() {
            list.studio();
        }
        list.look(&self.look);
        if self.is_dark_scene() && !lamp {
            // Only a lamp can add to light that is baked.
            if self.world.is_some() || self.baked_light().next().is_some() {
                list.headlamp(true);
            } else {
                list.studio_without_backdrop();
            }
        }
        for (light, transform) in &self.lights {
            list.placed_light(light, *transform);
        }
        if let Some(cells) = &self.cells {
            list.statics(cells.world.statics());
        }
        self.models.draw(&mut list);
        if let Some(navmesh) = &self.navmesh {
            navmesh.draw(&mut list);
        }
        list
    }
}

fn is_small(world: &World) -> bool {
    let chunks = world.descriptor().chunks.iter();
    let fine = chunks.filter(|chunk| chunk.key.level == 0);
    fine.map(|chunk| u64::from(chunk.gpu_bytes)).sum::<u64>() < SMALL_WORLD_BYTES
}

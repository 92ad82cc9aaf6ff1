//! Materials' own shaders: compiled when they change, and kept if the change is broken.
//!
//! The importer has checked a shader alone, and bound its inputs after the standard material's. It
//! can still fail here, as when it needs what this device lacks.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use lodestone_formats::{AssetId, material::CustomShader};
use wgpu::{
    BindingType, ShaderStages, TextureViewDimension,
    naga::{self, ImageDimension, TypeInner},
};

use super::{
    materials::STANDARD_BINDINGS,
    source::{self, Hooks},
    variant::{ModelShader, Variant},
};
use crate::{
    Handle, Shader,
    gpu::catching_refusal,
    render::{
        KEPT_FRAMES, ShaderError,
        bindings::{self, Layout},
        pipeline::Context,
    },
};

/// Errors that may wait to be collected.
const MAX_ERRORS: usize = 64;

/// A material's shader, compiled with one set of defines.
pub(super) struct OwnShader {
    pub shader: ModelShader,
    /// Of the material's bind group: the standard bindings, then `inputs`.
    pub layout: Layout,
    pub inputs: Vec<Input>,
    pub moves_vertices: bool,
    /// Whether it drops fragments, which a depth prepass must then not cover.
    pub discards: bool,
}

/// A binding that a shader declares. Each has the name of what the material file gives for it.
pub(super) enum Input {
    Parameters { size: u32, members: Vec<Member> },
    Texture(String, TextureViewDimension),
    Sampler(String),
}

pub(super) struct Member {
    pub name: String,
    pub offset: usize,
    pub size: usize,
}

struct Entry {
    tried: Weak<Shader>,
    last_good: Option<Arc<OwnShader>>,
    idle_frames: u32,
}

#[derive(Default)]
pub(super) struct OwnShaders {
    entries: HashMap<(AssetId, Vec<(String, String)>), Entry>,
    pub errors: Vec<ShaderError>,
}

impl OwnShaders {
    /// The newest version of the shader that works. The layouts are those of the instances and the
    /// morph deltas.
    pub fn get(
        &mut self,
        cx: &Context<'_>,
        (handle, custom): (&Handle<Shader>, &CustomShader),
        [instances, morphs]: [&Layout; 2],
    ) -> Option<Arc<OwnShader>> {
        let entry = self.entries.entry((custom.shader, custom.defines.clone()));
        let entry = entry.or_insert_with(|| Entry {
            tried: Weak::new(),
            last_good: None,
            idle_frames: 0,
        });
        entry.idle_frames = 0;
        let is_new = |shader: &Arc<Shader>| entry.tried.as_ptr() != Arc::as_ptr(shader);
        if let Some(shader) = handle.get().filter(is_new) {
            entry.tried = Arc::downgrade(&shader);
            let compiled = catch_errors(&cx.gpu.device, || {
                let own = OwnShader::new(cx, shader.source(), &custom.defines)?;
                (own.shader).pipeline(cx, Variant::trial(), [instances, morphs, &own.layout]);
                Ok(own)
            });
            match compiled {
                Ok(own) => entry.last_good = Some(own.into()),
                Err(message) if self.errors.len() < MAX_ERRORS => self.errors.push(ShaderError {
                    shader: handle.name().into(),
                    message,
                }),
                Err(_) => {}
            }
        }
        entry.last_good.clone()
    }

    /// Forgets shaders that are unloaded.
    pub fn end_frame(&mut self) {
        self.entries.retain(|_, entry| {
            entry.idle_frames = entry.idle_frames.saturating_add(1);
            entry.idle_frames <= KEPT_FRAMES || entry.tried.strong_count() > 0
        });
    }
}

impl OwnShader {
    fn new(cx: &Context<'_>, text: &str, defines: &[(String, String)]) -> Result<Self, String> {
        let module = naga::front::wgsl::parse_str(text).map_err(|it| it.emit_to_string(text))?;
        let functions = || module.functions.iter().map(|(_, function)| function);
        let has = |name| functions().any(|function| function.name.as_deref() == Some(name));
        let hooks = Hooks {
            vertex: has("vertex"),
            surface: has("surface"),
        };
        let globals = module.global_variables.iter().map(|(_, global)| global);
        let bound = globals.filter(|global| global.binding.is_some());
        let mut bound: Vec<_> = bound.collect();
        bound.sort_by_key(|global| global.binding);
        let inputs = bound.into_iter().map(|global| Input::of(&module, global));
        let inputs = inputs.collect::<Result<Vec<_>, _>>()?;

        let standard = STANDARD_BINDINGS.map(|ty| (ShaderStages::FRAGMENT, ty));
        let own = (inputs.iter()).map(|it| (ShaderStages::VERTEX_FRAGMENT, it.binding_type()));
        let bindings: Vec<_> = standard.into_iter().chain(own).collect();
        // After a failed reload, the material may define what this version does not declare.
        let declared = |name: &str| {
            let mut overrides = module.overrides.iter().map(|(_, it)| it);
            let found = overrides.find(|it| it.name.as_deref() == Some(name))?;
            Some(found.id.map_or(name.into(), |id| id.to_string()))
        };
        let constants = defines.iter().filter_map(|(name, literal)| {
            let value = literal.parse().unwrap_or(f64::from(literal == "true"));
            Some((declared(name)?, value))
        });
        let joined = (cx.gpu).shader("material", &source::joined(text, hooks));
        Ok(Self {
            shader: ModelShader::new(joined, source::PREFIX, constants.collect()),
            layout: Layout::new(cx.gpu, "material with a shader", &bindings),
            inputs,
            moves_vertices: hooks.vertex,
            discards: functions().any(|function| discards(&function.body)),
        })
    }
}

impl Input {
    fn of(module: &naga::Module, global: &naga::GlobalVariable) -> Result<Self, String> {
        let name = global.name.clone().unwrap_or_default();
        Ok(match &module.types[global.ty].inner {
            TypeInner::Struct { members, span } => {
                let member = |member: &naga::StructMember| Member {
                    name: member.name.clone().unwrap_or_default(),
                    offset: member.offset as usize,
                    size: module.types[member.ty].inner.size(module.to_ctx()) as usize,
                };
                Self::Parameters {
                    size: span.next_multiple_of(16),
                    members: members.iter().map(member).collect(),
                }
            }
            TypeInner::Image { dim, arrayed, .. } => match (dim, arrayed) {
                (ImageDimension::Cube, _) => Self::Texture(name, TextureViewDimension::Cube),
                (_, true) => Self::Texture(name, TextureViewDimension::D2Array),
                (_, false) => Self::Texture(name, TextureViewDimension::D2),
            },
            TypeInner::Sampler { .. } => {
                Self::Sampler(name.strip_suffix("_sampler").unwrap_or(&name).into())
            }
            _ => return Err(format!("a material cannot give a value for `{name}`")),
        })
    }

    fn binding_type(&self) -> BindingType {
        match self {
            Self::Parameters { .. } => bindings::UNIFORM,
            Self::Texture(_, dimension) => bindings::texture(*dimension),
            Self::Sampler(_) => bindings::SAMPLER,
        }
    }
}

fn discards(block: &naga::Block) -> bool {
    use naga::Statement::{Block, If, Kill, Loop, Switch};
    block.iter().any(|statement| match statement {
        Kill => true,
        Block(body) | Loop { body, .. } => discards(body),
        If { accept, reject, .. } => discards(accept) || discards(reject),
        Switch { cases, .. } => cases.iter().any(|case| discards(&case.body)),
        _ => false,
    })
}

fn catch_errors<T>(
    device: &wgpu::Device,
    work: impl FnOnce() -> Result<T, String>,
) -> Result<T, String> {
    let (result, refusal) = catching_refusal(device, work);
    match refusal {
        Some(error) => result.and(Err(error.to_string())),
        None => result,
    }
}

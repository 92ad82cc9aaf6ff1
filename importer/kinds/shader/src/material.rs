//! Shaders for materials, which have `#include <material>`.
//!
//! Such a shader declares its inputs without bindings. The cooked text has them, so it is plain WGSL.

use lodestone_engine::{Error, Result};
use naga::{
    AddressSpace, GlobalVariable, ImageClass, ImageDimension, Module, ResourceBinding, Scalar,
    ScalarKind, Type, TypeInner,
};

use super::Joined;

pub(super) const INTERFACE: &str = include_str!("material.wgsl");

/// The renderer's bind group for materials, and its first binding that the standard one leaves free.
const GROUP: u32 = 3;
const FIRST_BINDING: u32 = 11;
/// What is left of wgpu's default limit of sixteen.
const MAX_TEXTURES: usize = 8;

pub(super) const VERTEX_ENTRY_POINT: &str = "lodestone_vertex";

/// Each function that the renderer calls, with the types that it takes and gives, and an entry point
/// that calls it from the stage that the renderer does.
const HOOKS: [(&str, &[&str], &str); 2] = [
    (
        "vertex",
        &["Vertex", "Vertex"],
        "@vertex fn lodestone_vertex() -> @builtin(position) vec4f { return vertex(Vertex()).color; }",
    ),
    (
        "surface",
        &["Fragment", "Surface", "Surface"],
        "@fragment fn lodestone_surface() { _ = surface(Fragment(), Surface()); }",
    ),
];

/// What a shader wants from its material.
#[derive(Default)]
pub struct Inputs {
    /// Its `override`s.
    pub defines: Vec<Define>,
    /// Names, and how many numbers each takes.
    pub parameters: Vec<(String, usize)>,
    /// The names of its textures.
    pub textures: Vec<String>,
}

/// An `override`.
pub struct Define {
    /// Its name.
    pub name: String,
    /// Its type.
    pub kind: ScalarKind,
    /// Whether a material may leave it out.
    pub has_default: bool,
}

/// Checks the functions that the renderer calls, and returns entry points that call them.
pub(super) fn entry_points(joined: &Joined, module: &Module) -> Result<String> {
    let mut text = String::new();
    for (name, types, entry_point) in HOOKS {
        let mut functions = module.functions.iter();
        let Some((handle, function)) = functions.find(|(_, it)| it.name.as_deref() == Some(name))
        else {
            continue;
        };
        let taken = function.arguments.iter().map(|argument| argument.ty);
        let found = taken.chain(function.result.as_ref().map(|result| result.ty));
        let found = found.map(|ty| module.types[ty].name.as_deref().unwrap_or_default());
        if function.result.is_none() || !found.eq(types.iter().copied()) {
            let error = invalid(format!("the renderer cannot call this `{name}`")).help(
                "write `fn vertex(in: Vertex) -> Vertex` or \
                 `fn surface(at: Fragment, standard: Surface) -> Surface`",
            );
            return Err(joined.locate_span(module.functions.get_span(handle), error));
        }
        text.push_str(entry_point);
    }
    Ok(text)
}

/// The globals that need a binding, in the order of the text.
fn resources(module: &Module) -> Vec<(naga::Span, naga::Handle<GlobalVariable>)> {
    let globals = &module.global_variables;
    let bound = globals
        .iter()
        .filter(|(_, it)| it.space != AddressSpace::Private);
    let mut resources: Vec<_> = bound.map(|(it, _)| (globals.get_span(it), it)).collect();
    resources.sort_by_key(|(span, _)| span.to_range().map(|range| range.start));
    resources
}

/// Gives each input a binding, and returns the text with those written in.
pub(super) fn bind(joined: &Joined, module: &mut Module) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    for (binding, (span, handle)) in (FIRST_BINDING..).zip(resources(module)) {
        let start = span.to_range().map_or(copied, |range| range.start);
        text += &joined.text[copied..start];
        text += &format!("@group({GROUP}) @binding({binding}) ");
        copied = start;
        module.global_variables[handle].binding = Some(ResourceBinding {
            group: GROUP,
            binding,
        });
    }
    text + &joined.text[copied..]
}

impl Inputs {
    pub(super) fn of(joined: &Joined, module: &Module) -> Result<Self> {
        let mut inputs = Self::default();
        for (_, define) in module.overrides.iter() {
            let named = define
                .name
                .clone()
                .zip(module.types[define.ty].inner.scalar_kind());
            inputs.defines.extend(named.map(|(name, kind)| Define {
                name,
                kind,
                has_default: define.init.is_some(),
            }));
        }
        // Textures first, since samplers and mappings are named after them.
        let mut resources = resources(module);
        let type_of = |handle: naga::Handle<GlobalVariable>| {
            &module.types[module.global_variables[handle].ty].inner
        };
        resources.sort_by_key(|&(_, it)| !matches!(type_of(it), TypeInner::Image { .. }));
        for (span, handle) in resources {
            let added = inputs.add(module, &module.global_variables[handle]);
            added.map_err(|error| joined.locate_span(span, error))?;
        }
        Ok(inputs)
    }

    fn add(&mut self, module: &Module, global: &GlobalVariable) -> Result<()> {
        let name = global.name.clone().unwrap_or_default();
        if global.binding.is_some() {
            return Err(invalid(format!("`{name}` has a binding of its own"))
                .help("leave out `@group` and `@binding`; a material's inputs are bound by name"));
        }
        match &module.types[global.ty].inner {
            TypeInner::Struct { members, .. } if global.space == AddressSpace::Uniform => {
                for member in members {
                    let name = member.name.clone().unwrap_or_default();
                    self.add_parameter(name, &module.types[member.ty])?;
                }
            }
            image if is_plain_texture(image) && self.textures.len() == MAX_TEXTURES => {
                let message = format!("a material's shader may have {MAX_TEXTURES} textures");
                return Err(invalid(message).help("put some into one texture's channels or layers"));
            }
            image if is_plain_texture(image) => self.textures.push(name),
            TypeInner::Sampler { comparison: false } => {
                if !self
                    .textures
                    .iter()
                    .any(|it| name == format!("{it}_sampler"))
                {
                    return Err(
                        invalid(format!("the sampler `{name}` belongs to no texture"))
                            .help("name it after its texture: `foam_sampler` for `foam`"),
                    );
                }
            }
            _ => {
                return Err(invalid(format!("a material cannot give a value for `{name}`")).help(
                    "use a `var<uniform>` struct, a `texture_2d<f32>`, `texture_2d_array<f32>` or \
                     `texture_cube<f32>`, or a `sampler`",
                ));
            }
        }
        Ok(())
    }

    fn add_parameter(&mut self, name: String, ty: &Type) -> Result<()> {
        match ty.inner {
            TypeInner::Scalar(Scalar::F32) => self.parameters.push((name, 1)),
            TypeInner::Vector {
                size,
                scalar: Scalar::F32,
            } => self.parameters.push((name, size as usize)),
            _ if ty.name.as_deref() == Some("Mapping") && self.textures.contains(&name) => {}
            _ => {
                let message = format!("a material cannot give the parameter `{name}` a value");
                return Err(invalid(message).help(
                    "make it an `f32`, a vector of them, or a `Mapping` with the name of a texture",
                ));
            }
        }
        Ok(())
    }
}

fn is_plain_texture(ty: &TypeInner) -> bool {
    let TypeInner::Image {
        dim,
        arrayed,
        class: ImageClass::Sampled { kind, multi },
    } = *ty
    else {
        return false;
    };
    let has_shape = dim == ImageDimension::D2 || (dim == ImageDimension::Cube && !arrayed);
    has_shape && kind == ScalarKind::Float && !multi
}

fn invalid(message: String) -> Error {
    Error::new("shader-invalid", message)
}

//! Shaders for materials, which use the module `lodestone::material`.
//!
//! Such a shader declares its inputs without bindings, and is cooked so. The renderer numbers them.

use lodestone_engine::{Error, Result};
use lodestone_linker::{ModulePath, PathOrigin, with_declared_names};
use naga::{
    AddressSpace, GlobalVariable, ImageClass, ImageDimension, Module, ResourceBinding, Scalar,
    ScalarKind, Type, TypeInner,
};

use super::modules::Program;

/// The text of the [`interface`].
pub(super) const INTERFACE: &str = include_str!("interface.wgsl");
/// `#include <material>` is short for an import of all of it.
pub(super) const INCLUDE: &str = "<material>";
pub(super) const IMPORT: &str =
    "import lodestone::material::{Vertex, Fragment, Surface, Mapping, mapped_uv, mapped_normal};";

/// What the renderer's own textures leave of wgpu's default limit of sixteen.
const MAX_TEXTURES: usize = 8;

/// The entry point that checks `vertex`.
pub(super) const VERTEX_CHECK: &str = "check_vertex";

/// A function that the renderer calls.
struct Hook {
    name: &'static str,
    /// The types of its arguments, and then of its result.
    types: &'static [&'static str],
    /// Calls it from the same stage as the renderer does, so that naga checks it for that stage.
    entry_point: &'static str,
}

const HOOKS: [Hook; 2] = [
    Hook {
        name: "vertex",
        types: &["Vertex", "Vertex"],
        entry_point: "@vertex fn check_vertex() -> @builtin(position) vec4f { return vertex(Vertex()).color; }",
    },
    Hook {
        name: "surface",
        types: &["Fragment", "Surface", "Surface"],
        entry_point: "@fragment fn check_surface() { _ = surface(Fragment(), Surface()); }",
    },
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

/// The module that holds the types which a material's shader works with.
pub(super) fn interface() -> ModulePath {
    ModulePath::new(PathOrigin::Package("lodestone".into()), vec!["material".into()])
}

pub(super) fn is_hook(name: &str) -> bool {
    HOOKS.iter().any(|hook| hook.name == name)
}

/// Checks the functions that the renderer calls, and returns entry points that call them.
pub(super) fn entry_points(program: &Program, module: &Module) -> Result<String> {
    let mut text = String::new();
    for Hook { name, types, entry_point } in HOOKS {
        let mut functions = module.functions.iter();
        let Some((handle, function)) =
            functions.find(|(_, found)| found.name.as_deref() == Some(name))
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
            return Err(program.locate_span(module.functions.get_span(handle), error));
        }
        text.push_str(entry_point);
    }
    Ok(text)
}

/// The globals that need a binding, in the order of the text.
fn resources(module: &Module) -> Vec<(naga::Span, &GlobalVariable)> {
    let globals = &module.global_variables;
    let bound = globals.iter().filter(|(_, global)| global.space != AddressSpace::Private);
    let mut resources: Vec<_> =
        bound.map(|(handle, global)| (globals.get_span(handle), global)).collect();
    resources.sort_by_key(|(span, _)| span.to_range().map(|range| range.start));
    resources
}

/// Gives each input some binding, without which naga would refuse the module.
pub(super) fn bind_for_validation(module: &mut Module) {
    for (binding, (_, global)) in (0..).zip(module.global_variables.iter_mut()) {
        if global.space != AddressSpace::Private {
            global.binding = Some(ResourceBinding { group: 0, binding });
        }
    }
}

impl Inputs {
    pub(super) fn of(program: &Program, module: &Module) -> Result<Self> {
        let mut inputs = Self::default();
        for (_, define) in module.overrides.iter() {
            let named = define
                .name
                .as_deref()
                .map(with_declared_names)
                .zip(module.types[define.ty].inner.scalar_kind());
            inputs.defines.extend(named.map(|(name, kind)| Define {
                name,
                kind,
                has_default: define.init.is_some(),
            }));
        }
        // Textures first, since samplers and mappings are named after them.
        let mut resources = resources(module);
        let is_texture = |global: &GlobalVariable| {
            matches!(module.types[global.ty].inner, TypeInner::Image { .. })
        };
        resources.sort_by_key(|(_, global)| !is_texture(global));
        for (span, global) in resources {
            let added = inputs.add(module, global);
            added.map_err(|error| program.locate_span(span, error))?;
        }
        Ok(inputs)
    }

    fn add(&mut self, module: &Module, global: &GlobalVariable) -> Result<()> {
        let name = with_declared_names(global.name.as_deref().unwrap_or_default());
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
                let texture = name.strip_suffix("_sampler");
                if !self.textures.iter().any(|known| texture == Some(known)) {
                    return Err(invalid(format!("the sampler `{name}` belongs to no texture"))
                        .help("name it after its texture: `foam_sampler` for `foam`"));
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
            TypeInner::Vector { size, scalar: Scalar::F32 } => {
                self.parameters.push((name, size as usize))
            }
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
    let TypeInner::Image { dim, arrayed, class: ImageClass::Sampled { kind, multi } } = *ty else {
        return false;
    };
    let has_shape = dim == ImageDimension::D2 || (dim == ImageDimension::Cube && !arrayed);
    has_shape && kind == ScalarKind::Float && !multi
}

fn invalid(message: String) -> Error {
    Error::new("shader-invalid", message)
}

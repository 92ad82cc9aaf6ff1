//! Arm's astcenc behind slices, with its contexts kept for reuse.

use bytemuck::Pod;
use ctt_astcenc::{
    Context, Flags, Preset, Profile, Swizzle,
    bindings::{self, astcenc_config, astcenc_image},
};
use lodestone_engine::{Error, Result};
use parking_lot::Mutex;

use crate::picture::{Bytes4, Picture};

/// All that a context is made from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct AstcSetup {
    pub block: [u32; 2],
    pub profile: Profile,
    pub flags: Flags,
    /// From 0, the fastest, to 100.
    pub effort: f32,
}

/// Idle contexts, the latest last. Making one takes longer than encoding a small texture.
static IDLE: Mutex<Vec<(AstcSetup, Context)>> = Mutex::new(Vec::new());

fn failed(error: ctt_astcenc::Error) -> Error {
    Error::new("texture-encoder", error.to_string())
}

impl AstcSetup {
    fn config(self) -> Result<astcenc_config> {
        let ([x, y], preset) = (self.block, Preset::Custom(self.effort));
        ctt_astcenc::config_init(self.profile, x, y, 1, preset, self.flags).map_err(failed)
    }

    fn with_context<T>(
        self,
        work: impl FnOnce(&mut Context) -> std::result::Result<T, ctt_astcenc::Error>,
    ) -> Result<T> {
        let found = {
            let mut idle = IDLE.lock();
            let index = idle.iter().rposition(|(setup, _)| *setup == self);
            index.map(|index| idle.remove(index).1)
        };
        let mut context = match found {
            Some(context) => context,
            None => Context::new(&self.config()?).map_err(failed)?,
        };
        let result = work(&mut context).map_err(failed)?;
        let mut idle = IDLE.lock();
        // Each holds a few megabytes of tables.
        if idle.len() >= 8 + 4 * rayon::current_num_threads() {
            idle.remove(0);
        }
        idle.push((self, context));
        Ok(result)
    }

    /// The size of a picture that is one block wide and holds `texels`, block after block.
    fn strip(self, texels: usize) -> [u32; 2] {
        [self.block[0], texels as u32 / self.block[0]]
    }

    /// Encodes texels that are given block after block.
    pub fn compress<T: Pod>(self, texels: &[T], blocks: &mut [u8]) -> Result<()> {
        // astcenc only reads through this pointer.
        let mut slice = texels.as_ptr().cast_mut().cast();
        let mut image = image::<T>(self.strip(texels.len()), &mut slice);
        self.with_context(|context| context.compress(&mut image, Swizzle::IDENTITY, blocks))
    }

    /// Decodes blocks into their texels, block after block.
    pub fn decompress(self, blocks: &[u8]) -> Result<Vec<Bytes4>> {
        let texels = blocks.len() / 16 * (self.block[0] * self.block[1]) as usize;
        Ok(self.decode(self.strip(texels), blocks)?.texels)
    }

    pub fn decode<T: Pod + Send + Sync>(self, size: [u32; 2], blocks: &[u8]) -> Result<Picture<T>> {
        let mut picture = Picture::<T>::zeroed(size);
        let mut slice = picture.texels.as_mut_ptr().cast();
        let mut image = image::<T>(size, &mut slice);
        self.with_context(|context| context.decompress(blocks, &mut image, Swizzle::IDENTITY))?;
        Ok(picture)
    }

    pub fn decoder(block: [u32; 2], profile: Profile) -> Self {
        Self { block, profile, flags: Flags::DECOMPRESS_ONLY, effort: 0.0 }
    }
}

/// Describes `size` texels of four bytes, half floats or floats, to which `slice` points.
fn image<T>(size: [u32; 2], slice: &mut *mut std::ffi::c_void) -> astcenc_image {
    astcenc_image {
        dim_x: size[0],
        dim_y: size[1],
        dim_z: 1,
        data_type: match size_of::<T>() {
            4 => bindings::astcenc_type_ASTCENC_TYPE_U8,
            8 => bindings::astcenc_type_ASTCENC_TYPE_F16,
            _ => bindings::astcenc_type_ASTCENC_TYPE_F32,
        },
        data: slice,
    }
}

pub(crate) fn ldr_profile(srgb: bool) -> Profile {
    if srgb { Profile::LdrSrgb } else { Profile::Ldr }
}

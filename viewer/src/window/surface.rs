//! The window's surface.

use std::sync::Arc;

use lodestone_runtime::wgpu::{self, CurrentSurfaceTexture};
use winit::window::Window;

use crate::{
    error::{Error, Result},
    graphics::{self, Graphics},
};

pub struct WindowSurface {
    instance: wgpu::Instance,
    window: Arc<Window>,
    /// `None` after it was lost.
    surface: Option<wgpu::Surface<'static>>,
    /// The size that the surface is configured for.
    size: Option<[u32; 2]>,
}

impl WindowSurface {
    pub fn new(window: Arc<Window>) -> Self {
        Self { instance: graphics::instance(), window, surface: None, size: None }
    }

    /// A new device that can draw here. The surface is made anew, since its images were the old
    /// device's.
    pub fn open_graphics(&mut self) -> Result<Graphics> {
        self.forget_surface();
        // With no driver at all it is the surface that fails first, with an obscure message.
        let adapters = self.instance.enumerate_adapters(wgpu::Backends::all());
        if pollster::block_on(adapters).is_empty() {
            return Err(Error::NoAdapter);
        }
        self.surface = Some(self.new_surface()?);
        Graphics::new(&self.instance, self.surface.as_ref())
    }

    /// The format of the images. Call it after [`WindowSurface::open_graphics`].
    pub fn format(&self, graphics: &Graphics) -> Result<wgpu::TextureFormat> {
        let surface = self.surface.as_ref();
        let surface = surface.ok_or_else(|| Error::window("it has no surface"))?;
        Ok(configuration(surface, graphics, [1, 1])?.format)
    }

    /// The image to draw next, or `None` if there is none for now.
    pub fn acquire(&mut self, graphics: &Graphics) -> Result<Option<wgpu::SurfaceTexture>> {
        let limit = graphics.device.limits().max_texture_dimension_2d;
        let size = <[u32; 2]>::from(self.window.inner_size()).map(|side| side.min(limit));
        if size.contains(&0) {
            return Ok(None);
        }
        let surface = match self.surface.take() {
            Some(surface) => surface,
            None => self.new_surface()?,
        };
        let surface = self.surface.insert(surface);
        if self.size != Some(size) {
            // A resize between reading the size and this call is refused. The next frame retries.
            let scope = graphics.device.push_error_scope(wgpu::ErrorFilter::Validation);
            surface.configure(&graphics.device, &configuration(surface, graphics, size)?);
            if pollster::block_on(scope.pop()).is_some() {
                self.forget_surface();
                return Ok(None);
            }
            self.size = Some(size);
        }
        match surface.get_current_texture() {
            CurrentSurfaceTexture::Success(image) => return Ok(Some(image)),
            CurrentSurfaceTexture::Suboptimal(image) => {
                self.size = None;
                return Ok(Some(image));
            }
            CurrentSurfaceTexture::Timeout | CurrentSurfaceTexture::Occluded => {}
            CurrentSurfaceTexture::Outdated => self.size = None,
            CurrentSurfaceTexture::Lost | CurrentSurfaceTexture::Validation => {
                self.forget_surface();
            }
        }
        Ok(None)
    }

    fn new_surface(&self) -> Result<wgpu::Surface<'static>> {
        let surface = self.instance.create_surface(self.window.clone());
        surface.map_err(Error::window)
    }

    fn forget_surface(&mut self) {
        (self.surface, self.size) = (None, None);
    }
}

fn configuration(
    surface: &wgpu::Surface<'_>,
    graphics: &Graphics,
    [width, height]: [u32; 2],
) -> Result<wgpu::SurfaceConfiguration> {
    use wgpu::TextureFormat::{Bgra8Unorm, Rgba8Unorm};

    let default = surface.get_default_config(&graphics.adapter, width, height);
    let mut config = default.ok_or_else(|| Error::window("the adapter cannot present to it"))?;
    // These take the picture's bytes as they are, so the window shows what a screenshot holds.
    let mut formats = surface.get_capabilities(&graphics.adapter).formats.into_iter();
    let plain = formats.find(|format| matches!(format, Bgra8Unorm | Rgba8Unorm));
    config.format = plain.unwrap_or(config.format);
    config.present_mode = wgpu::PresentMode::AutoVsync;
    Ok(config)
}

//! Frames that have an overlay.

use super::Renderer;
use crate::{
    Assets,
    overlay::Overlay,
    render::{
        device::{GameTarget, RenderError, SceneTargets},
        frame::Viewport,
        inputs::DrawList,
        overlay::{LineScene, OverlayStats},
    },
};

impl Renderer {
    /// Records an overlay with no scene, for a loading screen or a 2D game. One that has no
    /// [background](Overlay::background) goes over what `target` holds, which then has to be of an sRGB
    /// format, of `Rgba16Float`, or have `TEXTURE_BINDING` usage.
    ///
    /// For an overlay over a scene, [`DrawList::overlay`] works with any target.
    pub fn render_overlay(
        &mut self,
        assets: &Assets,
        overlay: &Overlay<'_>,
        encoder: &mut wgpu::CommandEncoder,
        target: &wgpu::TextureView,
    ) -> Result<(), RenderError> {
        let target = GameTarget::new(target)?;
        self.check_attached(assets)?;
        let (gpu, pass) = (&self.gpu, &mut self.overlay);
        let Some(image) = pass.canvas.image_for(gpu, target) else {
            pass.record(gpu, encoder, overlay, None, target);
            return Ok(());
        };
        let canvas = GameTarget::new(&image)?;
        if overlay.background.is_none() {
            if !target.view.texture().usage().contains(wgpu::TextureUsages::TEXTURE_BINDING) {
                return Err(RenderError::Target(
                    "an overlay cannot blend with what it holds; pass the overlay to \
                     `DrawList::overlay`, give it a `background`, or give the target an sRGB format or \
                     `TEXTURE_BINDING` usage",
                ));
            }
            pass.canvas.copy(gpu, encoder, target, canvas);
        }
        pass.record(gpu, encoder, overlay, None, canvas);
        pass.canvas.copy(gpu, encoder, canvas, target);
        Ok(())
    }

    /// What the last overlay took.
    pub fn overlay_stats(&self) -> OverlayStats {
        self.overlay.stats
    }

    pub(super) fn record_with_overlay(
        &mut self,
        assets: &Assets,
        list: &DrawList<'_>,
        overlay: &Overlay<'_>,
        encoder: &mut wgpu::CommandEncoder,
        target: GameTarget<'_>,
        own_passes: impl FnOnce(&mut wgpu::CommandEncoder, &SceneTargets),
    ) -> Result<(), RenderError> {
        self.has_own_passes |= overlay.reads_depth();
        let image = self.overlay.canvas.image_for(&self.gpu, target);
        let canvas = image.as_ref().map_or(Ok(target), GameTarget::new)?;
        self.record_scene(assets, list, encoder, canvas, own_passes)?;

        let targets = self.targets.as_ref().filter(|_| list.texture.is_none());
        let scene = targets.map(|targets| LineScene {
            viewport: Viewport::new(list.camera, targets.size),
            targets,
        });
        self.overlay.record(&self.gpu, encoder, overlay, scene, canvas);
        if image.is_some() {
            self.overlay.canvas.copy(&self.gpu, encoder, canvas, target);
        }
        Ok(())
    }
}

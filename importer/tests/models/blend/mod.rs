//! `.blend` sources.

#[cfg(unix)]
mod made_up;
#[cfg(unix)]
mod stand_in;
mod with_blender;

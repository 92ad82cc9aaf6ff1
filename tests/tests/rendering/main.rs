//! The renderer, through its public API, checked on the pixels of small frames.

mod altered;
mod astc;
mod baked;
mod baked_scenes;
mod blender;
mod corpus;
mod debug_views;
mod edits;
mod environment;
mod frames;
mod geometry;
mod hidden;
mod levels;
mod lights;
mod look;
mod materials;
mod objects;
mod orthographic;
mod overlay;
mod placed;
mod rig;
mod seams;
mod shaders;
mod sheets;
mod statics;
mod worlds;

//! Each format that is read, from sound, odd and broken files.

mod corpus;
mod custom_format;
mod fbx;
mod fbx_materials;
mod invalid;
mod irregular;
mod mtl;
mod obj;

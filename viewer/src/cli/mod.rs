//! What a user types: the arguments, the values in them, and the files that they name.

pub mod args;
pub mod key_help;
pub mod outputs;
pub mod render_options;
pub mod texture_options;
pub mod values;

//! Shows Lodestone's cooked scenes, worlds, models and textures.

//! Lodestone's offline asset pipeline.

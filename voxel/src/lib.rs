//! Voxel grids, meshing and light baking for Lodestone.

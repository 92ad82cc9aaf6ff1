//! Solves a level on the GPU, for `cook --gpu`.
//!
//! No ray is cached, because reading one back would take longer than tracing it again.

use lodestone_engine::{Error, Result};
use lodestone_light::mesh::{Block, Effort, ForEach, Given, Level, Solution};

#[cfg(feature = "gpu")]
pub(crate) fn solve(
    level: &Level,
    blocks: &[Block],
    given: &Given<'_>,
    effort: &Effort,
    for_each: &ForEach<'_>,
) -> Result<Solution> {
    use lodestone_light::gpu::{GpuError, GpuTurn, solve_level};

    let failed = |error: GpuError| {
        Error::new("lightmap-bake", error.to_string()).help("cook without `--gpu`")
    };
    let turn = GpuTurn::take().map_err(failed)?;
    let solution = solve_level(turn.gpu(), level, blocks, given, effort, for_each);
    solution.map_err(failed).inspect_err(|_| turn.give_up())
}

#[cfg(not(feature = "gpu"))]
pub(crate) fn solve(
    _: &Level,
    _: &[Block],
    _: &Given<'_>,
    _: &Effort,
    _: &ForEach<'_>,
) -> Result<Solution> {
    let error = Error::new("gpu-unavailable", "this importer cannot use a GPU");
    Err(error.help("build it with the feature `gpu`, or cook without `--gpu`"))
}

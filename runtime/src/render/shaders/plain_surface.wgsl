// Stands in for own_surface.wgsl.

fn own_look(look: Look, in: Varyings, side: f32) -> Look {
    return look;
}

//! The list of the window's keys, for `--help` and for F1.

pub const KEYS: &[(&str, &str)] = &[
    ("Drag", "look around, orbit, or slide a texture"),
    ("Middle drag", "slide the view"),
    ("Wheel", "change the speed, or zoom an orbit or a texture"),
    ("W A S D, Q E", "move; down and up; faster with Shift"),
    ("O", "fly or orbit"),
    ("F", "back to the first view"),
    ("1 2 3", "a click does nothing, digs or places"),
    ("Right click", "the opposite of a click"),
    ("Middle click", "pick up a material"),
    ("[ ]", "size of the brush"),
    ("Ctrl+Z, Ctrl+S", "undo an edit; save the edits"),
    ("L", "headlamp"),
    ("- =", "exposure, by half a stop"),
    ("V", "next debug view; with Shift, the one before"),
    ("Space, N", "play or pause; next clip"),
    ("C", "print the camera"),
    ("Ctrl+F", "search the assets"),
    ("`", "console"),
    ("H", "hide or show the panels"),
    ("F1", "this list"),
    ("Esc", "quit"),
];

/// For `--help`.
pub fn table() -> String {
    let rows = KEYS.iter().map(|(key, does)| format!("\n  {key:16}{does}"));
    format!("In the window:{}", String::from_iter(rows))
}

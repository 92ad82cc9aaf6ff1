//! Commands, from a path file, from the terminal or from a key.

use lodestone_runtime::render::DebugView;

use crate::{
    args::{format_camera, parse_factor},
    stage::Stage,
};

/// How each command is written, and what it does.
const COMMANDS: &[(&str, &str)] = &[
    (
        "gain MATERIAL|sky|sun FACTOR",
        "scales a light of the world",
    ),
    ("settle", "waits until nothing is loading"),
    ("lamp on|off", "switches the headlamp"),
    ("exposure FACTOR", "multiplies all light"),
    ("view off|light|normals|lod", "picks a debug view"),
    (
        "play [CLIP]",
        "plays each model's first clip, or the named one",
    ),
    ("pause", "holds the animation"),
    ("camera", "prints the camera, as --camera takes it"),
    ("dump resources", "lists what is loaded"),
    ("reload NAME", "loads an asset again"),
    (
        "lose device",
        "destroys the GPU device, to try the recovery",
    ),
    ("help", "prints this list"),
];

/// The debug views by name.
pub const VIEWS: [(&str, DebugView); 4] = [
    ("off", DebugView::Off),
    ("light", DebugView::Light),
    ("normals", DebugView::Normals),
    ("lod", DebugView::Lod),
];

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Gain(String, f32),
    Settle,
    Lamp(bool),
    Exposure(f32),
    View(DebugView),
    Play(Option<String>),
    Pause,
    Camera,
    DumpResources,
    Reload(String),
    LoseDevice,
    Help,
}

impl Command {
    /// Commands with `;` between them.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, String> {
        let commands = text.split(';').map(str::trim);
        commands
            .filter(|c| !c.is_empty())
            .map(Self::parse)
            .collect()
    }

    fn parse(text: &str) -> Result<Self, String> {
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let misused = || usage(word);
        Ok(match (word, rest.trim()) {
            ("gain", rest) => {
                // A name may hold spaces.
                let (name, factor) = rest.rsplit_once(char::is_whitespace).ok_or_else(misused)?;
                Self::Gain(name.trim().into(), parse_factor(factor)?)
            }
            ("settle", "") => Self::Settle,
            ("lamp", state @ ("on" | "off")) => Self::Lamp(state == "on"),
            ("exposure", factor) if !factor.is_empty() => Self::Exposure(parse_factor(factor)?),
            ("view", name) => {
                let view = VIEWS.iter().find(|(known, _)| *known == name);
                Self::View(view.ok_or_else(misused)?.1)
            }
            ("play", "") => Self::Play(None),
            ("play", clip) => Self::Play(Some(clip.into())),
            ("pause", "") => Self::Pause,
            ("camera", "") => Self::Camera,
            ("dump", "resources") => Self::DumpResources,
            ("reload", name) if !name.is_empty() => Self::Reload(name.into()),
            ("lose", "device") => Self::LoseDevice,
            ("help", "") => Self::Help,
            _ => return Err(misused()),
        })
    }

    /// Carries the command out. What it has to say goes to standard output.
    pub fn run(&self, stage: &mut Stage) -> Result<(), String> {
        match self {
            Self::Gain(name, factor) => stage.subject.set_gain(name, *factor)?,
            Self::Settle => stage.settle(),
            Self::Lamp(on) => stage.lamp = *on,
            Self::Exposure(factor) => stage.renderer.settings_mut().exposure = *factor,
            Self::View(view) => stage.renderer.settings_mut().debug_view = *view,
            Self::Play(clip) => stage.subject.play(clip.as_deref())?,
            Self::Pause => stage.subject.playing = false,
            Self::Camera => println!("{}", format_camera(&stage.camera)),
            Self::DumpResources => println!("{}", stage.assets.snapshot()),
            Self::Reload(name) => {
                stage.assets.info(name).map_err(|error| error.to_string())?;
                stage.assets.reload(name);
            }
            Self::LoseDevice => {
                stage.wait_for_gpu();
                stage.graphics.device.destroy();
            }
            Self::Help => {
                for (form, effect) in COMMANDS {
                    println!("{form:30}{effect}");
                }
            }
        }
        Ok(())
    }
}

fn usage(word: &str) -> String {
    let name = |form: &'static str| form.split(' ').next().unwrap_or(form);
    if let Some((form, _)) = COMMANDS.iter().find(|(form, _)| name(form) == word) {
        return format!("write it as `{form}`");
    }
    let names: Vec<_> = COMMANDS.iter().map(|(form, _)| name(form)).collect();
    format!("`{word}` is not a command; there are {}", names.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_may_hold_spaces() {
        assert_eq!(
            Command::parse_all("gain  blue ore\t0.5;reload Box With Spaces.gltf").unwrap(),
            [
                Command::Gain("blue ore".into(), 0.5),
                Command::Reload("Box With Spaces.gltf".into())
            ]
        );
    }

    #[test]
    fn a_misused_command_shows_its_form() {
        for (text, form) in [
            ("gain sky", "gain MATERIAL|sky|sun FACTOR"),
            ("lamp maybe", "lamp on|off"),
            ("dump", "dump resources"),
            ("reload", "reload NAME"),
        ] {
            assert_eq!(Command::parse(text), Err(format!("write it as `{form}`")));
        }
    }
}

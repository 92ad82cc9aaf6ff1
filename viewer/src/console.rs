//! Commands, from a path file, from the terminal or from a key.

use lodestone_runtime::{glam::Vec3, render::DebugView};

use crate::{
    cli::{
        render_options::{Assignment, view_named, view_names},
        texture_options::TextureChange,
        values::{format_camera, parse_factor, parse_number},
    },
    log::Level,
    stage::{
        Stage,
        edit::{AIR, Edit},
    },
};

/// How each command is written, and what it does.
const COMMANDS: &[(&str, &str)] = &[
    ("open NAME", "shows another asset"),
    ("gain MATERIAL|sky|sun FACTOR", "scales a baked light"),
    ("dig X Y Z RADIUS", "removes the voxels in a ball, in metres"),
    ("place X Y Z RADIUS MATERIAL", "fills a ball with voxels"),
    ("undo", "takes back the last edit"),
    ("clear edits", "takes back all edits"),
    ("save edits [FILE]", "writes the world's edits to a file"),
    ("load edits FILE", "replaces them with those of a file"),
    ("settle", "waits until all is loaded and lit"),
    ("lamp on|off", "switches the headlamp"),
    ("exposure FACTOR", "multiplies all light"),
    ("view NAME", "picks a debug view, or `off`"),
    ("set OPTION VALUE", "changes an option of the renderer"),
    ("play [CLIP]", "plays each model's first clip, any clip of the build, or a sprite's tag"),
    ("pause", "holds the animation"),
    ("seek SECONDS", "holds the animation at that time"),
    ("speed FACTOR", "sets the pace of the animation"),
    ("rest", "puts the models in their rest pose"),
    ("zoom FACTOR|fit", "sets the pixels for a texel of a texture"),
    ("center X,Y|fit", "puts that texel in the middle"),
    ("mip N|auto", "shows one mip"),
    ("channel r|g|b|a|all", "shows one stored channel"),
    ("sprite [NAME]", "shows one sprite of an atlas, or all"),
    ("frame N|all", "shows one frame of a sprite, or one layer of an array"),
    ("camera", "prints the camera, as --camera takes it"),
    ("dump resources", "lists what is loaded"),
    ("reload NAME", "loads an asset again"),
    ("lose device", "destroys the GPU device, to try the recovery"),
    ("help", "prints this list"),
];

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Open(String),
    Gain(String, f32),
    Edit(Edit),
    Settle,
    Lamp(bool),
    Exposure(f32),
    View(DebugView),
    Set(Assignment),
    Play(Option<String>),
    Pause,
    Seek(f32),
    Speed(f32),
    Rest,
    Texture(TextureChange),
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
        commands.filter(|c| !c.is_empty()).map(Self::parse).collect()
    }

    fn parse(text: &str) -> Result<Self, String> {
        let (word, rest) = first_word(text);
        let misused = || usage(word);
        Ok(match (word, rest) {
            ("open", name) if !name.is_empty() => Self::Open(name.into()),
            ("gain", rest) => {
                // A name may hold spaces.
                let (name, factor) = rest.rsplit_once(char::is_whitespace).ok_or_else(misused)?;
                Self::Gain(name.trim().into(), parse_factor(factor)?)
            }
            ("dig" | "place", rest) => match (word, parse_ball(rest).ok_or_else(misused)??) {
                ("dig", (centre, radius, "")) => Self::Edit(Edit::Ball(centre, radius, AIR.into())),
                ("dig", _) | (_, (_, _, "")) => return Err(misused()),
                (_, (centre, radius, name)) => Self::Edit(Edit::Ball(centre, radius, name.into())),
            },
            ("undo", "") => Self::Edit(Edit::Undo),
            ("clear" | "save" | "load", rest) => Self::Edit(match (word, first_word(rest)) {
                ("clear", ("edits", "")) => Edit::Clear,
                ("save", ("edits", "")) => Edit::Save(None),
                ("save", ("edits", file)) => Edit::Save(Some(file.into())),
                ("load", ("edits", file)) if !file.is_empty() => Edit::Load(file.into()),
                _ => return Err(misused()),
            }),
            ("settle", "") => Self::Settle,
            ("lamp", state @ ("on" | "off")) => Self::Lamp(state == "on"),
            ("exposure", factor) if !factor.is_empty() => Self::Exposure(parse_factor(factor)?),
            ("view", name) => Self::View(view_named(name).ok_or_else(|| {
                format!("write it as `view {}`", Vec::from_iter(view_names()).join("|"))
            })?),
            ("set", rest) if !rest.is_empty() => {
                let (name, value) = first_word(rest);
                Self::Set(Assignment::parse(name, value)?)
            }
            ("play", "") => Self::Play(None),
            ("play", clip) => Self::Play(Some(clip.into())),
            ("pause", "") => Self::Pause,
            ("seek", time) if !time.is_empty() => Self::Seek(parse_factor(time)?),
            ("speed", factor) if !factor.is_empty() => Self::Speed(parse_factor(factor)?),
            ("rest", "") => Self::Rest,
            ("camera", "") => Self::Camera,
            ("dump", "resources") => Self::DumpResources,
            ("reload", name) if !name.is_empty() => Self::Reload(name.into()),
            ("lose", "device") => Self::LoseDevice,
            ("help", "") => Self::Help,
            (_, "") if word != "sprite" => return Err(misused()),
            _ => Self::Texture(TextureChange::parse(word, rest).ok_or_else(misused)??),
        })
    }

    /// Carries the command out. What it has to say goes to the log.
    pub fn run(&self, stage: &mut Stage) -> Result<(), String> {
        match self {
            Self::Open(name) => stage.show(name).map_err(|error| error.to_string())?,
            Self::Gain(name, factor) => stage.subject.set_gain(name, *factor)?,
            Self::Edit(edit) => stage.edit(edit)?,
            Self::Settle => stage.settle(),
            Self::Lamp(on) => stage.lamp = *on,
            Self::Exposure(factor) => stage.renderer.settings_mut().exposure = *factor,
            Self::View(view) => stage.renderer.settings_mut().debug_view = *view,
            Self::Set(assignment) => assignment.apply(stage.renderer.settings_mut()),
            Self::Texture(change) => {
                stage.subject.with_texture(|controls, texture| controls.change(texture, change))?;
            }
            Self::Play(tag) if stage.subject.texture().is_some() => {
                stage
                    .subject
                    .with_texture(|controls, texture| controls.play(texture, tag.as_ref()))?;
                stage.subject.models.playing = true;
            }
            Self::Play(Some(clip)) => stage.subject.models.start(&stage.assets, clip)?,
            Self::Play(None) => stage.subject.models.playing = true,
            Self::Pause => stage.subject.models.playing = false,
            Self::Seek(time) => {
                stage.subject.models.seek(*time);
                stage.subject.texture_controls.seek(*time);
            }
            Self::Speed(factor) => stage.subject.models.speed = *factor,
            Self::Rest => stage.subject.models.rest(),
            Self::Camera => stage.log.add(Level::Answer, format_camera(&stage.camera)),
            Self::DumpResources => stage.log.add_table(stage.assets.snapshot()),
            Self::Reload(name) => {
                stage.assets.info(name).map_err(|error| error.to_string())?;
                if !stage.assets.reload(name) {
                    stage.log.add(Level::Note, format!("{name} is not loaded"));
                }
            }
            Self::LoseDevice => {
                stage.wait_for_gpu();
                stage.graphics.device.destroy();
            }
            Self::Help => {
                let rows = COMMANDS.iter().map(|(form, does)| format!("{form:30}{does}"));
                stage.log.add_table(Vec::from_iter(rows).join("\n"));
            }
        }
        Ok(())
    }
}

/// `X Y Z RADIUS` and what follows, or `None` if there are fewer words.
fn parse_ball(mut text: &str) -> Option<Result<(Vec3, f32, &str), String>> {
    let [x, y, z, radius] = std::array::from_fn(|_| {
        let word;
        (word, text) = first_word(text);
        word
    });
    (!radius.is_empty()).then(|| {
        let [x, y, z] = [x, y, z].map(parse_number);
        Ok((Vec3::new(x?, y?, z?), parse_factor(radius)?, text))
    })
}

/// The word that starts each command.
pub fn names() -> impl Iterator<Item = &'static str> {
    COMMANDS.iter().map(|(form, _)| first_word(form).0)
}

/// The first word of `text`, and the rest.
fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim())
}

fn usage(word: &str) -> String {
    if let Some((form, _)) = COMMANDS.iter().find(|(form, _)| first_word(form).0 == word) {
        return format!("write it as `{form}`");
    }
    let names: Vec<_> = names().collect();
    format!("`{word}` is not a command; there are {}", names.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_may_hold_spaces() {
        assert_eq!(
            Command::parse_all("gain  blue ore\t0.5;reload Box With Spaces.gltf").unwrap(),
            [Command::Gain("blue ore".into(), 0.5), Command::Reload("Box With Spaces.gltf".into())]
        );
    }

    #[test]
    fn a_misused_command_shows_its_form() {
        for (text, form) in [
            ("gain sky", "gain MATERIAL|sky|sun FACTOR"),
            ("dig 1 2 3", "dig X Y Z RADIUS"),
            ("dig 1 2 3 4 rock", "dig X Y Z RADIUS"),
            ("place 1 2 3 4", "place X Y Z RADIUS MATERIAL"),
            ("load edits", "load edits FILE"),
            ("lamp maybe", "lamp on|off"),
            ("dump", "dump resources"),
            ("reload", "reload NAME"),
        ] {
            assert_eq!(Command::parse(text), Err(format!("write it as `{form}`")));
        }
    }
}

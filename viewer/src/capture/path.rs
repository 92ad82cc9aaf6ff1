//! The file of `--path`: a camera and some commands for each frame.

use std::{fs, path::Path};

use lodestone_runtime::render::Camera;

use crate::{
    cli::values::parse_camera,
    console::Command,
    error::{Error, Result},
};

#[derive(Debug)]
pub struct PathFrame {
    /// `file:line`, for messages.
    pub place: String,
    pub camera: Camera,
    pub commands: Vec<Command>,
}

pub fn read(file: &Path) -> Result<Vec<PathFrame>> {
    let name = file.display().to_string();
    let bytes = fs::read(file)
        .map_err(|error| Error::Path { place: name.clone(), problem: error.to_string() })?;
    parse(&name, &bytes)
}

fn parse(name: &str, bytes: &[u8]) -> Result<Vec<PathFrame>> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let lines = text.lines().map(str::trim);
    let frames = (1..)
        .zip(lines)
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
        .map(|(number, line)| {
            let place = format!("{name}:{number}");
            parse_frame(&place, line).map_err(|problem| Error::Path { place, problem })
        })
        .collect::<Result<Vec<_>>>()?;
    if frames.is_empty() {
        return Err(Error::Path {
            place: name.into(),
            problem: "it has no frames; give one X,Y,Z,YAW,PITCH line for each".into(),
        });
    }
    Ok(frames)
}

fn parse_frame(place: &str, line: &str) -> std::result::Result<PathFrame, String> {
    let (camera, commands) = line.split_once(';').unwrap_or((line, ""));
    Ok(PathFrame {
        place: place.into(),
        camera: parse_camera(camera)?,
        commands: Command::parse_all(commands)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_blank_lines_and_windows_line_ends_make_no_frames() {
        let text = "\u{feff}# start\r\n1, 2, 3, 0, 0\r\n\r\n4,5,6,0,0 ; gain sky 0; settle;\r\n";
        let frames = parse("p", text.as_bytes()).unwrap();
        assert_eq!(frames.len(), 2);
        assert_eq!(frames[1].camera.position.to_array(), [4.0, 5.0, 6.0]);
        assert_eq!(frames[1].commands, [Command::Gain("sky".into(), 0.0), Command::Settle]);
    }

    #[test]
    fn a_file_that_powershell_wrote_as_utf_16_is_read() {
        let units = "\u{feff}1,2,3,0,0\r\n".encode_utf16();
        let frames = parse("p", &Vec::from_iter(units.flat_map(u16::to_le_bytes))).unwrap();
        assert_eq!(frames[0].camera.position.to_array(), [1.0, 2.0, 3.0]);
    }

    #[test]
    fn a_mistake_is_reported_with_its_line() {
        let message = |text: &str| parse("p", text.as_bytes()).unwrap_err().to_string();
        assert!(message("0,0,0,0,0\n\n0,0,zero,0,0").starts_with("p:3: `zero`"));
        assert!(message("0,0,0,0,0; gian sky 1").starts_with("p:1: `gian`"));
        assert!(message("# nothing").contains("no frames"));
    }
}

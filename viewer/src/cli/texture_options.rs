//! How a texture is shown, as that is typed on the command line and in the console.

use std::ops::RangeInclusive;

use lodestone_runtime::glam::Vec2;

use super::values::parse_number;

pub const ZOOMS: RangeInclusive<f32> = 0.001..=1000.0;
pub const CHANNELS: [&str; 4] = ["r", "g", "b", "a"];

/// One option or command. `None` is the default.
#[derive(Clone, Debug, PartialEq)]
pub enum TextureChange {
    Zoom(Option<f32>),
    Center(Option<Vec2>),
    Mip(Option<u32>),
    Channel(Option<u8>),
    Sprite(Option<String>),
    Frame(Option<u32>),
}

impl TextureChange {
    /// `None` if `name` is not one of these.
    pub fn parse(name: &str, value: &str) -> Option<Result<Self, String>> {
        let unless = |default: &str| Some(value).filter(|&value| value != default);
        Some(match name {
            "zoom" => unless("fit").map(parse_zoom).transpose().map(Self::Zoom),
            "center" => unless("fit").map(parse_center).transpose().map(Self::Center),
            "mip" => unless("auto").map(parse_index).transpose().map(Self::Mip),
            "channel" => unless("all").map(parse_channel).transpose().map(Self::Channel),
            "frame" => unless("all").map(parse_index).transpose().map(Self::Frame),
            "sprite" => Ok(Self::Sprite(unless("").map(String::from))),
            _ => return None,
        })
    }
}

// A doc comment here would replace the program's description.
#[derive(Clone, Debug, clap::Args)]
pub struct TextureOptions {
    /// Shows a texture with this many pixels for a texel [default: as large as fits]
    #[arg(long, value_name = "FACTOR", value_parser = parse_zoom)]
    zoom: Option<f32>,

    /// The texel of a texture that lies in the middle of the picture
    #[arg(long, value_name = "X,Y", allow_hyphen_values = true, value_parser = parse_center)]
    center: Option<Vec2>,

    /// Shows one mip of a texture; 0 is the largest
    #[arg(long, value_name = "N")]
    mip: Option<u32>,

    /// Shows one stored channel of a texture as grey
    #[arg(long, value_name = "r|g|b|a", value_parser = parse_channel)]
    channel: Option<u8>,

    /// Shows one sprite of an atlas
    #[arg(long, value_name = "NAME")]
    sprite: Option<String>,

    /// Shows one frame of an animation, a sheet or --sprite, or one layer of an array
    #[arg(long, value_name = "N")]
    frame: Option<u32>,
}

impl TextureOptions {
    /// Those that were given. The sprite comes before its frame.
    pub fn changes(&self) -> impl Iterator<Item = TextureChange> {
        let changes = [
            self.zoom.map(Some).map(TextureChange::Zoom),
            self.center.map(Some).map(TextureChange::Center),
            self.mip.map(Some).map(TextureChange::Mip),
            self.channel.map(Some).map(TextureChange::Channel),
            self.sprite.clone().map(Some).map(TextureChange::Sprite),
            self.frame.map(Some).map(TextureChange::Frame),
        ];
        changes.into_iter().flatten()
    }
}

fn parse_zoom(text: &str) -> Result<f32, String> {
    let zoom = Some(parse_number(text)?).filter(|zoom| ZOOMS.contains(zoom));
    zoom.ok_or_else(|| format!("give a zoom from {} to {}", ZOOMS.start(), ZOOMS.end()))
}

fn parse_center(text: &str) -> Result<Vec2, String> {
    let (x, y) = text.split_once(',').ok_or("give two numbers with a comma between: X,Y")?;
    Ok(Vec2::new(parse_number(x)?, parse_number(y)?))
}

fn parse_index(text: &str) -> Result<u32, String> {
    text.parse().map_err(|_| format!("`{text}` is not a whole number from 0 on"))
}

fn parse_channel(text: &str) -> Result<u8, String> {
    let channel = CHANNELS.iter().position(|&name| name == text);
    channel.map(|channel| channel as u8).ok_or_else(|| "give r, g, b or a".into())
}

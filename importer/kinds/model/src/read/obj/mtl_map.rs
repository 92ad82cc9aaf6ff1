//! The arguments of an MTL statement that names an image, such as `map_Kd -s 4 4 1 old wood.png`.

use glam::Vec2;

use super::text;
use crate::source::material::Channel;

pub(super) struct MapStatement {
    pub path: String,
    /// `-s` and `-o`.
    pub scale: Vec2,
    pub offset: Vec2,
    /// `-clamp`.
    pub clamps: bool,
    /// `-bm`.
    pub bump: f32,
    /// `-mm`.
    pub base: f32,
    pub gain: f32,
    /// `-imfchan`.
    pub channel: Option<Channel>,
    /// Whether `-t` asks for noise in the UVs.
    pub has_turbulence: bool,
}

/// Each option, with the most numbers that it takes. 0 stands for one word.
const OPTIONS: [(&str, usize); 14] = [
    ("-blendu", 0),
    ("-blendv", 0),
    ("-bm", 1),
    ("-boost", 1),
    ("-cc", 0),
    ("-clamp", 0),
    ("-colorspace", 0),
    ("-imfchan", 0),
    ("-mm", 2),
    ("-o", 3),
    ("-s", 3),
    ("-t", 3),
    ("-texres", 0),
    ("-type", 0),
];

impl MapStatement {
    /// The path is what the options leave. They come before it, or after it as Maya writes them.
    pub fn parse(arguments: &str) -> Self {
        let mut map = Self {
            path: String::new(),
            scale: Vec2::ONE,
            offset: Vec2::ZERO,
            clamps: false,
            bump: 1.0,
            base: 0.0,
            gain: 1.0,
            channel: None,
            has_turbulence: false,
        };
        let mut path: Option<(usize, usize)> = None;
        let mut words = arguments.split_whitespace().peekable();
        while let Some(word) = words.next().filter(|&word| word != "#") {
            let option = OPTIONS.iter().find(|(name, _)| word.eq_ignore_ascii_case(name));
            match option {
                Some(&(name, 0)) => map.set_word(name, words.next().unwrap_or_default()),
                Some(&(name, most)) => {
                    let next = || {
                        let number = text::number(words.peek()?)?;
                        words.next().map(|_| number as f32)
                    };
                    let numbers: Vec<f32> = std::iter::from_fn(next).take(most).collect();
                    map.set_numbers(name, &numbers);
                }
                None => {
                    let start = word.as_ptr().addr() - arguments.as_ptr().addr();
                    path = Some((path.map_or(start, |path| path.0), start + word.len()));
                }
            }
        }
        let path = path.map_or("", |(start, end)| &arguments[start..end]);
        map.path = String::from_utf8_lossy(text::name(path.as_bytes())).into_owned();
        map
    }

    /// The options that are passed over tune a renderer's filtering, or belong to reflection maps.
    fn set_word(&mut self, option: &str, word: &str) {
        match (option, &*word.to_ascii_lowercase()) {
            ("-clamp", word) => self.clamps = matches!(word, "on" | "1" | "true"),
            ("-imfchan", "r") => self.channel = Some(Channel::Red),
            ("-imfchan", "g") => self.channel = Some(Channel::Green),
            ("-imfchan", "b") => self.channel = Some(Channel::Blue),
            ("-imfchan", "m") => self.channel = Some(Channel::Alpha),
            ("-imfchan", "l") => self.channel = Some(Channel::Luminance),
            _ => {}
        }
    }

    fn set_numbers(&mut self, option: &str, numbers: &[f32]) {
        let pair = |default: f32| {
            let [u, v] = [0, 1].map(|axis| numbers.get(axis).copied().unwrap_or(default));
            Vec2::new(u, v)
        };
        match option {
            "-s" => self.scale = pair(1.0),
            "-o" => self.offset = pair(0.0),
            "-bm" => self.bump = pair(1.0).x,
            "-mm" => (self.base, self.gain) = (pair(0.0).x, pair(1.0).y),
            "-t" => self.has_turbulence = pair(0.0) != Vec2::ZERO,
            _ => {}
        }
    }
}

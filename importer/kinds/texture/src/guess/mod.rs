//! What the importer works out for itself where no rule or material speaks, and its record of that.
//!
//! | Question | Module |
//! |---|---|
//! | what does the file's name suggest? | `name` |
//! | do the texels agree? | `role` |
//! | would block compression ruin it? | `art` |
//! | is it a ramp or a look-up table? | `table` |

pub(crate) mod art;
pub(crate) mod name;
pub(crate) mod role;
pub(crate) mod table;

use lodestone_formats::{Section, rkyv};

/// One thing that was guessed. Its number is a bit in builds, so it never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Guess {
    NormalByName = 0,
    DataByName = 1,
    MaskByName = 2,
    NameOverruled = 3,
    RoleByFormat = 4,
    DirectX = 5,
    NearestSampler = 6,
    PixelArt = 7,
    Icon = 8,
    Drawing = 9,
    AboveCap = 10,
    Table = 11,
}

/// Each guess, what it decides, and why.
const REASONS: [(Guess, &str, &str); 12] = [
    (Guess::NormalByName, "role", "its name suggests a normal map, and its texels are directions"),
    (
        Guess::DataByName,
        "role",
        "its name suggests numbers rather than colours, and its texels agree",
    ),
    (Guess::MaskByName, "role", "its name suggests a map of one quantity, and it is grey"),
    (Guess::NameOverruled, "role", "its name suggests another role, but its texels do not agree"),
    (Guess::RoleByFormat, "role", "its file's format implies it"),
    (Guess::DirectX, "flip_green", "its name says that it is a DirectX normal map"),
    (Guess::NearestSampler, "exact", "it is sampled with a nearest filter"),
    (Guess::PixelArt, "exact", "it has the hard edges of pixel art or a palette"),
    (Guess::Icon, "exact", "it is as small as an icon"),
    (Guess::Drawing, "exact", "it is a drawing, with clean edges and little grain"),
    (Guess::AboveCap, "max_size", "it is kept exact, so the platform's size cap leaves it alone"),
    (Guess::Table, "exact", "it is laid out as a ramp or a colour look-up table"),
];

/// The guesses behind one texture. They are stored with it for `inspect`.
#[derive(Clone, Copy, Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[rkyv(crate = lodestone_formats::rkyv)]
pub(crate) struct Guesses(u32);

impl Section for Guesses {
    const TAG: [u8; 4] = *b"gues";
}

impl Guesses {
    pub fn add(&mut self, guess: Guess) {
        self.0 |= 1 << guess as u32;
    }

    pub fn has(self, guess: Guess) -> bool {
        self.0 >> guess as u32 & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// For each guess, the key of a rule that would replace it, and the reason for it.
    pub fn reasons(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let made = REASONS.into_iter().filter(move |&(guess, ..)| self.has(guess));
        made.map(|(_, key, reason)| (key, reason))
    }
}

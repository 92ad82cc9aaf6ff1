//! Topics, by which a change finds the sources that it could affect.
//!
//! A record listens to a topic for each of its inputs that another file can change. A topic is a short
//! hash, so two may collide, which wakes a source for nothing.

use serde::{Deserialize, Serialize};

use crate::{
    config::NamePattern,
    files::names,
    scan::stem_key,
    store::{Input, record::Record},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Topic(u32);

impl Topic {
    /// The bytes of a file.
    pub fn bytes(name: &str) -> Self {
        Self::new(b'b', name)
    }

    /// The assets of a source.
    pub fn assets(source: &str) -> Self {
        Self::new(b'a', source)
    }

    /// The requests for parts of a source. It is never news, and only finds those that make them.
    pub fn requests(source: &str) -> Self {
        Self::new(b'r', source)
    }

    /// What changes when a file appears or goes away.
    pub fn of_presence(name: &str) -> impl Iterator<Item = Self> {
        let (folder, stem) = (names::prefix(name), names::stem(name));
        let own = [Self::bytes(name), Self::name(name), Self::listing(folder), Self::stem(stem)];
        let above = name.match_indices('/').map(|(slash, _)| &name[..=slash]).chain([""]);
        own.into_iter().chain(above.map(Self::below))
    }

    /// Those that a record listens to.
    pub fn of_record(record: &Record) -> Vec<Self> {
        let requests = record.requests.iter();
        let mut topics: Vec<_> = requests.map(|request| Self::requests(&request.source)).collect();
        for (input, _) in &record.inputs {
            match input {
                Input::File(name) | Input::Text(name) => topics.push(Self::bytes(name)),
                Input::Exists(name) | Input::Served(name) | Input::IsSource(name) => {
                    topics.push(Self::name(name))
                }
                Input::Folder(folder) => topics.push(Self::listing(folder)),
                Input::Glob(pattern) => topics.push(Self::below(NamePattern::base_of(pattern))),
                Input::Stem(stem) => topics.push(Self::stem(stem)),
                Input::Asset(name) => {
                    topics.extend(names::possible_sources(name).map(Self::assets))
                }
                // A source whose requests change wakes those that serve them by name.
                Input::Uses => {}
                // No plan is carried over a change of settings.
                Input::Rule(_)
                | Input::RuleOf { .. }
                | Input::Platform(_)
                | Input::Quality
                | Input::Gpu
                | Input::Compression
                | Input::AllowedFolders => {}
            }
        }
        topics
    }

    /// Whether a file has this name, in any case.
    fn name(name: &str) -> Self {
        Self::new(b'n', &name.to_lowercase())
    }

    fn listing(folder: &str) -> Self {
        Self::new(b'l', folder.trim_end_matches('/'))
    }

    /// Which files are in the folder with this prefix, at any depth.
    fn below(prefix: &str) -> Self {
        Self::new(b'g', prefix)
    }

    fn stem(stem: &str) -> Self {
        Self::new(b's', &stem_key(stem))
    }

    /// FNV-1a. Topics are stored, so the hash may not differ between versions or machines.
    fn new(subject: u8, text: &str) -> Self {
        let bytes = [subject].into_iter().chain(text.bytes());
        Self(
            bytes
                .fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)),
        )
    }
}

/// A sorted set.
#[derive(Serialize, Deserialize)]
pub(super) struct Topics(Vec<Topic>);

impl FromIterator<Topic> for Topics {
    fn from_iter<I: IntoIterator<Item = Topic>>(topics: I) -> Self {
        let mut topics = Vec::from_iter(topics);
        topics.sort_unstable();
        topics.dedup();
        Self(topics)
    }
}

impl Topics {
    pub fn overlap(&self, other: &Self) -> bool {
        let (few, many) = if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        few.0.iter().any(|topic| many.contains(topic))
    }

    /// Whether a record listens to any of them.
    pub fn concern(&self, record: &Record) -> bool {
        Topic::of_record(record).iter().any(|topic| self.contains(topic))
    }

    fn contains(&self, topic: &Topic) -> bool {
        self.0.binary_search(topic).is_ok()
    }
}

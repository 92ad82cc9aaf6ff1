//! What a kind of source implements, and what the engine gives it in return.

mod assets;
mod context;
mod draft;
mod emit;
mod file_writer;
mod inspector;
mod memory;
mod referrer;
mod registry;
mod report_view;
mod settings;
mod view;

pub use self::{
    assets::CookedAsset,
    context::Context,
    emit::{Body, Emitted},
    file_writer::{FileContext, FileWriter},
    inspector::{Export, Inspector},
    referrer::{ReferenceFinder, Referrer, Rewrite},
    registry::{NestingCheck, Registry},
    report_view::{Fact, ReportView},
};
pub(crate) use self::{
    assets::CookedAssets,
    draft::Draft,
    file_writer::FileInputs,
    referrer::{BeforeMove, Renaming},
    registry::Registered,
    view::View,
};
use crate::{
    Result,
    files::{names::has_ending, text},
};

/// Turns one kind of source file into assets.
///
/// It runs once for each source and platform, and again only when something that it read through
/// its [`Context`] has changed. So it must read nothing in any other way: no files, clock or
/// environment.
pub trait Importer: Send + Sync + 'static {
    /// What a rule's `importer` key calls it.
    fn name(&self) -> &'static str;

    /// Raise this whenever the output of the importer, or of a [`Job`](crate::Job) of its own, changes.
    fn version(&self) -> u32;

    /// The file name endings that it takes, in lower case, such as `.png`. The longest match wins.
    fn suffixes(&self) -> &'static [&'static str];

    /// Whether a file with one of its suffixes is cooked only if a rule names this importer, or if an
    /// import needs, streams or [reads](Context::asset) one of its assets. This is for working files,
    /// which often lie beside what was exported from them.
    fn is_on_demand(&self) -> bool {
        false
    }

    /// Whether it runs after all other importers, to see what they [requested](Context::request).
    fn serves_uses(&self) -> bool {
        false
    }

    /// Whether it reads the [cooked assets](Context::asset) of other sources. It then runs after all
    /// importers that do not, and never in a shard.
    fn reads_assets(&self) -> bool {
        false
    }

    /// Whether a file of zero bytes is valid. If not, the engine refuses it.
    fn accepts_empty(&self) -> bool {
        false
    }

    /// Refuses the source called `name` before it is read, if `len` bytes are too many. By default a
    /// file with a suffix of its own that ends in `.toml` is held to the limit of [`Context::toml`].
    fn check_len(&self, name: &str, len: u64) -> Result<()> {
        if is_toml(self.suffixes(), name) { text::check_toml_file_len(len) } else { Ok(()) }
    }

    /// Whether the source called `name` means the same with any line ends. It is then given LF for
    /// each CRLF, so that checkouts with either share their results. A file with a zero in its first
    /// 8,000 bytes is always given as it is. By default only a TOML file, as above, is text.
    fn is_text(&self, name: &str) -> bool {
        is_toml(self.suffixes(), name)
    }

    /// Whether it may spawn jobs or make requests. If not, shards need not read its sources.
    fn has_jobs(&self) -> bool {
        true
    }

    /// Reads the source and emits its assets.
    fn import(&self, cx: &mut Context<'_>) -> Result<()>;
}

fn is_toml(suffixes: &[&str], name: &str) -> bool {
    suffixes.iter().any(|suffix| suffix.ends_with(".toml") && has_ending(name, suffix))
}

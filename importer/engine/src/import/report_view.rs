//! What a kind shows of its assets in `importer report`.

use lodestone_formats::index::Entry;
use serde::Serialize;

use crate::{Result, files::Build, resources::threads::catch_panic};

type ReadFacts = dyn Fn(&Build, &Entry<'_>) -> Result<Vec<Fact>> + Send + Sync;
type DrawPicture = dyn Fn(&Build, &Entry<'_>, u32) -> Result<Vec<u8>> + Send + Sync;

/// One kind's tab in the report: a table of its assets' facts, or cards if they have pictures.
///
/// ```
/// # use lodestone_engine::{Fact, ReportView};
/// let view = ReportView::new("Scripts", |build, asset| {
///     let lines = build.bytes(asset.id)?.split(|&byte| byte == b'\n').count();
///     Ok(vec![Fact::count("Lines", lines as u64)])
/// })
/// .sort_by("Lines");
/// ```
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReportView {
    title: &'static str,
    note: &'static str,
    sort_by: Option<&'static str>,
    search_in: Vec<&'static str>,
    #[serde(skip)]
    facts: Box<ReadFacts>,
    #[serde(skip)]
    picture: Option<Box<DrawPicture>>,
}

impl ReportView {
    /// `title` is a plural, such as `Textures`. `facts` runs for every asset of the kind, in parallel,
    /// so it should read little: [`Build::head`] gives a descriptor without the payload.
    pub fn new(
        title: &'static str,
        facts: impl Fn(&Build, &Entry<'_>) -> Result<Vec<Fact>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            title,
            note: "",
            sort_by: None,
            search_in: Vec::new(),
            facts: Box::new(facts),
            picture: None,
        }
    }

    /// Sets a sentence that is shown above the assets.
    #[must_use]
    pub fn note(mut self, note: &'static str) -> Self {
        self.note = note;
        self
    }

    /// Has the tab open in the order of the fact with this label, instead of the largest asset first.
    #[must_use]
    pub fn sort_by(mut self, label: &'static str) -> Self {
        self.sort_by = Some(label);
        self
    }

    /// Has the search box match the [text](Fact::text) with this label, beside names and kinds.
    #[must_use]
    pub fn search_in(mut self, label: &'static str) -> Self {
        self.search_in.push(label);
        self
    }

    /// Gives the assets pictures. `draw` returns a JPEG or PNG file that fits in a square of the given
    /// side. In a large build it runs only for the largest assets.
    #[must_use]
    pub fn pictures(
        mut self,
        draw: impl Fn(&Build, &Entry<'_>, u32) -> Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Self {
        self.picture = Some(Box::new(draw));
        self
    }

    /// The facts of one asset.
    pub fn facts_of(&self, build: &Build, asset: &Entry<'_>) -> Result<Vec<Fact>> {
        catch_panic(|| (self.facts)(build, asset)).map_err(|error| error.within(asset.name))
    }

    /// The picture of one asset, if the kind has pictures.
    pub fn picture_of(
        &self,
        build: &Build,
        asset: &Entry<'_>,
        side: u32,
    ) -> Result<Option<Vec<u8>>> {
        let picture = self.picture.as_ref().map(|draw| catch_panic(|| draw(build, asset, side)));
        picture.transpose().map_err(|error| error.within(asset.name))
    }
}

/// One labelled value of an asset. Those with the same label make a column.
///
/// It serializes as its value alone, in the shape that the report's page reads.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Fact {
    #[serde(skip)]
    label: &'static str,
    value: FactValue,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
enum FactValue {
    Text(String),
    Count(u64),
    Measure {
        text: String,
        value: f32,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        poor: bool,
    },
    Bars(Vec<(u64, String)>),
}

impl Fact {
    /// Plain text.
    pub fn text(label: &'static str, text: impl Into<String>) -> Self {
        let value = FactValue::Text(text.into());
        Self { label, value }
    }

    /// A number of things. Sorting puts the largest first.
    pub fn count(label: &'static str, count: u64) -> Self {
        let value = FactValue::Count(count);
        Self { label, value }
    }

    /// A quality that is shown as `text`, and marked if it is `poor`. Sorting puts the lowest first.
    pub fn measure(label: &'static str, value: f32, text: impl Into<String>, poor: bool) -> Self {
        let value = FactValue::Measure { text: text.into(), value, poor };
        Self { label, value }
    }

    /// A chart with a bar and a caption for each count. Sorting goes by the first count, largest first.
    pub fn bars(label: &'static str, bars: impl IntoIterator<Item = (u64, String)>) -> Self {
        let value = FactValue::Bars(bars.into_iter().collect());
        Self { label, value }
    }

    /// The heading of its column.
    pub fn label(&self) -> &'static str {
        self.label
    }
}

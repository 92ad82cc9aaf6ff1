//! Finds what an SVG uses in the source folder: the pictures that it links to, and fonts for its text.

use std::collections::{BTreeMap, BTreeSet};

use lodestone_engine::{Content, Context, Referrer, Result, names};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use resvg::usvg::roxmltree::{Document, Node};

use crate::{
    generate::svg::{SvgJob, xml},
    settings::drawing::DrawingRule,
};

const FONT_SUFFIXES: [&str; 3] = [".ttf", ".otf", ".ttc"];
/// The most families that are searched for by name.
const MAX_FAMILIES: usize = 32;

/// The job that draws the SVG called `name`.
pub(super) fn job(
    cx: &Context<'_>,
    name: &str,
    file: Content,
    rule: DrawingRule,
) -> Result<SvgJob> {
    let text = xml::text_of(&file)?;
    cx.reserve(8 * text.len() as u64)?;
    let document = xml::parse(&text)?;
    let mut links = BTreeMap::new();
    for link in pictures(&document).filter_map(xml::href).filter(|link| !link.starts_with("data:"))
    {
        links.insert(link.to_owned(), follow(cx, name, link)?);
    }
    // A linked drawing's text is drawn with the same fonts.
    let has_text = document.descendants().any(|node| node.has_tag_name("text"))
        || text.contains("data:image/svg")
        || links.keys().any(|link| link.to_lowercase().contains(".svg"));
    let fonts = match rule.fonts {
        _ if !has_text => Vec::new(),
        Some(paths) => ruled_fonts(cx, &paths)?,
        None => nearby_fonts(cx, name, &text),
    };
    let fonts = fonts.iter().map(|font| cx.read(font)).collect::<Result<_>>()?;
    Ok(SvgJob { file, size: rule.size, scale: rule.scale.map(|scale| scale.0), links, fonts })
}

fn pictures<'a, 'text>(document: &'a Document<'text>) -> impl Iterator<Item = Node<'a, 'text>> {
    document.descendants().filter(|node| node.has_tag_name("image") || node.has_tag_name("feImage"))
}

/// The path in a link, unless that is an address or names a drive.
fn path_of(link: &str) -> Option<String> {
    let path = link.trim().split(['?', '#']).next()?;
    let is_path = !path.is_empty() && !path.contains(':') && !path.starts_with("//");
    is_path.then(|| percent_decode_str(path).decode_utf8_lossy().into())
}

/// The file that a link means, or why it is left out.
fn follow(
    cx: &Context<'_>,
    name: &str,
    link: &str,
) -> Result<std::result::Result<Content, String>> {
    let Some(path) = path_of(link) else {
        return Ok(Err("it is no path in the source folder".into()));
    };
    match cx.resolve_from(name, &path).and_then(|target| cx.read(&target)) {
        Ok(file) => Ok(Ok(file)),
        Err(error)
            if ["outside-source", "file-not-found", "wrong-case"].contains(&error.code()) =>
        {
            Ok(Err(error.message().into()))
        }
        Err(error) => Err(error),
    }
}

fn is_font(name: &str) -> bool {
    FONT_SUFFIXES.iter().any(|suffix| names::has_ending(name, suffix))
}

fn ruled_fonts(cx: &Context<'_>, paths: &[String]) -> Result<Vec<String>> {
    let mut fonts = Vec::new();
    for path in paths {
        let name = cx.resolve_from("", path)?;
        let listed = cx.list(&name);
        // What is no folder is read as a file, and so is reported if it is missing.
        fonts.extend(listed.is_empty().then_some(name));
        fonts.extend(listed.into_iter().filter(|file| is_font(file)));
    }
    Ok(fonts)
}

/// The fonts in the drawing's folder, in those above it and in the `fonts` of each, the nearest first.
/// Then those anywhere that are named after one of its families.
fn nearby_fonts(cx: &Context<'_>, name: &str, text: &str) -> Vec<String> {
    let ends = name.rmatch_indices('/').map(|(slash, _)| slash + 1).chain([0]);
    let folders =
        ends.flat_map(|end| ["", "fonts", "Fonts"].map(|below| format!("{}{below}", &name[..end])));
    let mut fonts: Vec<_> =
        folders.flat_map(|folder| cx.list(folder.trim_end_matches('/'))).collect();
    for family in families(text).iter().take(MAX_FAMILIES) {
        for style in ["", "-Regular", "-Bold", "-Italic", "-BoldItalic"] {
            let stems = BTreeSet::from([family.to_string(), family.replace(' ', "")]);
            fonts.extend(stems.iter().flat_map(|stem| cx.find_stem(&format!("{stem}{style}"))));
        }
    }
    let mut seen = BTreeSet::new();
    fonts.retain(|font| is_font(font) && seen.insert(font.clone()));
    fonts
}

/// The names that follow `font-family`, in attributes and in style sheets alike.
fn families(text: &str) -> BTreeSet<&str> {
    let lists = text.split("font-family").skip(1).filter_map(|rest| {
        let rest = rest.trim_start_matches([' ', ':', '=', '"']);
        rest.split([';', '}', '"', '>']).next()
    });
    let names = lists.flat_map(|list| list.split(',')).map(|name| name.trim_matches([' ', '\'']));
    names.filter(|name| !name.is_empty()).collect()
}

/// Keeps a drawing's links right when `importer mv` moves it or its pictures.
pub(crate) fn rewrite_links(file: &mut Referrer<'_>) -> Result<()> {
    const ESCAPED: &AsciiSet = &CONTROLS
        .add(b' ')
        .add(b'"')
        .add(b'\'')
        .add(b'<')
        .add(b'&')
        .add(b'%')
        .add(b'#')
        .add(b'?')
        .add(b':');
    let content = file.content();
    // The cook reports a drawing that cannot be read.
    let text = str::from_utf8(&content).unwrap_or_default();
    let Some(document) = text.contains("href").then(|| xml::parse(text).ok()).flatten() else {
        return Ok(());
    };
    let skipped = text.len() - document.input_text().len();
    for link in
        pictures(&document).flat_map(|node| node.attributes()).filter(|link| link.name() == "href")
    {
        if let Some(path) = path_of(link.value()).and_then(|path| file.new_path(&path)) {
            let span = link.range_value();
            file.replace(
                skipped + span.start..skipped + span.end,
                utf8_percent_encode(&path, ESCAPED).to_string(),
            );
        }
    }
    Ok(())
}

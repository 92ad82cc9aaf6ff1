//! One material of an MTL file, and the numbers and maps in its statements. What they mean is in `material`.

use glam::{Mat3, Vec3};
use lodestone_engine::{Context, suggest};

use super::{
    mtl_map::MapStatement,
    text::{self, Statement},
};
use crate::source::names::file_name;

/// From CIE XYZ to linear sRGB, by columns.
const RGB_FROM_XYZ: Mat3 = Mat3::from_cols_array(&[
    3.2406, -0.9689, 0.0557, -1.5372, 1.8758, -0.2040, -0.4986, 0.0415, 1.0570,
]);

/// The statements that are read, that are reported as lost, or that change nothing under this lighting.
const KEYWORDS: &str = "Ka Kd Ke Km Ks Kt Ni Ns Pc Pcr Pm Pr Ps Tf Tr aniso anisor bump d decal disp \
    illum norm refl sharpness map_Ka map_Kd map_Ke map_Kn map_Ks map_Ns map_ORM map_Pc map_Pm map_Po \
    map_Pr map_Ps map_RMA map_Tr map_aat map_ao map_bump map_d map_decal map_disp map_emissive \
    map_norm map_normal map_opacity map_refl";

/// A `newmtl` and the statements below it.
pub(super) struct Definition<'a> {
    pub cx: &'a Context<'a>,
    pub name: &'a [u8],
    pub statements: Vec<Statement<'a>>,
    /// The library's name, its text, and the comments at its top.
    pub file: &'a str,
    pub text: &'a [u8],
    pub heading: String,
}

impl Definition<'_> {
    pub fn report_unknown_statements(&self) {
        let is_unknown = |line: &&Statement<'_>| {
            line.keyword[0].is_ascii_alphabetic() && !KEYWORDS.split(' ').any(|word| line.is(word))
        };
        for line in self.statements.iter().filter(is_unknown) {
            let keyword = String::from_utf8_lossy(line.keyword);
            let remedy = "correct or remove it, or allow this warning";
            let remedy = suggest::did_you_mean(&keyword, KEYWORDS.split(' '), remedy);
            self.warn(&format!("the unknown statement {keyword:?} is skipped; {remedy}"));
        }
    }

    fn warn(&self, what: &str) {
        let (name, file) = (self.name, self.file);
        let name = String::from_utf8_lossy(name);
        let message = format!("material {name:?} of {file:?}: {what}");
        self.cx.warn("mtl-invalid", message);
    }

    /// A colour whose channels belong between 0 and 1. Warns if they do not.
    pub fn shares(&self, keyword: &str) -> Option<Vec3> {
        let written = self.color(keyword)?;
        let clamp = |color: Vec3| color.clamp(Vec3::ZERO, Vec3::ONE);
        if written.abs_diff_eq(clamp(written), 0.01) {
            return Some(clamp(written));
        }
        let is_color = matches!(keyword, "Kd" | "Kt" | "Tf");
        let (full, outcome) = match written.max_element() {
            ..=2.0 | 256.0.. => (1.0, "clamped"),
            ..=100.0 if !is_color => (100.0, "read as a percentage"),
            _ => (255.0, "read as 0 to 255"),
        };
        self.warn(&format!(
            "`{keyword}` is not between 0 and 1, so it is {outcome}; correct it, or allow this warning"
        ));
        Some(clamp(written / full))
    }

    pub fn share(&self, keyword: &str) -> Option<f32> {
        self.shares(keyword).map(|shares| shares.x)
    }

    /// The last statement with the first of `keywords` that is there.
    pub fn find(&self, keywords: &[&str]) -> Option<&Statement<'_>> {
        let lines = || self.statements.iter();
        keywords.iter().find_map(|keyword| lines().rfind(|line| line.is(keyword)))
    }

    /// A colour, given as one number or three. Warns if it cannot be read.
    pub fn color(&self, keyword: &str) -> Option<Vec3> {
        let line = self.find(&[keyword])?;
        let arguments = String::from_utf8_lossy(line.rest).to_ascii_lowercase();
        let numbers = text::words(&arguments).filter(|word| !["xyz", "-halo"].contains(word));
        let numbers: Option<Vec<f64>> = numbers.map(text::number).collect();
        let color = match numbers.as_deref() {
            Some(&[grey]) => Vec3::splat(grey as f32),
            Some(&[r, g, b] | &[r, g, b, _]) => Vec3::new(r as f32, g as f32, b as f32),
            _ => {
                let message = format!(
                    "line {} of {:?} is skipped, because `{keyword}` is not followed by one number or three",
                    line.line_in(self.text),
                    self.file,
                );
                self.cx.warn("mtl-invalid", message);
                return None;
            }
        };
        let is_xyz = arguments.starts_with("xyz");
        Some(if is_xyz { RGB_FROM_XYZ * color } else { color })
    }

    pub fn number(&self, keyword: &str) -> Option<f32> {
        self.color(keyword).map(|color| color.x)
    }

    pub fn map_statement(&self, keywords: &[&str]) -> Option<MapStatement> {
        let statement = MapStatement::parse(&String::from_utf8_lossy(self.find(keywords)?.rest));
        // Some exporters write "." or a folder for no image.
        Some(statement).filter(|map| !["", "."].contains(&file_name(&map.path)))
    }
}

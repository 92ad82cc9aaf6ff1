//! Counts what an SVG's elements become once each reference is a copy, which is how the parser follows
//! them. A few lines can so stand for billions of elements.

use std::collections::HashMap;

use lodestone_engine::Result;
use resvg::usvg::roxmltree::{Document, Node, NodeId};
use simplecss::{AttributeOperator, Element, PseudoClass, Rule, StyleSheet};

use super::xml::{MAX_DEPTH, MAX_ELEMENTS, href, too_complex, too_deep};

/// This many bytes of a shape's data count as one element more.
const BYTES_PER_ELEMENT: u64 = 256;
/// The most steps that matching the style sheets' selectors against all elements may take.
const MAX_MATCHING_STEPS: f64 = 5e8;
/// The same for parsing them, which allows about 250 kB in one sheet.
const MAX_PARSING_STEPS: f64 = 4e9;

pub(super) fn check(document: &Document<'_>) -> Result<()> {
    let styles = document.descendants().filter(|node| node.has_tag_name("style"));
    let styles: Vec<String> = styles.map(|style| texts(style).collect()).collect();
    // The parser counts the lines so far at the end of each declaration, in case that is an error.
    let inline = document.descendants().filter_map(|node| node.attribute("style"));
    let parsing = |text: &str| text.len() as f64 * text.matches([';', '{']).count() as f64;
    if styles.iter().map(String::as_str).chain(inline).map(parsing).sum::<f64>() > MAX_PARSING_STEPS
    {
        return Err(too_complex("its style sheets are too long"));
    }
    let mut sheet = StyleSheet::new();
    styles.iter().for_each(|style| sheet.parse_more(style));

    // A selector tries every way of picking the ancestors that it names.
    let elements = || document.descendants().filter(Node::is_element);
    let depth = elements().map(|node| node.ancestors().count()).max().unwrap_or(0);
    let ways = |rule: &Rule<'_>| {
        let selector = rule.selector.to_string().replace(" > ", ">").replace(" + ", "+");
        let ancestors = selector.matches(' ').count().min(depth / 2);
        (0..ancestors).map(|picked| (depth - picked) as f64 / (picked + 1) as f64).product::<f64>()
    };
    let steps: f64 = sheet.rules.iter().map(ways).sum();
    let check_matching = |elements: u64| {
        if steps * elements as f64 > MAX_MATCHING_STEPS {
            return Err(too_complex("its style sheets have too many or too intricate rules"));
        }
        Ok(())
    };
    check_matching(elements().count() as u64)?;

    sheet.rules.retain(|rule| rule.declarations.iter().any(|one| one.value.contains("url(")));
    let mut counter =
        CopyCounter { ids: HashMap::new(), rules: &sheet.rules, counts: HashMap::new() };
    for node in elements() {
        if let Some(id) = node.attribute("id") {
            counter.ids.entry(id).or_insert(node);
        }
    }
    check_matching(counter.count(document.root_element(), 0)?)
}

fn texts<'a>(node: Node<'a, '_>) -> impl Iterator<Item = &'a str> {
    node.descendants().filter(Node::is_text).filter_map(|text| text.text())
}

fn data_len(node: Node<'_, '_>) -> u64 {
    node.attribute("d").or(node.attribute("points")).map_or(0, |data| data.len() as u64)
}

struct CopyCounter<'a, 'text> {
    ids: HashMap<&'a str, Node<'a, 'text>>,
    /// Those of the style sheets that refer to an element.
    rules: &'a [Rule<'a>],
    counts: HashMap<NodeId, u64>,
}

impl<'a, 'text> CopyCounter<'a, 'text> {
    fn count(&mut self, node: Node<'a, 'text>, depth: usize) -> Result<u64> {
        if let Some(&count) = self.counts.get(&node.id()) {
            return Ok(count);
        }
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        // An element that leads back to itself is left out there.
        self.counts.insert(node.id(), 1);
        let mut count = 1 + data_len(node) / BYTES_PER_ELEMENT;
        if node.has_tag_name("text") {
            count += texts(node).map(|text| text.len() as u64).sum::<u64>();
        }
        for child in node.children().filter(Node::is_element) {
            count += self.count(child, depth + 1)?;
        }
        for (target, is_at_ends) in self.references(node) {
            // Markers and patterns are inherited by the shapes in it, and a vertex takes four bytes or more.
            let shapes = node.descendants().filter(Node::is_element);
            let copies = match target.tag_name().name() {
                _ if count > MAX_ELEMENTS => break,
                "linearGradient" | "radialGradient" => continue,
                "marker" if !is_at_ends => shapes.map(|shape| data_len(shape) / 4 + 1).sum(),
                "marker" | "pattern" => shapes.count() as u64,
                _ => 1,
            };
            count += copies * self.count(target, depth + 1)?;
        }
        if count > MAX_ELEMENTS {
            return Err(too_complex(format!(
                "it has over {MAX_ELEMENTS} elements, counting each as often as it is used"
            )));
        }
        self.counts.insert(node.id(), count);
        Ok(count)
    }

    /// The elements that `node` refers to, each with whether that is as a marker for the ends of lines.
    fn references(&self, node: Node<'a, 'text>) -> Vec<(Node<'a, 'text>, bool)> {
        let attributes = node.attributes().map(|attribute| (attribute.name(), attribute.value()));
        let inline = node.attribute("style").unwrap_or_default().split(';');
        let matching = self.rules.iter().filter(|rule| rule.selector.matches(&Styled(node)));
        let properties = attributes
            .filter(|&(name, _)| name != "style")
            .chain(inline.filter_map(|declaration| declaration.split_once(':')))
            .chain(matching.flat_map(|rule| &rule.declarations).map(|one| (one.name, one.value)));

        let mut references = Vec::new();
        let link = href(node).filter(|_| !node.has_tag_name("a"));
        let linked = link.and_then(|link| self.ids.get(link.trim().strip_prefix('#')?));
        references.extend(linked.map(|&target| (target, false)));
        for (name, value) in properties {
            for url in value.split("url(").skip(1) {
                let id = url
                    .split(['#', ')'])
                    .nth(1)
                    .unwrap_or_default()
                    .trim_end_matches(['"', '\'', ' ']);
                let is_at_ends = matches!(name.trim(), "marker-start" | "marker-end");
                references.extend(self.ids.get(id).map(|&target| (target, is_at_ends)));
            }
        }
        references
    }
}

/// An element, as selectors see it.
struct Styled<'a, 'text>(Node<'a, 'text>);

impl Element for Styled<'_, '_> {
    fn parent_element(&self) -> Option<Self> {
        self.0.parent_element().map(Self)
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        self.0.prev_sibling_element().map(Self)
    }

    fn has_local_name(&self, name: &str) -> bool {
        self.0.has_tag_name(name)
    }

    fn attribute_matches(&self, name: &str, operator: AttributeOperator<'_>) -> bool {
        self.0.attribute(name).is_some_and(|value| operator.matches(value))
    }

    fn pseudo_class_matches(&self, class: PseudoClass<'_>) -> bool {
        matches!(class, PseudoClass::FirstChild) && self.0.prev_sibling_element().is_none()
    }
}

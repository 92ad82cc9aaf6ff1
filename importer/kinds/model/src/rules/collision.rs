//! A rule's `mesh.collision`.

use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, IntoDeserializer, MapAccess, value::MapAccessDeserializer},
};

/// What is made of a node's triangles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Fit {
    Box,
    Sphere,
    Capsule,
    Hull,
    Decomposition,
    Mesh,
}

#[derive(Debug, PartialEq)]
pub(crate) enum CollisionRule {
    /// If true, the author's shapes, or a mesh for each node if there are none.
    Enabled(bool),
    /// For each node that its author gave no shape.
    All(Fit),
    /// By patterns of names, in which `*` is any text. No value is a table.
    Named(BTreeMap<String, CollisionRule>),
}

impl CollisionRule {
    /// What it makes of a node; `None` for no shape.
    pub fn fit(&self) -> Option<Fit> {
        match self {
            Self::Enabled(true) => Some(Fit::Mesh),
            Self::All(fit) => Some(*fit),
            _ => None,
        }
    }
}

// An untagged enum would hide which word is wrong.
impl<'de> Deserialize<'de> for CollisionRule {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = CollisionRule;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("true, false, a shape such as \"box\", or a table of those by node")
            }

            fn visit_bool<E: de::Error>(self, is_on: bool) -> Result<CollisionRule, E> {
                Ok(CollisionRule::Enabled(is_on))
            }

            fn visit_str<E: de::Error>(self, name: &str) -> Result<CollisionRule, E> {
                Fit::deserialize(name.into_deserializer()).map(CollisionRule::All)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<CollisionRule, A::Error> {
                let table = BTreeMap::<String, _>::deserialize(MapAccessDeserializer::new(map))?;
                match table.iter().find(|(_, rule)| matches!(rule, CollisionRule::Named(_))) {
                    None => Ok(CollisionRule::Named(table)),
                    Some((name, _)) => Err(de::Error::custom(format!(
                        "expected a shape for {name:?}; put quotes around a name that has a dot"
                    ))),
                }
            }
        }
        from.deserialize_any(Visitor)
    }
}

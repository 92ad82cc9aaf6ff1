//! The blobs of a small streamed scene, which format 1 lacks.

use lodestone_runtime::formats::{
    Aabb, AssetId, BlobWriter, Trs,
    scene::{
        Cell, CellInfo, CellTree, Fog, IdPage, LastingId, NodeKey, Object, ObjectClip, Prop,
        ProxyInfo, Scene, Sky, TreeNode,
    },
    world::Sun,
};

const SCENE: &str = "city.scene.toml";

/// A root over a cell and a group of two cells.
pub(crate) fn tree() -> CellTree {
    let nodes = [(2, 0, 1..3), (1, 0, 3..5), (0, 2, 5..5), (0, 0, 5..5), (0, 1, 5..5)];
    let nodes = nodes.map(|(level, x, children)| {
        let (key, is_leaf) = (NodeKey { level, position: [x, 0, 0] }, children.is_empty());
        let mut node = TreeNode::new(key, Aabb::around([[0.0; 3], [9.0; 3]]), children);
        let (model, asset) =
            (AssetId::of(&key.proxy_name(SCENE, is_leaf)), AssetId::of(&key.cell_name(SCENE)));
        node.proxy = Some(ProxyInfo { model, error: 1.0, triangles: 12, gpu_bytes: 744 });
        node.cell = is_leaf.then_some(CellInfo { asset, objects: 3, bytes: 512 });
        node
    });
    CellTree::new(SCENE, 64.0, 256.0, nodes.into())
}

/// The scene, a cell and a page of ids.
pub(crate) fn blobs() -> [Vec<u8>; 3] {
    let objects = [("cart", None), ("wheel", Some(0))].map(|(name, parent)| {
        let mut object = Object::new(name, Trs::IDENTITY);
        (object.parent, object.id, object.is_static) =
            (parent, Some(LastingId::named(name)), Some(true));
        (object.tint, object.clip) = (Some([0.5; 4]), Some(ObjectClip::new("Roll", None)));
        object
    });
    let mut scene = Scene::new(None, objects.to_vec());
    scene.cells = Some(tree());
    scene.look.sky = Some(Sky::Color([0.5; 3]));
    scene.look.sun = Some(Sun { direction: [0.0, -1.0, 0.0], color: [3.0; 3] });
    scene.look.fog = Some(Fog { color: Some([0.25; 3]), density: 0.01 });
    let mut cell = Cell::default();
    (cell.models, cell.objects) = (vec![AssetId::of("rock.glb")], objects.into());
    cell.props = vec![Prop { id: LastingId::named("rock"), model: 0, transform: Trs::IDENTITY }];
    let asset = tree().nodes[2].cell.unwrap().asset;
    let page = IdPage::new(cell.ids().map(|id| (id, asset)));
    [scene.to_blob(), cell.to_blob(), BlobWriter::new().finish(&page)].map(Result::unwrap)
}

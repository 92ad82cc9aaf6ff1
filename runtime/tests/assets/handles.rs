use std::thread;

use lodestone_runtime::{
    AssetId, ErrorKind, Kind, Model, Raw, State, Texture, WeakId,
    formats::{
        Descriptor, EdgeKind, MemoryBuild,
        mesh::{Encoding, Mesh, Stream},
        shader::Shader,
    },
    glam::Vec3,
};

use crate::{fixture::*, samples};

#[test]
fn requests_by_name_and_by_id_from_many_threads_share_one_load() {
    let (assets, source) = open(serial().workers(3), &notes(&[("a", &[])]));
    source.hold("a");
    let by_id = assets.load::<Note>(AssetId::of("a"));
    let threads = [(); 8].map(|()| {
        let assets = assets.clone();
        thread::spawn(move || assets.load::<Note>("a"))
    });
    let handles = threads.map(|thread| thread.join().unwrap());
    source.release("a");
    assert_eq!(by_id.wait().unwrap().text, "a");
    assert_eq!(by_id.name(), "a");
    assert!(handles.iter().all(|handle| *handle == by_id));
    assert_eq!(source.reads(), ["a"]);
}

#[test]
fn a_handle_goes_from_queued_through_loading_to_ready() {
    let (assets, source) = open(serial(), &notes(&[("plug", &[]), ("a", &[])]));
    let plug = source.plug(&assets);
    let a = assets.load::<Note>("a");
    assert!(matches!(plug.state(), State::Loading));
    assert!(matches!(a.state(), State::Queued));
    assert_eq!(a.try_get().unwrap_err().kind(), ErrorKind::NotReady);
    source.release("plug");
    eventually(|| a.get().is_some());
    eventually(|| matches!(a.state(), State::Ready));
}

#[test]
fn a_weak_id_never_resolves_to_the_next_tenant() {
    let (assets, _) = open(serial(), &notes(&[("a", &[]), ("b", &[])]));
    let a = assets.load::<Note>("a");
    a.wait().unwrap();
    let weak = WeakId::from_bits(a.weak().to_bits());
    assert_eq!(assets.resolve(weak).unwrap().typed().as_ref(), Some(&a));
    drop(a);
    assets.update();
    for name in ["b", "a"] {
        let tenant = assets.load::<Note>(name);
        tenant.wait().unwrap();
        assert_eq!(tenant.weak().to_bits() as u32, weak.to_bits() as u32);
        assert!(assets.resolve(weak).is_none());
        drop(tenant);
        assets.update();
    }
    assert!(assets.resolve(WeakId::NONE).is_none());
}

#[test]
fn an_unknown_name_suggests_the_nearest() {
    let build = notes(&[("props/cart.glb", &[]), ("props/barrel.glb", &[])]);
    let (assets, _) = open(serial(), &build);
    for slip in ["props/crat.glb", "Props/Cart.GLB", "cart.glb", "props\\cart.glb"] {
        let error = assets.load::<Note>(slip).error().unwrap();
        assert_eq!(error.kind(), ErrorKind::NotFound);
        let expected =
            format!("{slip}: no mounted build has this asset; did you mean `props/cart.glb`?");
        assert_eq!(error.to_string(), expected);
    }
    let error = assets.info("soundtrack.ogg").unwrap_err();
    drop(assets);
    assert!(error.to_string().contains("importer list"));
}

#[test]
fn the_wrong_type_fails_only_that_request() {
    let (assets, _) = open(serial(), &notes(&[("a", &[])]));
    let error = assets.load::<Texture>("a").wait().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::WrongType);
    assert!(error.to_string().starts_with("a: its kind is note"));
    let a = assets.load::<Note>("a");
    assert!(assets.load::<Raw>("a").error().is_some());
    assert!(a.wait().is_ok() && a.typed::<Raw>().is_none());
    assert_eq!(assets.find::<Note>("a"), Some(a));
}

#[test]
fn a_sources_parts_and_bytes_are_read_without_loading() {
    let mut build = notes(&[("a", &[]), ("a#x", &[]), ("a#y/z", &[]), ("ab#x", &[])]);
    build.add("click.ogg", Kind::RAW, "OggS", &[]);
    let (assets, _source) = open(serial(), &build);
    let parts = assets.parts("a").unwrap();
    assert_eq!(parts.iter().map(|part| &part.name).collect::<Vec<_>>(), ["a#x", "a#y/z"]);
    assert_eq!(assets.reader("click.ogg").unwrap().bytes().unwrap(), "OggS");
    assert_eq!(assets.reader("clack.ogg").unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn listing_goes_by_folder_and_kind() {
    let mut build = notes(&[("ui/b", &["ui/icons/a"]), ("ui/icons/a", &[]), ("uint", &[])]);
    let edges = [("uint", EdgeKind::Streamed)];
    build.add_with_edges("ui/click.ogg", Kind::RAW, "OggS", edges);
    let (assets, source) = open(serial(), &build);
    let names = |folder, kind| -> Vec<String> {
        let rows = assets.list(folder, kind).unwrap();
        rows.into_iter().map(|row| row.name).collect()
    };
    assert_eq!(names("ui", None), ["ui/b", "ui/click.ogg", "ui/icons/a"]);
    assert_eq!(names("ui/", Some(NOTE)), ["ui/b", "ui/icons/a"]);
    assert_eq!(names("", Some(Kind::RAW)), ["ui/click.ogg"]);
    assert_eq!(assets.info("ui/b").unwrap().needs, [AssetId::of("ui/icons/a")]);
    assert_eq!(assets.info("ui/click.ogg").unwrap().streams, [AssetId::of("uint")]);
    assets.load::<Raw>("ui/click.ogg").wait().unwrap();
    assert_eq!(source.reads(), ["OggS"], "a streamed edge is not followed");
}

#[test]
fn a_value_made_at_run_time_gets_the_same_kind_of_handle() {
    let assets = serial().build();
    let (first, second) = (assets.add(1u32), assets.add(2u32));
    assert_eq!((*first.get().unwrap(), *second.wait().unwrap()), (1, 2));
    assets.replace(&first, 3);
    assert_eq!(*first.get().unwrap(), 1);
    assets.update();
    assert_eq!((*first.get().unwrap(), first.version()), (3, 1));
    let weak = first.weak();
    drop(first);
    assets.update();
    assert!(assets.resolve(weak).is_none());
    assert_eq!(assets.stats().ready, 1);
}

#[test]
fn a_blob_made_at_run_time_goes_through_its_loader_and_can_be_needed() {
    let (assets, _) = open(serial(), &notes(&[("cooked", &[])]));
    let inner = assets.add_blob::<Note>("inner", "one", &[AssetId::of("cooked")]);
    let outer = assets.add_blob::<Note>("outer", "two", &[inner.id()]);
    assert_eq!(outer.wait().unwrap().needs[0].name(), "inner");
    assert_eq!(inner.get().unwrap().needs[0].name(), "cooked");
    assert_eq!(assets.add_blob::<Note>("inner", "three", &[]), inner);
    assets.settle();
    assert_eq!(inner.get().unwrap().text, "three");
    let unknown = assets.add_blob::<u8>("other", "x", &[]);
    assert_eq!(unknown.error().unwrap().kind(), ErrorKind::NoLoader);
}

#[test]
fn handles_that_outlive_their_assets_fail_and_do_not_wait() {
    let (assets, _) = open(serial(), &notes(&[("a", &["b"]), ("b", &[])]));
    let a = assets.load::<Note>("a");
    let value = a.wait().unwrap();
    drop(assets);
    assert_eq!(a.wait().unwrap_err().kind(), ErrorKind::Closed);
    a.retry();
    assert!(a.get().is_none() && !value.needs[0].is_ready());
}

#[test]
fn built_in_kinds_give_their_data_with_no_gpu() {
    let mut build = MemoryBuild::new();
    samples::add_prop(&mut build, "cart", samples::rgba(8, 5));
    let (blob, positions) = samples::mesh(300, Encoding::Meshopt);
    build.add("packed", Mesh::KIND, blob, &[]);
    build.add("a.wgsl", Shader::KIND, Shader::to_blob("fn f() {}").unwrap(), &[]);
    let (assets, _) = open(serial(), &build);

    let cart = assets.load::<Model>("cart").wait().unwrap();
    let parts: Vec<_> = cart.parts().collect();
    let places: Vec<_> = parts.iter().map(|part| part.transform.w_axis.truncate()).collect();
    assert_eq!(places, [Vec3::X, Vec3::new(1.0, 2.0, 0.0)]);
    let material = parts[0].materials[0].get().unwrap();
    let texture = material.texture(AssetId::of("cart#texture")).unwrap().get().unwrap();
    assert_eq!(texture.read_mip(1).unwrap(), samples::noise(64, 6));
    assert!(texture.read_mip(4).is_err());

    let mesh = assets.load::<lodestone_runtime::Mesh>("packed").wait().unwrap();
    assert_eq!(*mesh.read().unwrap().stream(Stream::Positions), positions);
    let shader = assets.load::<lodestone_runtime::Shader>("a.wgsl");
    assert_eq!(shader.wait().unwrap().source(), "fn f() {}");
}

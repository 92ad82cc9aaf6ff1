//! Lodestone's side. Its time includes opening the build and starting the workers.

use std::{path::Path, time::Instant};

use lodestone_runtime::{Assets, Bytes, Kind, UntypedHandle};

use crate::{Outcome, THREADS, measure::touch};

pub const LEAF: Kind = Kind::new("leaf");
pub const PARENT: Kind = Kind::new("parent");

struct Leaf {
    _bytes: Bytes,
    sum: u64,
}

struct Parent(Vec<UntypedHandle>);

pub fn load(folder: &Path, parents: &[String]) -> Outcome {
    let start = Instant::now();
    let assets = Assets::builder().workers(THREADS).open(folder).unwrap();
    assets.register(LEAF, |cx| {
        let bytes = cx.bytes()?;
        let sum = touch(&bytes);
        Ok(Leaf { _bytes: bytes, sum })
    });
    assets.register(PARENT, |cx| {
        touch(&cx.bytes()?);
        Ok(Parent(cx.dependencies().collect()))
    });
    let handles: Vec<_> = parents.iter().map(|it| assets.load::<Parent>(it)).collect();
    assets.settle();
    let time = start.elapsed();

    let parents: Vec<_> = handles.iter().map(|it| it.get().unwrap()).collect();
    let leaves = parents.iter().flat_map(|parent| &parent.0);
    let sums = leaves.map(|leaf| leaf.typed::<Leaf>().unwrap().get().unwrap().sum);
    (time, sums.sum())
}

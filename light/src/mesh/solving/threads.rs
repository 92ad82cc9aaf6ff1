//! Runs work on the caller's threads.

use std::sync::Mutex;

/// Calls its second argument with each number below its first, in any order and on any threads.
pub type ForEach<'a> = dyn Fn(usize, &(dyn Fn(usize) + Sync)) + 'a;

/// A [`ForEach`] that uses only the calling thread.
pub fn in_turn(count: usize, work: &(dyn Fn(usize) + Sync)) {
    (0..count).for_each(work);
}

/// Calls `work` with the number of each of `inputs` and that input.
pub(crate) fn each<I: Send>(
    for_each: &ForEach<'_>,
    inputs: impl IntoIterator<Item = I>,
    work: impl Fn(usize, I) + Sync,
) {
    let inputs: Vec<_> = inputs.into_iter().map(|input| Mutex::new(Some(input))).collect();
    for_each(inputs.len(), &|nth| {
        if let Some(input) = inputs[nth].lock().ok().and_then(|mut input| input.take()) {
            work(nth, input);
        }
    });
}

/// What `work` gives for each number below `count`.
pub(crate) fn map<O: Send>(
    for_each: &ForEach<'_>,
    count: usize,
    work: impl Fn(usize) -> O + Sync,
) -> Vec<O> {
    let mut outputs: Vec<_> = (0..count).map(|_| None).collect();
    each(for_each, &mut outputs, |nth, output| *output = Some(work(nth)));
    outputs.into_iter().flatten().collect()
}

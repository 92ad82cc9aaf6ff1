//! The order of arrival, seen through an upload budget of a few chunks a frame.

use crate::worlds::{Draft, Game, at};

/// A floor's one quad and its 33 × 33 corners.
pub const CHUNK_BYTES: u64 = 8 + 33 * 33 * 8;

#[test]
fn the_nearest_chunks_in_view_arrive_first() {
    let mut game = Game::new(&Draft::road(21, 0));
    game.limit_uploads(CHUNK_BYTES);
    let mut arrivals = Vec::new();
    for _ in 0..30 {
        game.frame(at(10.5 * 32.0));
        let new = game.resident().into_iter().find(|x| !arrivals.contains(x));
        arrivals.extend(new);
    }
    assert_eq!(arrivals.len(), 21);
    let (ahead, behind): (Vec<i32>, Vec<i32>) = arrivals.iter().partition(|&&x| x >= 10);
    assert!(ahead.is_sorted() && behind.iter().rev().is_sorted(), "{arrivals:?}");
    let when = |x| arrivals.iter().position(|&arrived| arrived == x);
    assert!(when(16) < when(8), "{arrivals:?}");
}

#[test]
fn no_frame_admits_more_than_the_upload_budget() {
    let mut game = Game::new(&Draft::road(600, 0));
    game.limit_uploads(50 * CHUNK_BYTES + 100);
    let mut counts = vec![0];
    while !game.world.is_settled() {
        game.frame(at(0.0));
        counts.push(game.resident().len());
        assert!(counts.len() < 100);
    }
    let most = counts.windows(2).map(|pair| pair[1] - pair[0]).max();
    assert_eq!((most, counts.last()), (Some(50), Some(&600)));
}

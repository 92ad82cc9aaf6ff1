//! Finds assets that wait for each other, by depth-first search.
//!
//! The importer refuses cycles, but an index may be damaged, and mounted builds can combine into
//! one. The edge that closes a cycle always leads to a node that is waiting already. So the search
//! starts only from the few nodes that have added such an edge, and visits only waiting nodes.

use std::collections::HashMap;

use super::{Graph, node::Phase};
use crate::{Error, ErrorKind};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    /// It is on the path that is being searched, so an edge to it closes a cycle.
    OnPath,
    /// No cycle can be reached from it.
    Clear,
}

impl Graph {
    /// Fails one node of each cycle. The failure then spreads to the others, which wait for it.
    pub fn break_cycles(&mut self) {
        let mut marks = HashMap::new();
        while let Some(&candidate) = self.cycle_candidates.last() {
            // A candidate stays in the list until it reaches no cycle, because it may reach
            // several.
            let node = self.nodes.get(candidate);
            let waits = node.is_some_and(|node| node.phase == Phase::Waiting);
            let cycle = waits.then(|| self.find_cycle(candidate.index, &mut marks));
            let Some((index, need)) = cycle.flatten() else {
                self.cycle_candidates.pop();
                continue;
            };
            let message = format!(
                "it needs {}, which leads back to it; check the mounted builds for one that \
                 turns a dependency around",
                self.nodes[need].slot.name()
            );
            self.fail(index, Error::new(ErrorKind::Cycle, message));
        }
    }

    /// An edge of a cycle that can be reached from `start`.
    fn find_cycle(&self, start: u32, marks: &mut HashMap<u32, Mark>) -> Option<(u32, u32)> {
        if *marks.entry(start).or_insert(Mark::OnPath) == Mark::Clear {
            return None;
        }
        let mut path = vec![(start, self.nodes[start].needs.iter())];
        while let Some((index, needs)) = path.last_mut() {
            let index = *index;
            let Some(&need) = needs.find(|&&need| self.nodes[need].phase == Phase::Waiting) else {
                marks.insert(index, Mark::Clear);
                path.pop();
                continue;
            };
            match marks.get(&need) {
                Some(Mark::Clear) => {}
                Some(Mark::OnPath) => {
                    // These nodes have not been searched to the end, so the next search visits them
                    // again.
                    for (index, _) in &path {
                        marks.remove(index);
                    }
                    return Some((index, need));
                }
                None => {
                    marks.insert(need, Mark::OnPath);
                    path.push((need, self.nodes[need].needs.iter()));
                }
            }
        }
        None
    }
}

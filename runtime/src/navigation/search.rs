//! The shortest way between two spots, as seen from above: Polyanya, by Cui, Harabor and Grastien (2017).
//!
//! A search from triangle to triangle would bend its paths at whatever vertices the mesh happens to have.
//! This one is an A* over what can be seen from each corner, so only walls bend a path.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap},
};

use glam::{DVec2, DVec3};

use super::mesh::{Edge, Mesh, Spot};

/// The start, or a corner at which a way turns.
#[derive(Clone, Copy)]
struct Root {
    point: DVec3,
    /// The length of the way to it.
    cost: f64,
    seen_from: Option<Sight>,
}

/// A straight line from a root, by the last window that it passed.
#[derive(Clone, Copy)]
struct Sight {
    root: usize,
    window: Option<usize>,
}

/// The part of an edge that is seen between two directions, looking into its triangle.
#[derive(Clone, Copy)]
struct Window {
    sight: Sight,
    edge: Edge,
    left: DVec2,
    right: DVec2,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    /// Goes from a root to the goal, which is in one of its triangles.
    Arrive {
        root: usize,
    },
    Look {
        window: usize,
    },
    /// Looks into the triangles round a root from `first` to `last`, which it hid from the root before.
    Turn {
        root: usize,
        first: Edge,
        last: Edge,
        is_left: bool,
    },
}

struct Search<'a> {
    mesh: &'a Mesh,
    goal: Spot,
    roots: Vec<Root>,
    windows: Vec<Window>,
    /// By the bits of the least length that a way through it can have.
    open: BinaryHeap<Reverse<(u64, Step)>>,
    /// The shortest way yet to each turn, by its last triangle and its side.
    costs: HashMap<(Edge, bool), f64>,
}

/// The points at which the way turns or crosses an edge, from start to goal.
pub(super) fn shortest_way(mesh: &Mesh, start: Spot, goal: Spot) -> Option<Vec<DVec3>> {
    if start.triangle == goal.triangle {
        return Some(vec![start.point, goal.point]);
    }
    // From a point on an edge, that edge could not be looked through.
    let [a, b, c] = mesh.corners(start.triangle);
    let point = start.point.lerp((a + b + c) / 3.0, 1e-5);
    let roots = vec![Root { point, cost: 0.0, seen_from: None }];
    let mut search = Search {
        mesh,
        goal,
        roots,
        windows: Vec::new(),
        open: BinaryHeap::new(),
        costs: HashMap::new(),
    };
    let sight = Sight { root: 0, window: None };
    for edge in start.triangle.around_triangle() {
        let [right, left] = [edge, edge.next()].map(|end| (mesh.start(end) - point).truncate());
        search.look_through(sight, edge, left, right);
        search.see_corner(sight, edge);
    }
    let mut points = search.run().map(|sight| search.trace_back(sight))?;
    *points.last_mut()? = start.point;
    points.reverse();
    Some(points)
}

impl Search<'_> {
    /// The line that reaches the goal.
    fn run(&mut self) -> Option<Sight> {
        loop {
            let Reverse((_, step)) = self.open.pop()?;
            match step {
                Step::Arrive { root } => return Some(Sight { root, window: None }),
                Step::Look { window: index } => {
                    let window = self.windows[index];
                    let sight = Sight { window: Some(index), ..window.sight };
                    if window.edge.triangle() == self.goal.triangle {
                        return Some(sight);
                    }
                    self.look_across(sight, window);
                }
                Step::Turn { root, first, last, is_left } => {
                    if self.costs.get(&(last, is_left)) == Some(&self.roots[root].cost) {
                        self.turn(root, [first, last], is_left);
                    }
                }
            }
        }
    }

    /// Passes a window on to the other two edges of its triangle.
    fn look_across(&mut self, sight: Sight, Window { edge, left, right, .. }: Window) {
        let apex = (self.mesh.start(edge.previous()) - self.roots[sight.root].point).truncate();
        let (past_right, before_left) = (right.perp_dot(apex), apex.perp_dot(left));
        if past_right > 0.0 {
            self.look_through(
                sight,
                edge.next(),
                if before_left > 0.0 { apex } else { left },
                right,
            );
        }
        if before_left > 0.0 {
            self.look_through(
                sight,
                edge.previous(),
                left,
                if past_right > 0.0 { apex } else { right },
            );
        }
        if past_right >= 0.0 && before_left >= 0.0 {
            self.see_corner(sight, edge.previous());
        }
    }

    fn look_through(&mut self, sight: Sight, exit: Edge, left: DVec2, right: DVec2) {
        let Some(edge) = self.mesh.twin(exit) else {
            return;
        };
        let (window, root) = (Window { sight, edge, left, right }, self.roots[sight.root]);
        let gate = self.gate(&window, self.goal.point);
        let cost = root.cost + distance(root.point, gate) + distance(gate, self.goal.point);
        self.open.push(Reverse((cost.to_bits(), Step::Look { window: self.windows.len() })));
        self.windows.push(window);
    }

    /// Queues a turn round the start of `spoke`, if a wall there hides something.
    fn see_corner(&mut self, sight: Sight, spoke: Edge) {
        if !self.mesh.may_start_at_wall(spoke) {
            return;
        }
        let (point, from) = (self.mesh.start(spoke), self.roots[sight.root]);
        let ahead = (point - from.point).truncate();
        for is_left in [true, false] {
            // Going round the corner from behind, the hidden triangles are those from straight ahead on.
            let (mut first, mut last) = (None, spoke);
            while let Some(next) = self.rotate(last, is_left) {
                if next == spoke {
                    return;
                }
                let far = self.mesh.start(far_spoke(next, is_left)) - point;
                let is_hidden =
                    ahead.perp_dot(far.truncate()) * if is_left { 1.0 } else { -1.0 } > 0.0;
                (first, last) = (first.or(is_hidden.then_some(next)), next);
            }
            let cost = from.cost + ahead.length();
            if let Some(first) = first
                && self.costs.get(&(last, is_left)).is_none_or(|&known| cost < known - 1e-6)
            {
                self.costs.insert((last, is_left), cost);
                let step = Step::Turn { root: self.roots.len(), first, last, is_left };
                self.open
                    .push(Reverse(((cost + distance(point, self.goal.point)).to_bits(), step)));
                self.roots.push(Root { point, cost, seen_from: Some(sight) });
            }
        }
    }

    fn turn(&mut self, root: usize, [first, last]: [Edge; 2], is_left: bool) {
        let Root { point, cost, seen_from } = self.roots[root];
        let ahead = seen_from.map(|sight| (point - self.roots[sight.root].point).truncate());
        let (sight, mesh) = (Sight { root, window: None }, self.mesh);
        let mut next = Some(first);
        while let Some(spoke) = next {
            if spoke.triangle() == self.goal.triangle {
                let cost = cost + distance(point, self.goal.point);
                self.open.push(Reverse((cost.to_bits(), Step::Arrive { root })));
            }
            let [mut right, mut left] =
                [spoke.next(), spoke.previous()].map(|end| (mesh.start(end) - point).truncate());
            if let Some(ahead) = ahead.filter(|_| spoke == first) {
                *if is_left { &mut right } else { &mut left } = ahead;
            }
            self.look_through(sight, spoke.next(), left, right);
            self.see_corner(sight, far_spoke(spoke, is_left));
            next = self.rotate(spoke, is_left).filter(|_| spoke != last);
        }
    }

    /// The edge of the next triangle that starts at the same vertex.
    fn rotate(&self, spoke: Edge, is_left: bool) -> Option<Edge> {
        if is_left {
            self.mesh.twin(spoke.previous())
        } else {
            self.mesh.twin(spoke).map(Edge::next)
        }
    }

    /// The point of a window through which the way from its root to `target` is shortest.
    fn gate(&self, window: &Window, target: DVec3) -> DVec3 {
        let (start, end) = (self.mesh.start(window.edge), self.mesh.start(window.edge.next()));
        let [along, root, target] = [end, self.roots[window.sight.root].point, target]
            .map(|point| (point - start).truncate());
        let share_towards = |direction: DVec2| root.perp_dot(direction) / along.perp_dot(direction);
        // Unsigned distances from the edge mirror a target that lies on the root's side.
        let (before, beyond) = (along.perp_dot(root).abs(), along.perp_dot(target).abs());
        let straight = along.dot(root * beyond + target * before)
            / (along.length_squared() * (before + beyond));
        let share = straight.max(share_towards(window.left)).min(share_towards(window.right));
        // With `max` and `min`, the NaN of a line along the edge gives way to a number.
        start.lerp(end, 1f64.min(share).max(0.0))
    }

    /// The points of the way that ends with `sight`, from the goal back to the start.
    fn trace_back(&self, sight: Sight) -> Vec<DVec3> {
        let (mut points, mut next) = (vec![self.goal.point], Some(sight));
        while let Some(Sight { root, window }) = next {
            let point;
            (point, next) = match window.map(|index| &self.windows[index]) {
                Some(window) => (self.gate(window, points[points.len() - 1]), Some(window.sight)),
                None => (self.roots[root].point, self.roots[root].seen_from),
            };
            points.push(point);
        }
        points
    }
}

/// The edge that starts at the corner which a rotation round the start of `spoke` passes last.
fn far_spoke(spoke: Edge, is_left: bool) -> Edge {
    if is_left { spoke.previous() } else { spoke.next() }
}

fn distance(a: DVec3, b: DVec3) -> f64 {
    a.truncate().distance(b.truncate())
}

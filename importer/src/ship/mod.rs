//! What a platform ships: only what its roots reach, and no more than its budgets allow.

mod budgets;
mod complete;
mod roots;

pub(crate) use self::{budgets::over_budget, complete::keep_complete, roots::keep_reached};

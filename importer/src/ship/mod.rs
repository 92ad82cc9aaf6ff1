//! What a platform ships: only what its roots reach, and no more than its budgets allow.

mod budgets;
mod roots;

pub(crate) use self::{budgets::over_budget, roots::keep_reached};

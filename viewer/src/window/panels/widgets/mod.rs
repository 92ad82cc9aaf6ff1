//! The look that all panels share: colours, tables, graphs and numbers.

pub mod plot;
pub mod theme;
pub mod units;

//! PostgreSQL's types, and the values that each takes unchanged, whether they go by its own protocol or by ODBC.

pub mod calendar;
pub mod encode;
mod interval;
pub mod normalize;
pub mod type_tree;
pub mod types;

//! PostgreSQL's types, and the values that each takes unchanged, whether they go by its own protocol or by ODBC.

pub mod calendar;
pub mod encode;
pub mod form;
mod interval;
mod respell;
pub mod respelling;
pub mod types;

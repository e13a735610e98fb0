//! The Rust SDK and the stock transforms, from the host's side of the border.

mod parameters;
mod pump;
mod rows;
mod stock;
mod support;

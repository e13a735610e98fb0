//! The Rust SDK and the stock transforms, from the host's side of the border.

mod driver;
mod parameters;
mod rows;
mod stock;

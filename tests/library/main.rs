//! The `dtspump` crate, used as a program that embeds it would.

mod harness;
mod isolation;
mod jobs;
mod streams;
mod support;

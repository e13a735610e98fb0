//! End-to-end tests: the real command, in scratch folders.

mod command;
mod packages;
mod support;

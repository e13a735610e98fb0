//! End-to-end tests: the real command, in scratch folders.

mod support;

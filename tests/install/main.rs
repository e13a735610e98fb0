//! Builds and installs the working tree in each way that docs/install.md gives, and uses the result.

mod features;
mod routes;
mod support;
mod tree;

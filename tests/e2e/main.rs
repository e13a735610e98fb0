//! End-to-end tests: the real command, in scratch folders.

mod bindings;
mod columns;
mod command;
mod crashes;
mod model;
mod packages;
mod phases;
mod postgres_server;
mod preview;
mod probe;
mod rejects;
mod safety;
mod saving;
mod scripts;
mod scripts_jscript;
mod scripts_objects;
mod sizes;
mod statuses;
mod stock;
mod support;

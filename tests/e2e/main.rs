//! End-to-end tests: the real command, in scratch folders.

mod bindings;
mod columns;
mod command;
mod compression;
mod copy_flags;
mod crashes;
mod database;
mod examples;
#[cfg(feature = "excel")]
mod excel;
mod format_pairs;
mod frozen;
mod globs;
mod inference;
mod json_lines;
mod kit;
mod lookups;
mod manual;
mod mariadb_server;
mod memcheck;
mod model;
#[cfg(feature = "odbc")]
mod odbc;
mod packages;
#[cfg(feature = "parquet")]
mod parquet;
mod phases;
mod plugin_check;
mod postgres;
mod postgres_server;
mod preview;
mod probe;
mod queries;
mod reader;
mod rejects;
mod restart;
mod restart_kills;
mod safety;
mod saving;
mod scripts;
mod scripts_databases;
mod scripts_jscript;
mod scripts_objects;
mod sizes;
mod statuses;
mod stock;
mod support;
mod tables;
mod text_files;
mod text_support;
mod tutorials;

//! The bundled plugins, through the real binary. `files.rs` has the rest of the `files` plugin.

mod calculator;
mod data;
mod documents;
mod first_start;
mod flow;
mod git;
mod git_guards;
mod knowledge;
mod llm;
mod python;
mod repository;
mod searching;
mod shell;
mod site;
mod tasks;
mod web;

//! The bundled plugins other than `files`, through the real binary.

mod calculator;
mod first_start;
mod flow;
mod git;
mod git_guards;
mod knowledge;
mod llm;
mod python;
mod repository;
mod shell;
mod site;
mod tasks;
mod web;

//! The bundled plugins other than `files`, through the real binary.

mod first_start;
mod flow;
mod knowledge;
mod python;
mod small;
mod tasks;

//! Whole runs, from a typed line to a paper.

mod models;
mod review;
mod workflows;

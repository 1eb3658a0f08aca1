//! Whole runs, from a typed line to a paper.

mod approval;
mod assistant;
mod corrections;
mod editing;
mod fork;
mod lessons;
mod models;
mod review;
mod techniques;
mod workflows;

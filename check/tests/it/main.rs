//! The checks on ops that are wrong on purpose, and on all that are built in.

mod built_in;
mod drawing;
mod faults;

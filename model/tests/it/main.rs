//! Shape rules, written as `op!` writes them.

mod rule_errors;
mod rule_properties;
mod rules;
mod support;

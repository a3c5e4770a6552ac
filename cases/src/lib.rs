//! Seeded uses of any op, drawn from its definition.
//!
//! A use starts with nothing known of its operands, and learns one rank, size or element at a
//! time, each of which the op's own rule must accept. So no op needs a generator of its own.

mod case;
mod draw;

pub use case::Case;
pub use draw::{Drawer, Style};

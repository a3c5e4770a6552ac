//! TensorFlow's GraphDef, read and written.

mod export;
mod function_attrs;
mod import;
mod library;

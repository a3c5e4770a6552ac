//! The `op!` macro of opsmith. Use it through the `opsmith` crate.

use proc_macro::TokenStream;

/// Defines ops. It expands to a module, named after the dialect, with a typed builder, shape
/// function, verifier and kernel signature for each op.
#[proc_macro]
pub fn op(block: TokenStream) -> TokenStream {
    opsmith_syntax::expand::block(block.into()).into()
}

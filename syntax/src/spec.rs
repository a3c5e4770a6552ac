//! TensorFlow's `REGISTER_OP` language: a chain of method calls whose strings hold specs.
//!
//! [`interpret`] knows nothing of how a chain was written down, so C++ files and `op!` share it.

mod chain;
mod default;
mod doc;
mod escape;
mod flaw;
mod parse;
mod print;
mod shape_fn;
mod tensor;
#[cfg(test)]
mod tests;
mod text;

pub use chain::{Argument, Call, ChainError, Interpreted, Site, interpret, is_op_name};
pub use escape::unescape;
pub use flaw::Flaw;
pub use parse::is_arg_name;
pub use print::print;
pub use shape_fn::same_shapes;

/// The macros that start a chain.
pub const MACROS: [&str; 2] = ["REGISTER_OP", "REGISTER_SYSTEM_OP"];

/// The attr spec that one of TensorFlow's helpers, such as `GetPaddingAttrString`, returns.
pub fn attr_helper(function: &str) -> Option<&'static str> {
    Some(match function {
        "GetPaddingAttrString" => "padding: {'SAME', 'VALID'}",
        "GetPaddingAttrStringWithExplicit" => "padding: {'SAME', 'VALID', 'EXPLICIT'}",
        "GetExplicitPaddingsAttrString" => "explicit_paddings: list(int) = []",
        "GetMirrorPadModeAttrString" => "mode: {'REFLECT', 'SYMMETRIC'}",
        "GetConvnetDataFormatAttrString" => "data_format: {'NHWC', 'NCHW'} = 'NHWC'",
        "GetConvnet3dDataFormatAttrString" => "data_format: {'NDHWC', 'NCDHW'} = 'NDHWC'",
        "GetConvnetDataFormat2D3DAttrString" => {
            "data_format: {'NHWC', 'NCHW', 'NDHWC', 'NCDHW'} = 'NHWC'"
        }
        "GetConvnetFilterFormatAttrString" => "filter_format: {'HWIO', 'OIHW'} = 'HWIO'",
        "GetConvnet3dFilterFormatAttrString" => "filter_format: {'DHWIO', 'OIDHW'} = 'DHWIO'",
        _ => return None,
    })
}

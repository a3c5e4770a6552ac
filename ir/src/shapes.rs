//! Shape functions of built-in ops that the signature language cannot state.

mod backward;
mod bitcast;
mod diagonals;
mod einsum;
mod gather;
mod indexing;
mod padding;
mod slice;
mod sliding;
mod stated;

pub use backward::{
    avg_pool2d_grad, avg_pool3d_grad, conv2d_backprop_filter, conv3d_backprop_filter,
    conv3d_backprop_input, depthwise_backprop_filter, depthwise_backprop_input, max_pool2d_grad,
    max_pool3d_grad,
};
pub use bitcast::bitcast;
pub use diagonals::{matrix_diag, matrix_diag_part, matrix_set_diag};
pub use einsum::{Equation, Label, einsum};
pub use gather::{GatherAxes, gather};
pub use indexing::{gather_nd, scatter_nd, tensor_scatter, unsorted_segments};
pub use padding::{batch_to_space, depth_to_space, pad, space_to_batch, space_to_depth, unpad};
pub use slice::{Cut, StridedSlice, slice, split_v, strided_slice};
pub use sliding::{
    Slide, Sliding, conv2d, conv2d_backprop_input, conv3d, depthwise_conv2d, image_patches, pool2d,
    pool3d,
};
pub use stated::{ensure_shape, equality, shape_n};

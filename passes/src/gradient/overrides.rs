//! The ops to which TensorFlow has given another gradient. A program holds only that one's name.

use opsmith_generated::tf;
use opsmith_ir::{Embedded, Op, ValueId};
use opsmith_model::{BStr, DType, Error, FromAttr};

const ATTR: &str = "_gradient_op_type";

pub(super) enum Override {
    /// The gradient of `Identity`.
    StraightThrough,
    /// A rule that only Python has, with the error for a gradient that gets to it.
    Unknown(Error),
}

impl Override {
    /// `None` if the op's usual gradient is right.
    pub fn of(op: Op<'_>) -> Option<Self> {
        let name = <&BStr>::from_attr(op.stored_attrs().get(ATTR)?)?;
        // Some versions of TensorFlow register the usual gradient of each call under a name.
        let is_usual_call = op.runs_functions() && name.starts_with(b"PartitionedCall");
        if name == op.op_name() || is_usual_call || wraps_stock_activation(op) {
            return None;
        }
        if name == "Identity" && (op.operands().len(), op.results().len()) == (1, 1) {
            return Some(Self::StraightThrough);
        }
        Some(Self::Unknown(Error::invalid(format_args!(
            "its gradient is `{name}`, a custom rule that the program does not hold; take the \
             gradient in TensorFlow, or remove the attr `{ATTR}` to differentiate the ops as they are"
        ))))
    }
}

/// Whether this is how `tf.nn.silu`, or `tf.tanh` of an f64, ends. Their rules are the true gradients.
fn wraps_stock_activation(op: Op<'_>) -> bool {
    let graph = op.graph();
    let operands_of = |value: ValueId, def: &Embedded| {
        graph.producer(value).ok().filter(|it| it.is(def)).map_or(&[][..], Op::operands)
    };
    match *op.operands() {
        _ if !op.is(tf::IdentityNView::DEF) => false,
        [y, x] => {
            operands_of(y, tf::TanhView::DEF) == [x]
                && graph.ty(x).is_ok_and(|it| it.dtype() == Some(DType::F64))
        }
        [y, x, beta] => {
            let &[features, gate] = operands_of(y, tf::MulView::DEF) else { return false };
            let &[logits] = operands_of(gate, tf::SigmoidView::DEF) else { return false };
            // `canonicalize` leaves out a `beta` of 1.
            features == x && (logits == x || operands_of(logits, tf::MulView::DEF) == [beta, x])
        }
        _ => false,
    }
}

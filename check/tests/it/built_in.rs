//! Every built-in op on plain tensors.

use opsmith::ir::Dialect;
use opsmith::{Result, Runtime, tf};
use opsmith_check::{Check, Property};
use std::env;

fn check() -> Check {
    Check::on(&Runtime::new())
        // These have no kernel.
        .without(tf::_XlaHostComputeMlirView::DEF)
        .without(tf::_XlaRecvAtHostView::DEF)
        .without(tf::_XlaSendFromHostView::DEF)
        // Chance writes no module, and seldom makes a slice of just the right shape.
        .without(tf::MlirPassthroughOpView::DEF)
        .without(tf::StridedSliceGradView::DEF)
        // It would print each case.
        .without(tf::PrintV2View::DEF)
        // As in TensorFlow, these are not the true gradients. The last takes labels to sum to 1.
        .skip(tf::StopGradientView::DEF, Property::Gradient)
        .skip(tf::FakeQuantWithMinMaxArgsView::DEF, Property::Gradient)
        .skip(tf::FakeQuantWithMinMaxVarsView::DEF, Property::Gradient)
        .skip(tf::FakeQuantWithMinMaxVarsPerChannelView::DEF, Property::Gradient)
        .skip(tf::CropAndResizeView::DEF, Property::Gradient)
        .skip(tf::ScaleAndTranslateView::DEF, Property::Gradient)
        .skip(tf::TensorScatterUpdateView::DEF, Property::Gradient)
        .skip(tf::SoftmaxCrossEntropyWithLogitsView::DEF, Property::Gradient)
}

#[test]
fn every_op_meets_its_definition() -> Result<()> {
    let number = |name, usual| env::var(name).map_or(usual, |it| it.parse().expect("a number"));
    let check = check().cases(number("OPSMITH_CASES", 8)).seed(number("OPSMITH_SEED", 0) as u64);
    let mut ops = tf::DIALECT.ops.to_vec();
    if let Ok(only) = env::var("OPSMITH_OPS") {
        ops.retain(|op| only.split(' ').any(|name| name == op.get().name));
    }
    let all = ops.len();
    let tallies = check.dialect(&Dialect { ops: ops.leak(), ..tf::DIALECT })?;

    let ran: usize = tallies.iter().map(|(_, it)| it.ran).sum();
    let differentiated = tallies.iter().filter(|(_, it)| it.derivatives > 0).count();
    println!("{} of {all} ops ran {ran} cases; {differentiated} had a gradient", tallies.len());
    if all == tf::DIALECT.ops.len() {
        assert!(tallies.len() >= 270 && differentiated >= 160, "the cases reach too few ops");
    }
    Ok(())
}

//! The values that pass into and out of the regions of TensorFlow's ops.

use crate::graph::executor::{FETCH, GRAPH, ISLAND, YIELD, is_node};
use crate::{Block, Op};
use opsmith_model::words::commas;
use opsmith_model::{DType, Result, Shape, Type, ensure};

pub(super) fn check(op: Op) -> Result<()> {
    ensure!(!is_node(op.full_name()) || op.is_in_dataflow(), "must be directly inside {GRAPH}");
    let mut blocks = op.held().filter_map(|region| region.blocks().next());
    match (op.full_name(), op.body()) {
        (name @ (GRAPH | ISLAND), Some(body)) => {
            let wanted = if name == GRAPH { FETCH } else { YIELD };
            let ends_well = body.ops().next_back().is_some_and(|end| end.full_name() == wanted);
            ensure!(ends_well, "its region must end in {wanted}");
            let results = &op.result_types()?[..op.data_results().len()];
            agree("its region gives", &passed(body)?, results, |a, b| a == b)
        }
        ("tf.IfRegion" | "tf.CaseRegion", body) => {
            ensure!(body.is_some(), "it must have a region");
            let results = op.result_types()?;
            blocks.try_for_each(|it| agree("a region gives", &passed(it)?, &results, may_be_equal))
        }
        ("tf.WhileRegion", _) => {
            let (Some(cond), Some(body)) = (blocks.next(), blocks.next()) else { return Ok(()) };
            loop_types(op, cond, body)
        }
        _ => Ok(()),
    }
}

fn loop_types(op: Op, cond: Block, body: Block) -> Result<()> {
    let results = op.result_types()?;
    agree("it takes", &op.operand_types()?, &results, |a, b| a.dtype() == b.dtype())?;
    for (block, source) in [(cond, "its condition takes"), (body, "its body takes")] {
        let arguments = block.arguments().iter().map(|&it| op.graph().written_type(it));
        agree(source, &arguments.collect::<Result<Vec<_>>>()?, &results, may_be_equal)?;
    }
    agree("its body gives", &passed(body)?, &results, may_be_equal)?;
    // The values of the loop may follow the condition.
    let values = cond.passed().get(1..).unwrap_or_default();
    ensure!(
        values.is_empty() || values.iter().copied().eq(cond.arguments().iter().map(|it| it.id())),
        "its condition must give its own arguments after the flag, or nothing"
    );
    let (flag, given) = (Type::Tensor(DType::Bool, Shape::scalar()), passed(cond)?);
    let wanted = [&[&flag], &results[..if given.len() > 1 { results.len() } else { 0 }]].concat();
    agree("its condition gives", &given, &wanted, may_be_equal)
}

fn passed<'a>(block: Block<'a>) -> Result<Vec<&'a Type>> {
    block.ops().next_back().map_or(Ok(Vec::new()), Op::operand_types)
}

fn may_be_equal(a: &Type, b: &Type) -> bool {
    a.dtype() == b.dtype() && a.shape().merge(b.shape()).is_some()
}

fn agree(
    source: &str,
    found: &[&Type],
    wanted: &[&Type],
    fits: fn(&Type, &Type) -> bool,
) -> Result<()> {
    let do_agree = found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| fits(a, b));
    ensure!(do_agree, "{source} ({}), not ({})", commas(found), commas(wanted));
    Ok(())
}

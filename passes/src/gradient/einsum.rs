//! The gradient of `Einsum`, whose equation no expression can take apart.

use opsmith_generated::tf;
use opsmith_ir::{Composer, Graph, OpId, Result, Value};
use opsmith_model::bail;

const ELLIPSIS: &str = "...";

pub(super) fn gradient(
    graph: &mut Graph,
    op: OpId,
    seeds: &[Option<Value>],
) -> Result<Vec<Option<Value>>> {
    let view = tf::EinsumView::verify(graph.op(op)?)?;
    let (operands, mut equation) = (view.inputs(), view.equation().to_string().replace(' ', ""));
    // Unless the output has it, an ellipsis stands for no axis.
    if equation.rsplit('>').next().is_some_and(|output| !output.contains(ELLIPSIS)) {
        equation = equation.replace(ELLIPSIS, "");
    }
    let (Some((inputs, output)), Some(seed)) = (equation.split_once("->"), seeds[0]) else {
        bail!("the equation {equation:?} has no output");
    };
    let terms: Vec<_> = inputs.split(',').zip(operands).collect();
    let each = (0..terms.len()).map(|at| {
        let mut others = terms.clone();
        let own = std::mem::replace(&mut others[at], (output, seed));
        for_operand(graph, own, &others).map(Some)
    });
    each.collect()
}

/// An operand with its labels.
type Term<'a> = (&'a str, Value);

fn einsum(graph: &mut Graph, terms: &[Term<'_>], output: &str) -> Result<Value> {
    let (labels, operands): (Vec<_>, Vec<_>) = terms.iter().copied().unzip();
    if labels == [output] {
        return Ok(operands[0]);
    }
    tf::einsum(operands, format!("{}->{output}", labels.join(","))).build(graph)
}

/// The gradient of one operand, from the other and from the gradient of the result.
fn for_operand(graph: &mut Graph, own: Term<'_>, others: &[Term<'_>]) -> Result<Value> {
    let is_elsewhere = |label: &char| others.iter().any(|it| it.0.contains(*label));
    let is_first = |&(at, label): &(usize, char)| label != '.' && own.0.find(label) == Some(at);
    let labels: String = own.0.char_indices().filter(is_first).map(|it| it.1).collect();
    let batch = if is_elsewhere(&'.') { ELLIPSIS } else { "" };

    // The operand with its ellipsis first, and no label twice.
    let plain = format!("{}{labels}", if own.0.contains(ELLIPSIS) { ELLIPSIS } else { "" });
    let plain = (&*plain, einsum(graph, &[own], &plain)?);
    let shared = format!("{batch}{}", labels.chars().filter(is_elsewhere).collect::<String>());
    let mut gradient = einsum(graph, others, &shared)?;
    if !labels.chars().all(|label| is_elsewhere(&label)) {
        let ones = (plain.0, tf::ones_like(plain.1).build(graph)?);
        gradient = einsum(graph, &[(&shared, gradient), ones], &format!("{batch}{labels}"))?;
    }
    if !batch.is_empty() {
        gradient = unbroadcast(graph, gradient, plain.1)?;
    }
    einsum(graph, &[(plain.0, gradient)], own.0)
}

/// Sums `g` down to the shape of `x`, as the gradient of a `BroadcastTo` does.
fn unbroadcast(graph: &mut Graph, g: Value, x: Value) -> Result<Value> {
    let wide = tf::broadcast_to(x, tf::shape(g).build(graph)?).build(graph)?;
    let op = graph.producer(wide)?;
    let (bound, operands) = (op.bind()?, op.operands().to_vec());
    let mut composer = Composer::new(graph, tf::BroadcastToView::DEF.get(), &bound, &operands);
    let summed = composer.gradient(&[wide.id()], &[Some(g.id())], &[true, false])?;
    graph.typed(summed[0].unwrap_or(g.id()))
}

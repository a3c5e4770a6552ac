//! The equations of `Einsum`.

use opsmith_model::rule::{Inferred, ShapeContext};
use opsmith_model::{BStr, Dim, Dims, Result, Shape, bail, ensure};

/// The name of an axis in an [`Equation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    /// A letter.
    Named(char),
    /// An axis that `...` stands for, counted from the last. These broadcast.
    Elided(usize),
}

/// An equation such as `...ab,bc->...ac`, with a label for each axis.
pub struct Equation {
    /// The labels of each operand.
    pub inputs: Vec<Vec<Label>>,
    /// The labels of the result.
    pub output: Vec<Label>,
}

const ELLIPSIS: &str = "...";

impl Equation {
    /// Reads an equation for operands of these ranks.
    pub fn parse(equation: &BStr, ranks: &[usize]) -> Result<Self> {
        let text = equation.to_string();
        let Some((terms, result)) = text.split_once("->") else {
            bail!("the equation `{text}` has no `->`");
        };
        let terms: Vec<_> = terms.split(',').collect();
        let fits = terms.len() == ranks.len() && terms.len() <= 2;
        ensure!(fits, "the equation `{text}` needs a term for each of one or two operands");
        let (mut inputs, mut most_elided) = (Vec::new(), 0);
        for (term, &rank) in terms.into_iter().zip(ranks) {
            let elided = rank.saturating_sub(labels(term, 0)?.len());
            let labels = labels(term, elided)?;
            ensure!(labels.len() == rank, "the term `{term}` does not suit rank {rank}");
            inputs.push(labels);
            most_elided = most_elided.max(elided);
        }
        let keeps_elided = most_elided == 0 || result.contains(ELLIPSIS);
        ensure!(keeps_elided, "the result of `{text}` needs `{ELLIPSIS}`");
        let output = labels(result, most_elided)?;
        let is_given = |label| inputs.iter().any(|term| term.contains(label));
        ensure!(output.iter().all(is_given), "the result of `{text}` has a label of no operand");
        Ok(Self { inputs, output })
    }

    /// The size that the operands' shapes give to a label.
    fn size(&self, label: Label, shapes: &[&[Dim]]) -> Result<Dim> {
        let axes = self.inputs.iter().flatten().zip(shapes.iter().copied().flatten());
        let mut sizes =
            axes.filter(|axis| *axis.0 == label).map(|axis| Shape::from_iter([*axis.1]));
        let first = sizes.next().unwrap_or_default();
        let size = sizes.try_fold(first, |all, next| match label {
            Label::Named(_) => all.merge(&next),
            Label::Elided(_) => all.broadcast(&next),
        });
        match (size, label) {
            (Some(size), _) => Ok(size.element_count()),
            (None, Label::Named(letter)) => bail!("the axes called `{letter}` differ in size"),
            (None, Label::Elided(_)) => bail!("the axes of `{ELLIPSIS}` do not broadcast"),
        }
    }
}

fn labels(term: &str, elided: usize) -> Result<Vec<Label>> {
    let (before, elided, after) = match term.split_once(ELLIPSIS) {
        Some((before, after)) => (before, elided, after),
        None => (term, 0, ""),
    };
    let is_plain = !before.contains('.') && !after.contains(['.', ',']);
    ensure!(
        is_plain && term.len() < 1 << 10,
        "`{term}` is not letters and at most one `{ELLIPSIS}`"
    );
    let [before, after] = [before, after].map(|letters| letters.chars().map(Label::Named));
    Ok(before.chain((0..elided).rev().map(Label::Elided)).chain(after).collect())
}

/// The size of each label of the equation's result.
pub fn einsum(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    let text = cx.attr::<&BStr>("equation")?.to_string();
    let (terms, result) = text.split_once("->").unwrap_or((&text, ""));
    let mut shapes = Vec::new();
    for (operand, term) in cx.operands.iter().zip(terms.split(',').chain(std::iter::repeat(""))) {
        shapes.push(match operand.ty.shape().0.clone() {
            Some(dims) => dims,
            None if term.contains(ELLIPSIS) && result.contains(ELLIPSIS) => {
                return Ok(vec![Inferred::default()]);
            }
            None => Dims::from_elem(None, labels(term, 0)?.len()),
        });
    }
    let shapes: Vec<_> = shapes.iter().map(Dims::as_slice).collect();
    let ranks: Vec<_> = shapes.iter().map(|dims| dims.len()).collect();
    let equation = Equation::parse(cx.attr("equation")?, &ranks)?;
    let size = |label: &Label| equation.size(*label, &shapes);
    equation.inputs.iter().flatten().try_for_each(|label| size(label).map(drop))?;
    Ok(vec![equation.output.iter().map(size).collect::<Result<Shape>>()?.into()])
}

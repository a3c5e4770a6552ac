//! The formula of a group of nodes.

use super::Source;
use super::roles::Kind;
use super::specialize::{Node, Program, constant};
use crate::Sizes;
use crate::routines::{Role, known_type};
use crate::task::elementwise_shapes;
use opsmith_model::body::{Binary, Formula, Instr, Reg, Scalar, Term};
use opsmith_model::{DType, Real, Result, Tensor, bf16, f16};
use rustc_hash::FxHashMap;

/// A formula, while nodes are added to it.
pub(super) struct Fused<'a, 'g> {
    program: &'a Program<'g>,
    pub formula: Formula,
    /// Each input, and the shape in which it is read.
    pub inputs: Vec<(Source, Sizes)>,
    /// The steps that read registers, in those shapes.
    read: FxHashMap<(usize, Sizes), Reg>,
    /// The steps that give the results of the nodes.
    computed: FxHashMap<usize, Reg>,
}

impl<'a, 'g> Fused<'a, 'g> {
    pub fn new(program: &'a Program<'g>) -> Self {
        let (formula, inputs, read, computed) = Default::default();
        Self { program, formula, inputs, read, computed }
    }

    /// Adds a node that [is a formula](Kind::is_formula), and tells whether it can fail in a run.
    pub fn add(&mut self, node: &Node<'_>, kind: &Kind) -> Result<bool> {
        let start = self.formula.instrs.len();
        let results = if let Kind::Role(Role::Formula(build)) = kind {
            let operands: Sizes = node.inputs.iter().map(|input| self.whole(input)).collect();
            vec![build(&mut self.formula, &operands)]
        } else {
            let (bound, body) =
                node.bound.as_ref().zip(node.def.body()).expect("it is a bound body");
            let (shapes, _) =
                elementwise_shapes(node.def, bound, &self.program.operands(&node.inputs))?;
            let operands =
                node.inputs.iter().zip(shapes).map(|(input, shape)| self.value(input, shape));
            let operands: Sizes = operands.collect();
            body.inline(&mut self.formula, node.def, &bound.attrs, &operands)?
        };
        self.computed.extend(node.outputs.clone().zip(results));
        Ok(self.formula.instrs[start..].iter().any(can_fail))
    }

    /// Makes a value the next output.
    pub fn give(&mut self, source: &Source) {
        let reg = self.whole(source);
        self.formula.outputs.push(reg);
    }

    /// The step that gives a value in its own shape.
    pub fn whole(&mut self, source: &Source) -> Reg {
        self.value(source, known_type(&self.program.fact(source)).1)
    }

    fn value(&mut self, source: &Source, shape: Sizes) -> Reg {
        let key = source.register().map(|register| (register, shape.clone()));
        let known = key.as_ref().and_then(|key| self.computed.get(&key.0).or(self.read.get(key)));
        if let Some(&reg) = known {
            return reg;
        }
        let term = constant(source).and_then(scalar).map(Term::Const).unwrap_or_else(|| {
            self.inputs.push((source.clone(), shape));
            Term::Input(self.inputs.len() - 1)
        });
        let reg = self.formula.push(known_type(&self.program.fact(source)).0, term);
        self.read.extend(key.map(|key| (key, reg)));
        reg
    }
}

fn can_fail(Instr { dtype, term }: &Instr) -> bool {
    dtype.is_int() && matches!(term, Term::Binary(Binary::Div | Binary::Rem | Binary::Pow, ..))
}

/// A tensor's only element, so that a formula can be specialised for it.
fn scalar(tensor: &Tensor) -> Option<Scalar> {
    let float = |real: f64| Scalar::Float(Real(real));
    Some(match tensor.dtype() {
        _ if tensor.len() != 1 => return None,
        DType::F64 => float(tensor.elements().ok()?[0]),
        DType::F32 => float(tensor.elements::<f32>().ok()?[0].into()),
        DType::F16 => float(tensor.elements::<f16>().ok()?[0].into()),
        DType::BF16 => float(tensor.elements::<bf16>().ok()?[0].into()),
        DType::Bool => Scalar::Bool(tensor.elements().ok()?[0]),
        _ => Scalar::Int(tensor.to_ints().ok()?[0]),
    })
}

//! Checks a formula, and simplifies it to the operations that have kernels.
//!
//! In the result, every operation but a cast has operands of its own dtype. So a comparison of `f32`s
//! gives 0.0 or 1.0, and a choice between `f32`s takes such a condition: no step changes lane width.

use crate::reference::{Value, apply, computed_as};
use opsmith_model::body::{Binary, Formula, Instr, Reg, Term, Unary};
use opsmith_model::{DType, Error, Result, ensure};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// The largest constant exponent that becomes multiplications, each of which rounds.
const MAX_UNROLLED_POWER: u8 = 4;

/// A step whose constant, if any, is held as bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub dtype: DType,
    pub term: Term<u64>,
}

/// A simplified formula. No node is repeated, but some may be unused.
#[derive(Clone)]
pub struct Lowered {
    pub nodes: Vec<Node>,
    pub outputs: Vec<Reg>,
}

impl Lowered {
    /// Whether the outputs need each node.
    pub fn live(&self) -> Vec<bool> {
        let mut live = vec![false; self.nodes.len()];
        self.outputs.iter().for_each(|&reg| live[reg] = true);
        for (reg, node) in self.nodes.iter().enumerate().rev() {
            operands(&node.term).into_iter().for_each(|x| live[x] |= live[reg]);
        }
        live
    }
}

pub fn operands<C>(term: &Term<C>) -> SmallVec<[Reg; 3]> {
    match *term {
        Term::Input(_) | Term::Const(_) => smallvec![],
        Term::Unary(_, x) | Term::Cast(x) => smallvec![x],
        Term::Binary(_, x, y) => smallvec![x, y],
        Term::Select(condition, x, y) => smallvec![condition, x, y],
    }
}

/// The same operation on other steps.
pub fn renumbered(term: Term, new: impl Fn(Reg) -> Reg) -> Term {
    match term {
        Term::Input(_) | Term::Const(_) => term,
        Term::Unary(op, x) => Term::Unary(op, new(x)),
        Term::Binary(op, x, y) => Term::Binary(op, new(x), new(y)),
        Term::Select(condition, x, y) => Term::Select(new(condition), new(x), new(y)),
        Term::Cast(x) => Term::Cast(new(x)),
    }
}

/// Checks that `formula` is well formed and can be computed, and gives the dtype of each input that
/// it names.
pub fn check(formula: &Formula, inputs: usize) -> Result<Vec<Option<DType>>> {
    let mut dtypes = vec![None; inputs];
    for (reg, &Instr { dtype, term }) in formula.instrs.iter().enumerate() {
        if !(dtype.is_float() || dtype.is_int() || dtype == DType::Bool) {
            return Err(Error::not_implemented(format_args!("element-wise arithmetic on {dtype}")));
        }
        ensure!(operands(&term).iter().all(|&x| x < reg), "step {reg} reads a later step");
        let of = |reg: Reg| formula.instrs[reg].dtype;
        let typed = match term {
            Term::Input(input) => {
                ensure!(input < inputs, "step {reg} reads input {input} of {inputs}");
                *dtypes[input].get_or_insert(dtype) == dtype
            }
            Term::Const(_) | Term::Cast(_) => true,
            Term::Unary(op, x) => {
                let float_enough = of(x).is_float() || !op.needs_float();
                require(float_enough && (op == Unary::Not) == (of(x) == DType::Bool), op, of(x))?;
                of(x) == dtype
            }
            Term::Binary(op, x, y) => {
                let orders = op.is_comparison() || matches!(op, Binary::Min | Binary::Max);
                let logical = matches!(op, Binary::And | Binary::Or);
                require(orders || logical == (of(x) == DType::Bool), op, of(x))?;
                require(of(x).is_int() || !op.needs_int(), op, of(x))?;
                require(of(x).is_float() || op != Binary::Atan2, op, of(x))?;
                of(x) == of(y) && dtype == if op.is_comparison() { DType::Bool } else { of(x) }
            }
            Term::Select(condition, x, y) => {
                of(condition) == DType::Bool && of(x) == dtype && of(y) == dtype
            }
        };
        ensure!(typed, "the dtypes of step {reg}, {term:?}, do not agree");
    }
    let steps = formula.instrs.len();
    ensure!(formula.outputs.iter().all(|&reg| reg < steps), "an output names no step");
    Ok(dtypes)
}

fn require(defined: bool, op: impl std::fmt::Debug, dtype: DType) -> Result<()> {
    if defined { Ok(()) } else { Err(Error::not_implemented(format_args!("{op:?} of {dtype}"))) }
}

/// Simplifies a formula that has passed [`check`].
pub fn lower(formula: &Formula) -> Lowered {
    let mut builder = Builder::default();
    let mut lowered: Vec<Reg> = Vec::with_capacity(formula.instrs.len());
    for &Instr { dtype, term } in &formula.instrs {
        let lanes = computed_as(dtype);
        lowered.push(match term {
            Term::Input(input) => {
                let stored = builder.push(dtype, Term::Input(input));
                builder.cast(stored, lanes)
            }
            Term::Const(scalar) => builder.constant(lanes, Value::from(scalar).cast(dtype)),
            Term::Cast(x) if dtype == DType::Bool => builder.against_zero(Binary::Ne, lowered[x]),
            Term::Cast(x) if formula.instrs[x].dtype == DType::Bool => {
                builder.condition(lowered[x], lanes)
            }
            Term::Cast(x) => {
                let rounded = builder.cast(lowered[x], dtype);
                builder.cast(rounded, lanes)
            }
            Term::Unary(op, x) => builder.unary(op, lowered[x]),
            Term::Binary(op, x, y) => builder.binary(op, lowered[x], lowered[y]),
            Term::Select(condition, x, y) => {
                builder.select(lowered[condition], lowered[x], lowered[y])
            }
        });
    }
    let stored = |&reg: &Reg| builder.cast(lowered[reg], formula.instrs[reg].dtype);
    let outputs = formula.outputs.iter().map(stored).collect();
    Lowered { nodes: builder.nodes, outputs }
}

#[derive(Default)]
struct Builder {
    nodes: Vec<Node>,
    known: FxHashMap<Node, Reg>,
}

impl Builder {
    /// Adds a node, unless it is there already or folds to a constant.
    fn push(&mut self, dtype: DType, mut term: Term<u64>) -> Reg {
        let operands = operands(&term);
        if !operands.is_empty() && operands.iter().all(|&x| self.value(x).is_some()) {
            // A step that fails stays, to fail in each run that has elements.
            let folded = apply(dtype, term, |x| self.value(x).expect("the operands are constant"));
            term = folded.map_or(term, |value| Term::Const(value.to_bits(dtype)));
        }
        let node = Node { dtype, term };
        *self.known.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }

    fn dtype(&self, x: Reg) -> DType {
        self.nodes[x].dtype
    }

    fn value(&self, x: Reg) -> Option<Value> {
        let Term::Const(bits) = self.nodes[x].term else { return None };
        Some(Value::from_bits(self.dtype(x), bits))
    }

    fn equals(&self, x: Reg, whole: i128) -> bool {
        self.value(x).is_some_and(|x| x == Value::Int(whole) || x == Value::Float(whole as f64))
    }

    fn constant(&mut self, dtype: DType, value: Value) -> Reg {
        self.push(dtype, Term::Const(value.to_bits(dtype)))
    }

    fn against_zero(&mut self, op: Binary, x: Reg) -> Reg {
        let zero = self.constant(self.dtype(x), Value::Int(0));
        self.binary(op, x, zero)
    }

    /// Casts between the pairs that have a kernel: the others go through `f32` or `i64`.
    fn cast(&mut self, x: Reg, to: DType) -> Reg {
        let from = self.dtype(x);
        let between = match to {
            _ if from == to => return x,
            DType::F16 | DType::BF16 => DType::F32,
            _ if from.is_int() && to.is_int() && to != DType::I64 => DType::I64,
            _ => from,
        };
        let x = self.cast(x, between);
        self.push(to, Term::Cast(x))
    }

    /// A value that is 0 or 1, in another dtype.
    fn condition(&mut self, x: Reg, to: DType) -> Reg {
        let x = if self.dtype(x) == to { x } else { self.cast(x, DType::Bool) };
        self.cast(x, to)
    }

    fn unary(&mut self, op: Unary, x: Reg) -> Reg {
        let dtype = self.dtype(x);
        match op {
            Unary::Not => self.against_zero(Binary::Eq, x),
            Unary::Atan if dtype == DType::F32 => {
                let one = self.constant(dtype, Value::Int(1));
                self.binary(Binary::Atan2, x, one)
            }
            Unary::Sinh
            | Unary::Cosh
            | Unary::Asinh
            | Unary::Acosh
            | Unary::Atanh
            | Unary::Lgamma
                if dtype == DType::F32 =>
            {
                let wide = self.cast(x, DType::F64);
                let result = self.widened(op, wide);
                self.cast(result, dtype)
            }
            _ if dtype.is_float() => self.push(dtype, Term::Unary(op, x)),
            Unary::Neg => {
                let zero = self.constant(dtype, Value::Int(0));
                self.binary(Binary::Sub, zero, x)
            }
            Unary::Abs if DType::SIGNED.contains(&dtype) => {
                let negated = self.unary(Unary::Neg, x);
                self.binary(Binary::Max, x, negated)
            }
            _ => x,
        }
    }

    /// A function of an `f32` that has been widened, which leaves its steps the range and the bits
    /// that their simplest formulas need.
    fn widened(&mut self, op: Unary, x: Reg) -> Reg {
        use {Binary::*, Unary::*};
        let [half, one, two, huge] =
            [0.5, 1.0, 2.0, 1e100].map(|it| self.constant(DType::F64, Value::Float(it)));
        let mut symmetric = |function, combination| {
            let negated = self.unary(Neg, x);
            let [a, b] = [x, negated].map(|x| self.unary(function, x));
            let twice = self.binary(combination, a, b);
            self.binary(Mul, twice, half)
        };
        match op {
            Sinh => symmetric(Expm1, Sub),
            Cosh => symmetric(Exp, Add),
            // ½ log1p(2x / (1 - x))
            Atanh => {
                let (twice, rest) = (self.binary(Add, x, x), self.binary(Sub, one, x));
                let ratio = self.binary(Div, twice, rest);
                let log = self.unary(Log1p, ratio);
                self.binary(Mul, log, half)
            }
            // log1p(t + √t √(t + 2)), where t = x - 1
            Acosh => {
                let t = self.binary(Sub, x, one);
                let [a, b] = [t, self.binary(Add, t, two)].map(|it| self.unary(Sqrt, it));
                let product = self.binary(Mul, a, b);
                let sum = self.binary(Add, t, product);
                self.unary(Log1p, sum)
            }
            // log1p(|x| + x² / (1 + √(1 + x²))), with the sign of x
            Asinh => {
                let (size, square) = (self.unary(Abs, x), self.binary(Mul, x, x));
                let square = self.binary(Min, square, huge);
                let root = self.binary(Add, square, one);
                let root = self.unary(Sqrt, root);
                let divisor = self.binary(Add, root, one);
                let sum = self.binary(Div, square, divisor);
                let sum = self.binary(Add, size, sum);
                let positive = self.unary(Log1p, sum);
                let sides = [(Gt, positive), (Lt, self.unary(Neg, positive))];
                sides.into_iter().fold(x, |otherwise, (test, side)| {
                    let condition = self.against_zero(test, x);
                    self.select(condition, side, otherwise)
                })
            }
            _ => self.unary(op, x),
        }
    }

    fn binary(&mut self, op: Binary, x: Reg, y: Reg) -> Reg {
        // Only conditions can differ in dtype.
        let dtype = self.dtype(if self.value(x).is_some() { y } else { x });
        let [x, y] = [x, y].map(|operand| self.condition(operand, dtype));
        match op {
            Binary::And => self.binary(Binary::Mul, x, y),
            Binary::Or => self.binary(Binary::Max, x, y),
            // Later steps look for constants on the right.
            Binary::Add | Binary::Mul | Binary::Min | Binary::Max
                if self.value(x).is_some() && self.value(y).is_none() =>
            {
                self.binary(op, y, x)
            }
            Binary::Mul | Binary::Div if self.equals(y, 1) => x,
            Binary::Pow if dtype.is_float() && self.equals(y, -1) => {
                let one = self.constant(dtype, Value::Int(1));
                self.binary(Binary::Div, one, x)
            }
            Binary::Pow => match (0..=MAX_UNROLLED_POWER).find(|&n| self.equals(y, n.into())) {
                Some(exponent) => self.power(x, exponent),
                None => self.push(dtype, Term::Binary(op, x, y)),
            },
            _ => self.push(dtype, Term::Binary(op, x, y)),
        }
    }

    fn power(&mut self, x: Reg, exponent: u8) -> Reg {
        if exponent == 0 {
            return self.constant(self.dtype(x), Value::Int(1));
        }
        let root = self.power(x, exponent / 2);
        let even = self.binary(Binary::Mul, root, root);
        if exponent % 2 == 1 { self.binary(Binary::Mul, even, x) } else { even }
    }

    fn select(&mut self, condition: Reg, x: Reg, y: Reg) -> Reg {
        if self.value(condition).is_some() {
            return if self.equals(condition, 0) { y } else { x };
        }
        let dtype = self.dtype(x);
        let [condition, y] = [condition, y].map(|operand| self.condition(operand, dtype));
        self.push(dtype, Term::Select(condition, x, y))
    }
}

//! Orders the nodes of a lowered formula into chains and maps, and gives each value a place.

use super::chain::{Chain, Code, Mode, Op, Operand};
use super::factors;
use super::lower::{Lowered, Node, operands};
use super::maps::{self, Map};
use super::picks::{self, Pick};
use crate::reference::Value;
use opsmith_model::DType;
use opsmith_model::body::{Binary, Reg, Term, Unary};
use rustc_hash::FxHashMap;

/// Steps over a table of entries: first the inputs', then the outputs', then those of `places`.
#[derive(Default)]
pub struct Program {
    pub steps: Vec<Step>,
    pub places: Vec<Place>,
    /// The work for one position, where copying an element is 1.
    pub cost: usize,
}

pub enum Step {
    Chain(Chain),
    /// Each array has the two operands and then the result.
    Map {
        run: Map,
        places: [u32; 3],
        sizes: [usize; 3],
    },
}

/// Memory that a program needs besides its inputs and outputs.
#[derive(Clone, Copy)]
pub enum Place {
    /// The bits of a constant.
    Const(u64),
    /// Room for a value that does not outlive its chain.
    Block,
    /// Room for a value that passes between steps.
    Tile,
}

impl Program {
    /// Compiles `formula` for inputs that are read in the given modes. With a `fold`, its last output
    /// is not stored, but combined into that output's memory.
    pub fn new(mut formula: Lowered, inputs: &[Mode], fold: Option<Code>) -> Self {
        let picks = picks::find(&mut formula, inputs);
        let factors = factors::find(&mut formula, inputs);
        let (nodes, order) = (&formula.nodes, schedule(&formula));
        let mut writer = Writer {
            nodes,
            picks,
            factors,
            program: Self::default(),
            first_place: inputs.len() + formula.outputs.len(),
            homes: vec![None; nodes.len()],
            uses: vec![0; nodes.len()],
            free: Vec::new(),
            accumulator: None,
        };

        // A stretch is a map, or a run of other nodes of one dtype.
        let mut stretch = vec![0; nodes.len()];
        let mut escapes = vec![false; nodes.len()];
        let mut previous: Option<Reg> = None;
        for &reg in &order {
            let joins = |last| {
                writer.map(last).or(writer.map(reg)).is_none()
                    && nodes[last].dtype == nodes[reg].dtype
            };
            stretch[reg] = previous.map_or(0, |last| stretch[last] + usize::from(!joins(last)));
            previous = Some(reg);
            for x in distinct_operands(&nodes[reg]) {
                writer.uses[x] += 1;
                escapes[x] |= stretch[x] != stretch[reg];
            }
        }

        let stored = &formula.outputs[..formula.outputs.len() - usize::from(fold.is_some())];
        let folded = formula.outputs.get(stored.len()).copied();
        if let Some(reg) = folded {
            writer.uses[reg] += 1;
            escapes[reg] |= order.last().is_some_and(|&last| stretch[last] != stretch[reg]);
        }
        let mut outputs = vec![Vec::new(); nodes.len()];
        for (index, &reg) in stored.iter().enumerate() {
            outputs[reg].push(Operand { place: (inputs.len() + index) as u32, mode: Mode::Stream });
        }
        for (reg, node) in nodes.iter().enumerate() {
            writer.homes[reg] = match node.term {
                _ if writer.uses[reg] == 0 && outputs[reg].is_empty() => continue,
                Term::Input(input) => Some(Operand { place: input as u32, mode: inputs[input] }),
                Term::Const(bits) => Some(writer.add_place(Place::Const(bits), Mode::Splat)),
                _ => continue,
            };
            writer.copy(reg, &outputs[reg]);
        }
        for (index, &reg) in order.iter().enumerate() {
            if let Some(map) = writer.map(reg) {
                writer.write_map(reg, map, &outputs[reg]);
                continue;
            }
            writer.write_op(reg);
            writer.copy(reg, &outputs[reg]);
            writer.homes[reg] = outputs[reg].first().copied();
            let next = order.get(index + 1);
            let passed_on = next.map_or(folded == Some(reg), |&next| writer.takes(next, reg));
            if outputs[reg].is_empty() && (escapes[reg] || writer.uses[reg] > 1 || !passed_on) {
                let home = writer.allocate(if escapes[reg] { Mode::Stream } else { Mode::Block });
                writer.copy(reg, &[home]);
                writer.homes[reg] = Some(home);
            }
        }
        if let Some((reg, code)) = folded.zip(fold) {
            let mode = if code.folds_down() { Mode::Stream } else { Mode::Splat };
            writer.load(reg);
            let place = writer.first_place as u32 - 1;
            writer.emit(nodes[reg].dtype, Op::new(code, &[Operand { place, mode }], None));
            writer.program.cost += 1;
        }
        writer.program
    }
}

/// The computed nodes that the outputs need, depth first, so that most come just before their use.
fn schedule(formula: &Lowered) -> Vec<Reg> {
    let mut order = Vec::new();
    let mut seen = vec![false; formula.nodes.len()];
    let mut stack: Vec<_> = formula.outputs.iter().rev().map(|&reg| (reg, false)).collect();
    while let Some((reg, ready)) = stack.pop() {
        let operands = operands(&formula.nodes[reg].term);
        if ready {
            order.push(reg);
        } else if !std::mem::replace(&mut seen[reg], true) && !operands.is_empty() {
            stack.push((reg, true));
            stack.extend(operands.into_iter().map(|x| (x, false)));
        }
    }
    order
}

fn distinct_operands(node: &Node) -> impl Iterator<Item = Reg> {
    let operands = operands(&node.term);
    (0..operands.len())
        .filter_map(move |at| Some(operands[at]).filter(|x| !operands[..at].contains(x)))
}

struct Writer<'a> {
    nodes: &'a [Node],
    picks: FxHashMap<Reg, Pick>,
    factors: FxHashMap<Reg, u64>,
    program: Program,
    first_place: usize,
    /// Where each node's value is stored.
    homes: Vec<Option<Operand>>,
    /// How many nodes have yet to read each node.
    uses: Vec<usize>,
    free: Vec<Operand>,
    accumulator: Option<Reg>,
}

impl Writer<'_> {
    fn map(&self, reg: Reg) -> Option<Map> {
        let Node { dtype, term } = self.nodes[reg];
        match term {
            Term::Cast(x) => Some(maps::cast(self.nodes[x].dtype, dtype)),
            Term::Unary(op, _) => maps::unary(op, dtype),
            Term::Binary(op, ..) => maps::binary(op, dtype),
            _ => None,
        }
    }

    /// Whether `reader` needs `reg` in the accumulator only.
    fn takes(&self, reader: Reg, reg: Reg) -> bool {
        match self.nodes[reader].term {
            Term::Unary(_, x) => x == reg,
            Term::Binary(_, x, _) if self.factors.contains_key(&reader) => x == reg,
            Term::Binary(op, x, y) if x == y => x == reg && op == Binary::Mul,
            Term::Binary(_, x, y) => x == reg || y == reg,
            Term::Select(x, y, tested) if self.picks.contains_key(&reader) => {
                (x == reg) != (y == reg) && tested != reg
            }
            Term::Select(condition, x, y) => condition == reg && x != reg && y != reg,
            _ => false,
        }
    }

    fn home(&self, reg: Reg) -> Operand {
        self.homes[reg].expect("a value is stored unless only the next operation takes it")
    }

    fn add_place(&mut self, place: Place, mode: Mode) -> Operand {
        self.program.places.push(place);
        Operand { place: (self.first_place + self.program.places.len() - 1) as u32, mode }
    }

    fn allocate(&mut self, mode: Mode) -> Operand {
        match self.free.iter().rposition(|free| free.mode == mode) {
            Some(at) => self.free.remove(at),
            None => {
                self.add_place(if mode == Mode::Block { Place::Block } else { Place::Tile }, mode)
            }
        }
    }

    /// Frees the places that `reg` was the last to read.
    fn release_operands(&mut self, reg: Reg) {
        for x in distinct_operands(&self.nodes[reg]) {
            self.uses[x] -= 1;
            let temporary = |home: &Operand| {
                home.place as usize >= self.first_place && home.mode != Mode::Splat
            };
            if self.uses[x] == 0 {
                self.free.extend(self.homes[x].filter(temporary));
            }
        }
    }

    fn emit(&mut self, dtype: DType, op: Op) {
        match self.program.steps.last_mut() {
            Some(Step::Chain(chain)) if chain.dtype == dtype => chain.push(op),
            _ => {
                self.program.steps.push(Step::Chain(Chain::new(dtype)));
                self.emit(dtype, op);
            }
        }
    }

    fn load(&mut self, reg: Reg) {
        if self.accumulator.replace(reg) != Some(reg) {
            self.emit(self.nodes[reg].dtype, Op::new(Code::Load, &[self.home(reg)], None));
        }
    }

    fn copy(&mut self, reg: Reg, targets: &[Operand]) {
        for &target in targets {
            self.load(reg);
            self.emit(self.nodes[reg].dtype, Op::new(Code::Store, &[target], None));
            self.program.cost += 1;
        }
    }

    /// The quick form of an operation whose right operand is a float constant, and that form's constant.
    fn with_constant(&self, op: Binary, right: Reg) -> Option<(Code, u64)> {
        let Node { dtype, term: Term::Const(bits) } = self.nodes[right] else { return None };
        let Value::Float(value) = Value::from_bits(dtype, bits) else { return None };
        match op {
            Binary::Mul => Some((Code::Scale, bits)),
            Binary::Add => Some((Code::Shift, bits)),
            Binary::Sub => Some((Code::Shift, Value::Float(-value).to_bits(dtype))),
            Binary::Max if bits == 0 => Some((Code::Rectify, bits)),
            Binary::Max if value.abs() > 0.0 => Some((Code::AtLeast, bits)),
            Binary::Min if value.abs() > 0.0 => Some((Code::AtMost, bits)),
            _ => None,
        }
    }

    fn write_op(&mut self, reg: Reg) {
        let (Node { dtype, term }, pick) = (self.nodes[reg], self.picks.get(&reg).copied());
        let mut constant = self.factors.get(&reg).copied().or(pick.map(|pick| pick.bound));
        let (code, taken, others) = match term {
            Term::Unary(op, x) => (unary_code(op), x, vec![]),
            Term::Binary(Binary::Add, x, y) if constant.is_some() => (Code::AddScaled, x, vec![y]),
            Term::Binary(Binary::Mul, x, y) if constant.is_some() => (Code::MulScaled, x, vec![y]),
            Term::Binary(Binary::Mul, x, y) if x == y => (Code::Square, x, vec![]),
            Term::Binary(op, x, y) if let Some((code, bits)) = self.with_constant(op, y) => {
                constant = Some(bits);
                (code, x, vec![])
            }
            Term::Binary(op, x, y) if self.accumulator == Some(y) => {
                (binary_codes(op)[1], y, vec![x])
            }
            Term::Binary(op, x, y) => (binary_codes(op)[0], x, vec![y]),
            Term::Select(x, y, tested) if let Some(pick) = pick => {
                match self.accumulator == Some(y) {
                    true => (pick.codes[1], y, vec![tested, x]),
                    false => (pick.codes[0], x, vec![tested, y]),
                }
            }
            Term::Select(condition, x, y) => (Code::Select, condition, vec![x, y]),
            _ => unreachable!("{term:?} is not for a chain"),
        };
        self.load(taken);
        let others: Vec<_> = others.into_iter().map(|x| self.home(x)).collect();
        self.emit(dtype, Op::new(code, &others, constant));
        self.program.cost += if code.is_long() { 3 } else { 0 };
        self.accumulator = Some(reg);
        self.release_operands(reg);
    }

    fn write_map(&mut self, reg: Reg, run: Map, outputs: &[Operand]) {
        let Node { dtype, term } = self.nodes[reg];
        let operands = operands(&term);
        let mut filled = Vec::new();
        let mut stream = |x: &Reg| {
            if self.home(*x).mode == Mode::Stream {
                return self.home(*x).place;
            }
            let tile = self.allocate(Mode::Stream);
            self.copy(*x, &[tile]);
            filled.push(tile);
            tile.place
        };
        let streams: Vec<_> = operands.iter().map(&mut stream).collect();
        let home = outputs.first().copied().unwrap_or_else(|| self.allocate(Mode::Stream));
        let size = self.nodes[operands[0]].dtype.size();
        let places = [streams[0], streams[streams.len() - 1], home.place];
        self.program.steps.push(Step::Map { run, places, sizes: [size, size, dtype.size()] });
        self.program.cost += if matches!(term, Term::Cast(_)) { 1 } else { 32 };
        (self.homes[reg], self.accumulator) = (Some(home), None);
        self.free.extend(filled);
        self.release_operands(reg);
        self.copy(reg, outputs.get(1..).unwrap_or_default());
    }
}

fn unary_code(op: Unary) -> Code {
    match op {
        Unary::Neg => Code::Neg,
        Unary::Abs => Code::Abs,
        Unary::Floor => Code::Floor,
        Unary::Ceil => Code::Ceil,
        Unary::Round => Code::Round,
        Unary::Sqrt => Code::Sqrt,
        Unary::Exp => Code::Exp,
        Unary::Expm1 => Code::Expm1,
        Unary::Log => Code::Log,
        Unary::Log1p => Code::Log1p,
        Unary::Tanh => Code::Tanh,
        Unary::Sigmoid => Code::Sigmoid,
        Unary::Erf => Code::Erf,
        Unary::Erfc => Code::Erfc,
        _ => unreachable!("{op:?} is not for a chain"),
    }
}

/// The codes for when the accumulator holds the left operand, and the right.
fn binary_codes(op: Binary) -> [Code; 2] {
    match op {
        Binary::Add => [Code::Add; 2],
        Binary::Sub => [Code::Sub, Code::SubFrom],
        Binary::Mul => [Code::Mul; 2],
        Binary::Div => [Code::Div, Code::DivInto],
        Binary::Min => [Code::Min; 2],
        Binary::Max => [Code::Max; 2],
        Binary::Eq => [Code::Eq; 2],
        Binary::Ne => [Code::Ne; 2],
        Binary::Lt => [Code::Lt, Code::Gt],
        Binary::Le => [Code::Le, Code::Ge],
        Binary::Gt => [Code::Gt, Code::Lt],
        Binary::Ge => [Code::Ge, Code::Le],
        _ => unreachable!("{op:?} is not for a chain"),
    }
}

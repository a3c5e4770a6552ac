//! Formulas as sequences of instructions.

use super::instruction::{Does, Instr, Opcode, opcode};
use super::words::{Latest, Word, Words, literal};
use opsmith_model::DType;
use opsmith_model::body::{Binary, Formula, Term};

#[derive(Default)]
pub(super) struct Code {
    instrs: Vec<Instr>,
    /// What the words hold at the start.
    initial: Vec<u64>,
}

/// A result that is an input of the next run, and a free word for it to pass through.
#[derive(Clone, Copy)]
pub(super) struct Carry {
    pub from: Word,
    pub to: Word,
    pub spare: Word,
}

impl Code {
    pub fn takes(dtype: DType) -> bool {
        matches!(dtype, DType::F32 | DType::F64 | DType::I32 | DType::I64 | DType::Bool)
    }

    pub fn len(&self) -> usize {
        self.instrs.len()
    }

    /// A new word that starts as `bits`; `None` if there is none left.
    pub fn constant(&mut self, bits: u64) -> Option<Word> {
        let word = Word::try_from(self.initial.len()).ok()?;
        self.initial.push(bits);
        Some(word)
    }

    pub fn word(&mut self) -> Option<Word> {
        self.constant(0)
    }

    /// Adds a formula, and gives the words of its outputs; `None` if it has a step with no opcode.
    pub fn append(&mut self, formula: &Formula, inputs: &[Word]) -> Option<Vec<Word>> {
        let (mut words, mut instrs) = (Vec::<Word>::new(), Vec::new());
        for step in &formula.instrs {
            let of = |reg: usize| formula.instrs[reg].dtype;
            let (opcode, from) = match step.term {
                _ if !Self::takes(step.dtype) => return None,
                Term::Input(input) => (Opcode::Move, [inputs[input]; 3]),
                Term::Const(scalar) => {
                    (Opcode::Move, [self.constant(literal(step.dtype, scalar)?)?; 3])
                }
                Term::Cast(x) if of(x) == step.dtype => (Opcode::Move, [words[x]; 3]),
                Term::Cast(x) => (opcode(of(x), Does::Cast(step.dtype))?, [words[x]; 3]),
                Term::Select(test, x, y) => (Opcode::Select, [test, x, y].map(|it| words[it])),
                Term::Unary(op, x) => (opcode(of(x), Does::One(op))?, [words[x]; 3]),
                Term::Binary(op, x, y) => {
                    let (op, regs) = match op {
                        Binary::Gt => (Binary::Lt, [y, x, x]),
                        Binary::Ge => (Binary::Le, [y, x, x]),
                        _ => (op, [x, y, y]),
                    };
                    (opcode(of(x), Does::Two(op))?, regs.map(|it| words[it]))
                }
            };
            let to = if opcode == Opcode::Move { from[0] } else { self.word()? };
            instrs.extend((opcode != Opcode::Move).then_some(Instr { opcode, to, from }));
            words.push(to);
        }
        self.instrs.extend(instrs);
        Some(formula.outputs.iter().map(|&output| words[output]).collect())
    }

    /// Has each run end by making these moves, all at once. The `kept` words stay where they are.
    pub fn feed_back(&mut self, carries: &[Carry], kept: &[Word]) {
        let step = |from, to| Instr { opcode: Opcode::Move, to, from: [from; 3] };
        let (mut saves, mut restores) = (Vec::new(), Vec::new());
        let sources =
            |word| carries.iter().map(|it| &it.from).chain(kept).filter(|&&it| it == word).count();
        for &Carry { from, to, spare } in carries {
            // A result can go straight to its place if nothing reads the old value after that.
            let writer = self.instrs.iter().position(|instr| instr.to == from).filter(|&at| {
                let is_read = self.instrs[at + 1..].iter().any(|instr| instr.from.contains(&to));
                sources(from) == 1 && sources(to) == 0 && !is_read
            });
            match writer {
                Some(at) => {
                    self.instrs[at].to = to;
                    let read = self.instrs[at + 1..].iter_mut().flat_map(|instr| &mut instr.from);
                    read.filter(|word| **word == from).for_each(|word| *word = to);
                }
                None => {
                    saves.push(step(from, spare));
                    restores.push(step(spare, to));
                }
            }
        }
        self.instrs.extend(saves.into_iter().chain(restores));
    }

    #[inline]
    pub fn start(&self) -> Words {
        let mut words = [0; 256];
        words[..self.initial.len()].copy_from_slice(&self.initial);
        words
    }

    /// The error is the position of an instruction that divided by zero.
    #[inline(always)]
    pub fn run(&self, words: &mut Words) -> Result<(), usize> {
        self.run_with(words, &mut Latest::default())
    }

    #[inline(always)]
    fn run_with(&self, words: &mut Words, latest: &mut Latest) -> Result<(), usize> {
        for (at, instr) in self.instrs.iter().enumerate() {
            instr.execute(words, latest).ok_or(at)?;
        }
        Ok(())
    }

    /// Runs up to `times` times, while `condition` holds afterwards. Says how many that was, and
    /// whether it still holds.
    pub fn repeat(
        &self,
        words: &mut Words,
        condition: Word,
        times: usize,
    ) -> Result<(usize, bool), usize> {
        let mut latest = Latest::default();
        for time in 1..=times {
            self.run_with(words, &mut latest)?;
            if words[usize::from(condition)] == 0 {
                return Ok((time, false));
            }
        }
        Ok((times, true))
    }
}

//! Flattens ODS predicates: makes their substitutions, and joins what they wrap in C++.

use crate::tablegen::Def;
use opsmith_model::ods::Predicate;
use opsmith_syntax::{Diagnostic, Span};

/// Levels of predicates, trait lists or attr wrappers inside one another.
pub const MAX_DEPTH: usize = 100;

/// Bytes of work on predicates that any file may take, and that each op adds.
const BYTES: usize = 32 << 20;
const BYTES_PER_OP: usize = 256 << 10;

/// Bytes of predicates and prose that all ops may hold. Each has copies of its own.
const HELD_BYTES: usize = 512 << 20;

/// What a node of a predicate costs, in bytes.
const NODE_BYTES: usize = 64;

/// Flattens predicates within a budget, since sharing lets a few lines describe a vast one.
pub struct Flattener {
    bytes_left: usize,
    held: usize,
}

impl Default for Flattener {
    fn default() -> Self {
        Self { bytes_left: BYTES, held: 0 }
    }
}

impl Flattener {
    /// Whether no further op can be read.
    pub fn is_full(&self) -> bool {
        self.held > HELD_BYTES
    }

    pub fn start_op(&mut self) {
        self.bytes_left = BYTES.min(self.bytes_left + BYTES_PER_OP);
    }

    /// Pays for work on `owner`'s behalf, at this depth.
    pub fn spend(&mut self, owner: Def, bytes: usize, depth: usize) -> Result<(), Diagnostic> {
        self.bytes_left = self.bytes_left.saturating_sub(NODE_BYTES.saturating_add(bytes));
        if self.bytes_left > 0 && depth < MAX_DEPTH {
            return Ok(());
        }
        let message =
            format!("this expands past the limit of {MAX_DEPTH} levels or {} MiB", BYTES >> 20);
        Err(Diagnostic::new(owner.span(), message)
            .help("look for a def that contains itself, or many copies of another".to_owned()))
    }

    /// Pays for the copy of some prose, and of a predicate, that an op keeps for the text at `span`.
    pub fn hold(
        &mut self,
        span: &Span,
        prose: &[&str],
        predicate: Option<&Predicate>,
    ) -> Result<(), Diagnostic> {
        self.held += prose.iter().map(|it| it.len()).sum::<usize>() + predicate.map_or(0, bytes);
        if self.held <= HELD_BYTES {
            return Ok(());
        }
        let limit = HELD_BYTES >> 20;
        let message =
            format!("the predicates and prose of all ops are past the limit of {limit} MiB");
        Err(Diagnostic::new(span.clone(), message))
    }

    /// The `predicate` field of a constraint or trait.
    pub fn of(&mut self, constraint: Def) -> Result<Predicate, Diagnostic> {
        constraint
            .field("predicate")
            .def()
            .map_or(Ok(Predicate::default()), |it| self.flatten(it, 0))
    }

    pub fn flatten(&mut self, pred: Def, depth: usize) -> Result<Predicate, Diagnostic> {
        let text = |field| pred.field(field).text().unwrap_or_default();
        self.spend(pred, text("predExpr").len(), depth)?;
        let Some(kind) = pred.field("kind").def() else {
            let cpp = text("predExpr");
            return Ok(
                match cpp
                    .strip_prefix('(')
                    .and_then(|it| it.strip_suffix(')'))
                    .unwrap_or(cpp)
                    .trim()
                {
                    "" | "true" => Predicate::default(),
                    cpp => Predicate::Cpp(cpp.into()),
                },
            );
        };
        let parts = pred.field("children").defs().map(|child| self.flatten(child, depth + 1));
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        Ok(match kind.name() {
            "PredCombinerOr" => any(parts),
            "PredCombinerNot" => Predicate::Not(Box::new(all(parts))),
            "PredCombinerConcat" => {
                let cpp = [text("prefix"), &to_cpp(&all(parts)), text("suffix")].concat();
                self.spend(pred, cpp.len(), depth)?;
                Predicate::Cpp(cpp)
            }
            "PredCombinerSubstLeaves" if !text("pattern").is_empty() => {
                let mut whole = all(parts);
                self.substitute(pred, &mut whole, text("pattern"), text("replacement"))?;
                whole
            }
            _ => all(parts),
        })
    }

    fn substitute(
        &mut self,
        owner: Def,
        within: &mut Predicate,
        old: &str,
        new: &str,
    ) -> Result<(), Diagnostic> {
        match within {
            Predicate::Cpp(cpp) => {
                self.spend(owner, cpp.len() + cpp.matches(old).count() * new.len(), 0)?;
                *cpp = cpp.replace(old, new);
                Ok(())
            }
            Predicate::Not(part) => self.substitute(owner, part, old, new),
            Predicate::All(parts) | Predicate::Any(parts) => {
                parts.iter_mut().try_for_each(|part| self.substitute(owner, part, old, new))
            }
        }
    }
}

fn bytes(predicate: &Predicate) -> usize {
    NODE_BYTES
        + match predicate {
            Predicate::Cpp(cpp) => cpp.len(),
            Predicate::Not(part) => bytes(part),
            Predicate::All(parts) | Predicate::Any(parts) => parts.iter().map(bytes).sum(),
        }
}

/// The parts that must all hold for `predicate` to.
pub fn conjuncts(predicate: &Predicate) -> &[Predicate] {
    if let Predicate::All(parts) = predicate { parts } else { std::slice::from_ref(predicate) }
}

fn all(parts: Vec<Predicate>) -> Predicate {
    let parts = parts
        .into_iter()
        .flat_map(|it| if let Predicate::All(inner) = it { inner } else { vec![it] });
    <[_; 1]>::try_from(parts.collect::<Vec<_>>()).map_or_else(Predicate::All, |[lone]| lone)
}

fn any(parts: Vec<Predicate>) -> Predicate {
    let parts = parts
        .into_iter()
        .flat_map(|it| if let Predicate::Any(inner) = it { inner } else { vec![it] });
    <[_; 1]>::try_from(parts.collect::<Vec<_>>()).map_or_else(Predicate::Any, |[lone]| lone)
}

fn to_cpp(predicate: &Predicate) -> String {
    let joined = |parts: &[Predicate], joint| {
        format!("({})", parts.iter().map(to_cpp).collect::<Vec<_>>().join(joint))
    };
    match predicate {
        Predicate::Cpp(cpp) => format!("({cpp})"),
        Predicate::Not(part) => format!("!{}", to_cpp(part)),
        Predicate::All(parts) if parts.is_empty() => "true".into(),
        Predicate::Any(parts) if parts.is_empty() => "false".into(),
        Predicate::All(parts) => joined(parts, " && "),
        Predicate::Any(parts) => joined(parts, " || "),
    }
}

//! Comparing one op's rule with TensorFlow.

use super::peer::{Answer, Peer};
use anyhow::Result;
use opsmith_cases::{Case, Drawer};
use opsmith_ir::Definition;
use opsmith_model::words::commas;
use opsmith_model::{DType, Error, Fact, Shape, Trait};
use std::collections::{BTreeMap, HashSet};
use std::fmt;

/// How many partly known views of each concrete use are compared.
const VIEWS: usize = 3;

/// TensorFlow's kernels of these ops take a gradient whose shape does not suit the forward op.
const LENIENT: [&str; 4] =
    ["AvgPoolGrad", "AvgPool3DGrad", "ResizeBicubicGrad", "ResizeBilinearGrad"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    Contradicts,
    Refuses,
    ClaimsMore,
    KnowsLess,
    Unchecked,
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Contradicts => "contradicts TensorFlow",
            Self::Refuses => "refuses what TensorFlow accepts",
            Self::ClaimsMore => "claims what nothing confirms",
            Self::KnowsLess => "knows less than TensorFlow",
            Self::Unchecked => "is unchecked",
        })
    }
}

#[derive(Default)]
pub struct Verdict {
    /// How many uses were compared.
    pub uses: usize,
    /// The first example of each flaw.
    pub flaws: BTreeMap<Flaw, String>,
    /// Differences on uses that did not run. If others ran, these uses are simply not valid.
    doubts: BTreeMap<Flaw, String>,
    has_agreed: bool,
    has_run: bool,
}

/// What TensorFlow says of a concrete use that its inference accepts.
struct Truth {
    inferred: Vec<Answer>,
    computed: Option<Vec<Answer>>,
}

impl Verdict {
    pub fn of(def: &Definition, mut drawer: Drawer, draws: usize, peer: &mut Peer) -> Result<Self> {
        let (mut verdict, mut seen) = (Self::default(), HashSet::new());
        // An op that TensorFlow seldom accepts gets more draws.
        for draw in 0..10 * draws {
            if draw >= draws && verdict.has_agreed && verdict.doubts.is_empty() {
                break;
            }
            let Some(valid) = drawer.case() else { continue };
            for case in [drawer.mutated(&valid), valid] {
                if seen.insert(case.to_string()) {
                    verdict.try_case(def, &case, &mut drawer, peer)?;
                }
            }
        }
        if !verdict.has_run {
            verdict.flaws.append(&mut verdict.doubts);
        }
        if !verdict.has_agreed {
            let example = seen.into_iter().min().unwrap_or_default();
            verdict.flaws.insert(Flaw::Unchecked, format!("both must accept a use: {example}"));
        }
        Ok(verdict)
    }

    fn try_case(
        &mut self,
        def: &Definition,
        case: &Case,
        drawer: &mut Drawer,
        peer: &mut Peer,
    ) -> Result<()> {
        let Some(inferred) = peer.infer(def, case)? else {
            self.uses += 1;
            return Ok(());
        };
        let computed = if is_self_contained(def, case) { peer.run(def, case)? } else { None };
        self.has_run |= computed.is_some();
        let truth = Truth { inferred, computed };
        if !self.compare(def, case, &truth.inferred, &truth) {
            return Ok(());
        }
        let mut seen = HashSet::from([case.to_string()]);
        for _ in 0..VIEWS {
            let view = drawer.blurred(case);
            if seen.insert(view.to_string())
                && !is_guessed_at(def, &view)
                && let Some(theirs) = peer.infer(def, &view)?
            {
                self.compare(def, &view, &theirs, &truth);
            }
        }
        Ok(())
    }

    /// Records the flaws that one view of a use shows, and says whether we accept it.
    fn compare(&mut self, def: &Definition, view: &Case, theirs: &[Answer], truth: &Truth) -> bool {
        self.uses += 1;
        let ours = view.infer(def);
        let flaws = match &ours {
            Ok(ours) => differences(ours, theirs, truth),
            // TensorFlow's inference takes a size of -1 for an unknown one; no kernel does.
            Err(error) if truth.computed.is_none() && is_about_sign(error) => Vec::new(),
            Err(error) if LENIENT.contains(&&*def.name) && is_about_fit(error) => Vec::new(),
            Err(_) => vec![Flaw::Refuses],
        };
        let shapes = |all: &[Answer]| commas(all.iter().map(|it| &it.shape));
        let results = truth.computed.iter().flatten().take(1).map(|it| &it.shape);
        let mut tensors = view.operands.iter().map(|it| it.ty.shape()).chain(results);
        let is_empty = tensors.any(|shape| shape.element_count() == Some(0));
        for flaw in flaws {
            // Kernels return early on empty tensors, before they check the others. One returns
            // before it gives its result a fifth axis back.
            let is_hasty = flaw == Flaw::Refuses || def.name == "FusedBatchNormGradV3";
            let is_proven = truth.computed.is_some() && !(is_hasty && is_empty);
            let record = if is_proven { &mut self.flaws } else { &mut self.doubts };
            record.entry(flaw).or_insert_with(|| {
                let ours = match &ours {
                    Ok(ours) => commas(ours.iter().map(|it| it.ty.shape())),
                    Err(error) => error.to_string(),
                };
                let computed = truth.computed.as_deref().map_or("nothing".into(), shapes);
                format!("{view} gives {ours}; it infers {} and computes {computed}", shapes(theirs))
            });
        }
        self.has_agreed |= ours.is_ok();
        ours.is_ok()
    }
}

fn differences(ours: &[Fact], theirs: &[Answer], truth: &Truth) -> Vec<Flaw> {
    let difference = |(index, (fact, theirs)): (usize, (&Fact, &Answer))| {
        let (ours, theirs) = (fact.ty.shape(), &theirs.shape);
        let inferred = &truth.inferred[index];
        // A result that a kernel leaves out, such as the other side of a `Switch`, reads as `[0]`.
        let is_set =
            |it: &&Answer| it.shape != Shape::of(&[0]) || implies(&it.shape, &inferred.shape);
        let computed = truth.computed.as_ref().map(|results| &results[index]).filter(is_set);
        let best = computed.unwrap_or(inferred);
        if !best.bears_out(fact) {
            Some(Flaw::Contradicts)
        } else if !implies(&best.shape, ours) && !implies(theirs, ours) {
            Some(Flaw::ClaimsMore)
        } else if computed.is_some_and(|it| !implies(&it.shape, theirs)) {
            // TensorFlow's inference is at odds with its own kernel, which has the last word.
            None
        } else if ours.merge(theirs).is_none() {
            Some(Flaw::Contradicts)
        } else {
            (!implies(ours, theirs)).then_some(Flaw::KnowsLess)
        }
    };
    ours.iter().zip(theirs).enumerate().filter_map(difference).collect()
}

/// Whether TensorFlow takes what is unknown for its usual value: the last axis, the least size, no
/// broadcasting.
fn is_guessed_at(def: &Definition, view: &Case) -> bool {
    let is_unknown = |operand: &Fact| Shape(operand.ints.clone()).known().is_none();
    match &*def.name {
        "SplitV" => view.operands[2].ints.is_none(),
        "MatrixDiagV3" => view.operands[2..4].iter().any(is_unknown),
        "MatrixSetDiagV3" => is_unknown(&view.operands[2]),
        "AvgPoolGrad" => is_unknown(&view.operands[0]),
        "SoftmaxCrossEntropyWithLogits" => {
            view.operands.iter().any(|it| it.ty.shape().known().is_none())
        }
        _ => false,
    }
}

fn is_about_fit(error: &Error) -> bool {
    ["must have shape", "but must be [n,", "but must be [_,", "is negative"]
        .iter()
        .any(|it| error.to_string().contains(it))
}

fn is_about_sign(error: &Error) -> bool {
    error.to_string().contains("has a negative size")
}

/// Whether `shape` says all that `other` says.
fn implies(shape: &Shape, other: &Shape) -> bool {
    shape.merge(other).as_ref() == Some(shape)
}

/// Whether running the op touches nothing but its operands.
fn is_self_contained(def: &Definition, case: &Case) -> bool {
    let is_handle = |it: &Fact| matches!(it.ty.dtype(), Some(DType::Resource | DType::Variant));
    let has_refs = def.inputs.iter().chain(&def.outputs).any(|arg| arg.is_ref);
    let is_pure = !def.has(Trait::Stateful) && !def.outputs.is_empty();
    (is_pure || def.name == "Assert") && !has_refs && !case.operands.iter().any(is_handle)
}

//! Drawing trials of one op until one fails.

use crate::array::DTYPES;
use crate::fault::{Fault, Property, guarded};
use crate::judge::{Judge, Outcome};
use crate::shrink::shrink;
use crate::trial::{Elements, Trial, can_draw};
use crate::{Check, save};
use fastrand::Rng;
use opsmith_cases::{Drawer, Style};
use opsmith_ir::{DType, Definition, Error, ErrorKind, Result};
use opsmith_model::{bail, ensure};

/// How many more draws an op gets while none of its cases has run.
const PATIENCE: usize = 300;
/// Each is past a whole number of vectors, for every width.
const LONG_SIZES: [i64; 5] = [9, 17, 35, 67, 131];

/// What the check of one op covered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// The cases that ran, but for those whose operands were all empty.
    pub ran: usize,
    /// The cases that the definition or the kernel refused with an error.
    pub refused: usize,
    /// The derivatives that were compared with finite differences.
    pub derivatives: usize,
}

pub fn run(check: &Check, def: &Definition) -> Result<Tally> {
    ensure!(can_draw(def), "only an op on plain tensors can be checked");
    let is_wanted = |it: &Property| !check.skipped.contains(&(def.full_name(), *it));
    let properties: Vec<_> = Property::ALL.into_iter().filter(is_wanted).collect();
    let seed =
        def.full_name().bytes().fold(check.seed, |it, byte| it.wrapping_mul(31) ^ u64::from(byte));
    let (judge, mut rng) = (Judge::new(check), Rng::with_seed(seed));

    let (mut tally, mut refusal) = (Tally::default(), None);
    for draw in 0..check.cases.saturating_add(PATIENCE) {
        if draw >= check.cases && tally.ran > 0 {
            break;
        }
        let trials = guarded(|| trials(def, draw, &mut rng));
        let trials = trials.map_err(|panic| Error::defect(panic).within("in its shape rule"))?;
        for trial in trials {
            match judge.judge(&trial, &properties) {
                // A kernel that computes nothing would pass on these.
                Ok(Outcome::Ran { .. }) if trial.is_empty() => {}
                Ok(Outcome::Ran { derivatives }) => {
                    tally.ran += 1;
                    tally.derivatives += derivatives;
                }
                Ok(Outcome::Refused(error)) => {
                    tally.refused += usize::from(error.kind() != ErrorKind::NotImplemented);
                    refusal.get_or_insert(error);
                }
                Ok(Outcome::Invalid) => tally.refused += 1,
                Ok(Outcome::Large) => {}
                Err(fault) => return Err(report(check, &judge, &properties, (trial, fault))),
            }
        }
    }
    match refusal {
        _ if tally.ran > 0 => Ok(tally),
        Some(error) => Err(error.within("no case ran")),
        None => bail!(
            "no case was found that its definition accepts, and that is neither empty nor large"
        ),
    }
}

/// Half of the draws are in `f32` or `f64`, and a quarter suit finite differences.
fn style(draw: usize, rng: &mut Rng) -> (Style, Elements) {
    let mut any = DTYPES.to_vec();
    rng.shuffle(&mut any);
    let (dtypes, elements) = match draw % 4 {
        0 => (vec![DType::F64, DType::I32, DType::I64], Elements::SMOOTH[draw / 4 % 3]),
        1 => (vec![DType::F32, DType::I32, DType::I64], Elements::draw(rng)),
        _ => (any, Elements::draw(rng)),
    };
    let long = rng.choice(LONG_SIZES).filter(|_| draw % 3 == 2);
    (Style { dtypes, long, varies_floats: true }, elements)
}

/// A valid use, and a variant of it that may not be.
fn trials(def: &Definition, draw: usize, rng: &mut Rng) -> Vec<Trial> {
    let (style, elements) = style(draw, rng);
    let mut drawer = Drawer::new(def, rng.fork()).with_style(style);
    let Some(valid) = drawer.case() else { return Vec::new() };
    let variant = match rng.u8(..5) {
        0 => drawer.retyped(&valid),
        1 | 2 => drawer.reconfigured(&valid),
        _ => drawer.mutated(&valid),
    };
    let cases = [(valid, elements), (variant, Elements::draw(rng))];
    cases.iter().filter_map(|(case, elements)| Trial::new(def, case, *elements, rng)).collect()
}

fn report(check: &Check, judge: &Judge, properties: &[Property], failing: (Trial, Fault)) -> Error {
    let property = failing.1.property;
    let fails =
        |trial: &Trial| judge.judge(trial, properties).err().filter(|it| it.property == property);
    let (trial, fault) = shrink(failing, fails);
    let replay =
        save::save(check, &trial, &fault).unwrap_or_else(|error| format!("not saved: {error}"));
    Error::defect(format_args!("{fault}{trial}\n  {replay}"))
}

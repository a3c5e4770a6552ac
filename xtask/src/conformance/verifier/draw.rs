//! Uses of an op at random. Each part suits its own constraint; together they may not.

use super::case::Case;
use anyhow::Result;
use fastrand::Rng;
use opsmith_ir::mlir::{Attribute, Lexer, MlirType};
use opsmith_ir::{Attrs, Definition, Type, Usage, bind};
use opsmith_model::words::commas;
use opsmith_model::{ArgDef, Arity, AttrDef, OpDef, Side, Trait};

const ELEMENTS: [&str; 15] = [
    "i1",
    "i8",
    "i16",
    "i32",
    "i64",
    "index",
    "ui8",
    "si32",
    "f16",
    "bf16",
    "f32",
    "f64",
    "f8E4M3FN",
    "complex<f32>",
    "complex<f64>",
];

/// `E` stands for an element.
const FORMS: [&str; 19] = [
    "E",
    "E",
    "E",
    "tensor<E>",
    "tensor<1xE>",
    "tensor<4xE>",
    "tensor<2x3xE>",
    "tensor<?x3xE>",
    "tensor<1x2x3xE>",
    "tensor<*xE>",
    "tensor<4xE, \"packed\">",
    "vector<4xE>",
    "vector<2x3xE>",
    "vector<[4]xE>",
    "memref<4xE>",
    "memref<?x3xE>",
    "memref<*xE>",
    "tuple<E>",
    "!tosa.shape<2>",
];

const ATTRIBUTES: [&str; 26] = [
    "0",
    "1",
    "-1",
    "16",
    "0 : i32",
    "1 : i32",
    "4 : i32",
    "3 : index",
    "true",
    "false",
    "unit",
    "0.5 : f32",
    "2.0 : f64",
    "\"text\"",
    "f32",
    "@nothing",
    "[]",
    "[0]",
    "[1.0 : f32, 2.0 : f32]",
    "array<i64: 0>",
    "array<i64: 1, 0>",
    "array<i32: 1, 0>",
    "dense<1> : tensor<4xi32>",
    "dense<1> : tensor<2xindex>",
    "affine_map<(i) -> (i)>",
    "#arith.fastmath<nnan, ninf>",
];

/// How often a part is drawn before one that does not suit is taken.
const TRIES: usize = 60;

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

pub fn element(rng: &mut Rng) -> &'static str {
    pick(rng, &ELEMENTS)
}

pub fn ty(rng: &mut Rng) -> String {
    pick(rng, &FORMS).replace('E', element(rng))
}

pub fn attribute(rng: &mut Rng) -> String {
    pick(rng, &ATTRIBUTES).into()
}

/// An op with only one of another's arguments or attrs, to ask what suits that.
struct Probe(Definition);

impl Probe {
    fn of(inputs: Vec<ArgDef>, attrs: Vec<AttrDef>) -> Result<Self> {
        Ok(Self(Definition::new(OpDef { inputs, attrs, ..OpDef::new("probe", "probe") }, None)?))
    }

    fn admits(&self, text: &str) -> bool {
        let (mut operands, mut attrs) = (Vec::new(), Attrs::default());
        match (self.0.attrs.first(), text.parse::<Attribute>()) {
            (Some(attr), Ok(value)) => {
                attrs.set(attr.name.clone(), value.to_value(Some(attr), &mut Lexer::new("")));
            }
            _ => operands.extend(text.parse::<MlirType>().map(|ty| Type::from(&ty).into())),
        }
        let usage = Usage { operands: &operands, groups: None, attrs: &attrs, results: &[] };
        bind(&self.0, usage).is_ok()
    }

    fn draw(&self, candidate: impl FnMut(usize) -> String) -> String {
        let mut candidates = (0..).map(candidate).enumerate();
        let found = candidates.find(|(tried, text)| *tried == TRIES || self.admits(text));
        found.unwrap_or_default().1
    }
}

/// A case of an enum as a dialect's attribute, or as the integer that it may be instead.
fn enum_case(attr: &AttrDef, rng: &mut Rng) -> Option<String> {
    let ods = attr.ods.as_ref()?;
    let (word, number) = rng.choice(&ods.cases)?;
    Some(match &ods.case_prefix {
        Some(prefix) => format!("{prefix}{word}>"),
        None => format!("{number} : {}", pick(rng, &["i32", "i64"])),
    })
}

pub fn uses(op: &Definition, count: usize, rng: &mut Rng) -> Result<Vec<Case>> {
    let lone = |arg: &ArgDef| Probe::of(vec![ArgDef::new("x", arg.ty.clone())], Vec::new());
    let args = op.inputs.iter().chain(&op.outputs).map(lone).collect::<Result<Vec<_>>>()?;
    let attrs = op.attrs.iter().map(|attr| Probe::of(Vec::new(), vec![attr.clone()]));
    let attrs = attrs.collect::<Result<Vec<_>>>()?;
    Ok((0..count).map(|_| one_use(op, &args, &attrs, rng)).collect())
}

fn one_use(op: &Definition, args: &[Probe], attrs: &[Probe], rng: &mut Rng) -> Case {
    let mut case = Case { op: op.full_name().into(), ..Case::default() };
    // Most ops want types that are alike, so each is first tried in the manner of the first.
    let (mut form, mut held) = ("E", "f32");
    if let Some(first) = args.first() {
        first.draw(|_| {
            (form, held) = (pick(rng, &FORMS), element(rng));
            form.replace('E', held)
        });
    }
    let mut probes = args.iter();
    for (side, types) in [(Side::Input, &mut case.operands), (Side::Output, &mut case.results)] {
        let mut sizes = Vec::new();
        for (arg, probe) in op.args(side).iter().zip(probes.by_ref()) {
            let size = match arg.arity {
                Arity::One => 1,
                Arity::Optional => rng.usize(..2),
                _ => rng.usize(..3),
            };
            let alike = probe.draw(|tried| match tried + usize::from(rng.u8(..6) == 0) * 2 {
                0 => form.replace('E', held),
                1 => held.into(),
                2..20 => form.replace('E', element(rng)),
                20..30 => pick(rng, &FORMS).replace('E', held),
                30..45 => element(rng).into(),
                _ => ty(rng),
            });
            types.extend(vec![alike; size]);
            sizes.push(size);
        }
        if side == Side::Input && op.has(Trait::AttrSizedOperandSegments) {
            case.attrs
                .push(("operandSegmentSizes".into(), format!("array<i32: {}>", commas(sizes))));
        }
    }
    for (attr, probe) in op.attrs.iter().zip(attrs) {
        if !(attr.optional || attr.default.is_some()) || rng.bool() {
            let value = probe.draw(|_| enum_case(attr, rng).unwrap_or_else(|| attribute(rng)));
            case.attrs.push((attr.name.clone(), value));
        }
    }
    case
}

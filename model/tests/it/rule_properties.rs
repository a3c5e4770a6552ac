//! What holds of every rule.

use crate::support::Rule;
use opsmith_model::{DType, Dim, Fact, Shape, Type};
use proptest::prelude::*;
use std::sync::LazyLock;

/// Shapes over the operands `x: [..a]` and `y: [..b]`, and the integer vector `v`.
const SHAPES: &[&str] = &[
    "..broadcast(a, b)",
    "..reduce(a, value(v), true)",
    "..reduce(a, value(v), false)",
    "..concat(shapes(pair), value(v)[0])",
    "..insert(a, value(v)[0], size(b))",
    "..remove(a, value(v)[0])",
    "..replace(a, value(v)[0], sum(b))",
    "..permute(a, value(v))",
    "..reshape(a, value(v))",
    "..squeeze(a, value(v))",
    "..tile(a, value(v))",
    "..a * value(v) + 1",
    "..max(a, b) / value(v)",
    "..repeat(a[0] % value(v)[0], rank(b))",
    "..positions(max(value(v)[0], 0))",
    r#"windows(a[0], b[0], value(v)[0], "VALID")"#,
    "..if a == b || rank(v) > a[0] { [1, ..a] } else { [1, ..b] }",
];

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| SHAPES.iter().copied().map(rule).collect());

fn rule(shape: &str) -> Rule {
    Rule::new(&format!(
        "Try<const N: 1.. = 2>(x: f32[..a], y: f32[..b], pair: [f32; N], v: i64[_])
            -> (z: f32[{shape}]);"
    ))
}

/// A vector in full, and as inference may see it.
fn vector(ints: impl Strategy<Value = i64>) -> impl Strategy<Value = [Shape; 2]> {
    let elements = prop::collection::vec((ints, prop::bool::weighted(0.7)), 0..4);
    (elements, prop::bool::weighted(0.9)).prop_map(|(elements, is_ranked)| {
        let seen = |&(int, is_known): &(i64, bool)| -> Dim { is_known.then_some(int) };
        let view = if is_ranked { elements.iter().map(seen).collect() } else { Shape::UNKNOWN };
        [elements.iter().map(|it| Some(it.0)).collect(), view]
    })
}

fn operands(x: &Shape, y: &Shape, v: &Shape) -> Vec<Fact> {
    let [x, y] = [x, y].map(|shape| Fact::from(Type::Tensor(DType::F32, shape.clone())));
    let len = [v.rank().map(|len| len as i64)].into_iter().collect();
    let v = Fact { ints: v.0.clone(), ..Type::Tensor(DType::I64, len).into() };
    vec![x.clone(), y.clone(), x, y, v]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn knowing_less_never_refuses_or_contradicts(
        x in vector(0..4i64), y in vector(0..4i64), v in vector(-2..4i64),
    ) {
        for (shape, rule) in SHAPES.iter().zip(&*RULES) {
            let Ok(whole) = rule.infer(&operands(&x[0], &y[0], &v[0])) else { continue };
            let part = rule.infer(&operands(&x[1], &y[1], &v[1]));
            let whole = whole[0].ty.shape();
            prop_assert!(whole.known().is_some(), "{shape} leaves {whole} open");
            let merged = part.map(|part| part[0].ty.shape().merge(whole));
            prop_assert_eq!(merged.ok().flatten(), Some(whole.clone()), "{}", shape);
        }
    }

    #[test]
    fn extreme_numbers_give_a_shape_or_an_error(
        x in vector(extreme(0)), y in vector(extreme(0)), v in vector(extreme(i64::MIN)),
    ) {
        for rule in &*RULES {
            let Ok(results) = rule.infer(&operands(&x[0], &y[1], &v[0])) else { continue };
            let sizes = results[0].ty.shape().dims().unwrap_or_default();
            prop_assert!(sizes.iter().flatten().all(|&size| size >= 0));
        }
    }
}

fn extreme(least: i64) -> impl Strategy<Value = i64> {
    prop::sample::select(vec![least, least.max(-1), 0, 1, 2, 1 << 32, i64::MAX])
}

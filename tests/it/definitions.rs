//! What is said about `.op` text that is wrong.

use crate::refusal;
use insta::assert_snapshot;
use opsmith::model::OpDef;
use opsmith_syntax::{Diagnostics, Source, op};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn read(text: &str) -> Result<Vec<OpDef>, Diagnostics> {
    let ops = op::read(&Source::new("ops.op", text))?;
    let faults = Diagnostics(ops.iter().flat_map(|op| op.check().0).collect());
    faults.or(ops.into_iter().map(|op| op.def).collect())
}

#[test]
fn syntax_errors_come_all_at_once() {
    assert_snapshot!(refusal(read(
        "dialect demo;
A<T: Flaot>(x: T) -> (y: T);
B<T>(x: T; k: i32) -> (y: T);
C<T>(x: T) -> T;
#[comutative] D<T>(x: T) -> (y: T);
E<T>(x: T; k: int = 0.5) -> (y: T);
F<T>(x: T) -> (y: T) { x.exp() }
G<T>(x: T) -> (y: T)"
    )));
}

#[test]
fn faults_point_at_their_word() {
    assert_snapshot!(refusal(read(
        "dialect demo;
A<Tidx>(x: Tdix) -> (y: f32);
B<T>(x: T[rows, n]) -> (y: T[rowz]);
C<T>(x: T[..s]) -> (y: T[s]);
D<T: Float>(x: T) -> (y: T) { sigmod(x) }
E<T: Float>(x: T, n: i32) -> (y: T) { x * n }
F<T: Int>(x: T) -> (y: T) { exp(x) }
G<T>(x: T; x: int) -> (y: T);
H<T>(x: T[m, n]) -> (y: T[n, m]) { x }
I<T>(x: T; mode: {\"a\", \"b\"} = \"c\") -> (y: T);
J(x: f32; mode: {\"fast\"}) -> (y: f32) { if mode == \"fsat\" { x } else { -x } }
K(x: f32, n: i32) -> (y: f32) { let a = exp(x); a * exp(n) as f32 }
L<T>(x: T[n, c], g: T[n, _, _]) -> (y: T[n, c]) { x * g }
#[constant] M() -> (y: f32);
N(x: f32) -> (y: f32) { x x }"
    )));
}

#[test]
fn saved_variants_read_alike() {
    let clean = "dialect demo;\n/// Größe\nA<T>(x: T[n]) -> (y: T[n]);\n";
    let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n").replace(", ", ",\t"));
    assert_eq!(read(&saved).unwrap(), read(clean).unwrap());
    assert_eq!(read(clean).unwrap()[0].summary, "Größe");
}

#[test]
fn depth_is_limited() {
    let body = |body: String| read(&format!("dialect d; A(x: f32) -> (y: f32) {{ {body} }}"));
    let nested = "(".repeat(100_000) + "x" + &")".repeat(100_000);
    assert!(refusal(body(nested)).contains("limit of 64"));
    for long in [
        vec!["x"; 100_000].join(" + "),
        "-".repeat(100_000) + "x",
        "let x = x; ".repeat(100_000) + "x",
    ] {
        assert!(refusal(body(long)).contains("limit of 128"));
    }
    assert!(body(vec!["x"; 128].join(" + ")).is_ok());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// Whatever is left of the built-in ops after an edit is refused, or prints and reads back.
    #[test]
    fn edited_text_is_refused_or_round_trips(cut in any::<prop::sample::Index>(), len in 0..4usize) {
        let mut words: Vec<_> = include_str!("../../ops/reductions.op").split_inclusive([' ', '<', ',']).collect();
        let start = cut.index(words.len() - len);
        words.drain(start..start + len);
        if let Ok(defs) = read(&words.concat()) {
            prop_assert_eq!(read(&op::print(&defs)).unwrap(), defs);
        }
    }
}

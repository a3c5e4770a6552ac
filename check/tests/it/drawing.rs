//! Ops that take only what small numbers do not give.

use opsmith::{Result, Runtime, op};
use opsmith_check::Check;

op! {
    dialect picky;

    Fixed(x: f32[n, 32]) -> (y: f32[n, 32]) { 2 * x }
    Blocks(x: f32[n]) -> (y: f32[n]) where n % 32 == 0 { 2 * x }
    Window(x: f32; width: int) -> (y: f32) where width >= 5 { 2 * x }
    Both(x: f32; bits: int, eps: float) -> (y: f32)
        where bits == 8 || bits == 16, eps > 0 && eps < 0.1 { x + eps }
}

op! {
    dialect vast;

    Pages(x: f32[n]) -> (y: f32[n]) where n % 1000000 == 0 { 2 * x }
}

#[test]
fn the_numbers_in_a_definition_are_drawn() -> Result<()> {
    for (op, tally) in Check::on(&Runtime::new()).cases(20).dialect(&picky::DIALECT)? {
        assert!(tally.ran >= 10, "{op}: {tally:?}");
    }
    Ok(())
}

#[test]
fn empty_operands_alone_do_not_pass() {
    let error = Check::on(&Runtime::new()).dialect(&vast::DIALECT).unwrap_err();
    assert!(error.to_string().contains("neither empty nor large"), "{error}");
}

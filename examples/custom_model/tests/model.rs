//! The model runs, and its ops meet their definitions.

use custom_model::ops::{audio, kernels};
use opsmith::{Result, Runtime};
use opsmith_check::Check;
use std::process::Command;

#[test]
fn the_model_runs() {
    let printed = |arguments: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_custom-model"));
        let output = command.args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(printed("ops model.pbtxt"), "all 6 nodes can run\n");
    assert!(printed("shapes model.pbtxt").contains("frames:0  f32[?, 4]"));
    // With emphasis, the samples are 2, 3, 0, -1, -2, 1, 4 and 0.
    let energy = printed("run model.pbtxt --feed samples=samples.npy");
    assert_eq!(energy, "energy:0: f32[3]\n[14.0, 6.0, 21.0]\n");
}

#[test]
fn every_op_meets_its_definition() -> Result<()> {
    let mut runtime = Runtime::new();
    kernels::register(&mut runtime)?;
    Check::on(&runtime).dialect(&audio::DIALECT).map(drop)
}

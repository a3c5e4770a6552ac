//! `tf-simple-device-assignment`

use crate::{Body, FunctionPass, SimpleDeviceAssignment};
use opsmith_ir::{Op, Result, Rewriter, Visitor};

impl FunctionPass for SimpleDeviceAssignment {
    fn run_on<'a>(&self, body: Body<'a>, rewriter: &mut Rewriter<'a>) -> Result<()> {
        body.visit(rewriter, &mut Assigner(&self.default_device))
    }
}

struct Assigner<'d>(&'d str);

impl<'a> Visitor<'a> for Assigner<'_> {
    fn op(&mut self, rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Result<bool> {
        let copy = rewriter.copy_with(op, self)?;
        let lacks_device = op.device().is_empty() && op.stored_attrs().get("device").is_none();
        if lacks_device && op.full_name().starts_with("tf.") {
            rewriter.graph().set_device(copy, self.0)?;
        }
        Ok(true)
    }
}

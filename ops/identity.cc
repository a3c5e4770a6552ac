// Ops that pass their operands on. identity.yaml adds what REGISTER_OP cannot say.
// The signatures are those of TensorFlow 2.22.1 (The TensorFlow Authors, Apache-2.0).

REGISTER_OP("Identity")
    .Input("input: T")
    .Output("output: T")
    .Attr("T: type")
    .SetShapeFn(shape_inference::UnchangedShape)
    .Doc("Gives its operand.");

REGISTER_OP("IdentityN")
    .Input("input: T")
    .Output("output: T")
    .Attr("T: list(type)")
    .Doc("Gives its operands, which may differ in dtype and shape.");

REGISTER_OP("StopGradient")
    .Input("input: T")
    .Output("output: T")
    .Attr("T: type")
    .SetShapeFn(shape_inference::UnchangedShape)
    .Doc("Gives its operand, as a value that no gradient flows through.");

REGISTER_OP("NoOp")
    .SetShapeFn(shape_inference::NoOutputs)
    .Doc("Does nothing; it gathers control edges.");

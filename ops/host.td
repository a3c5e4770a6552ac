// Ops that hand work to MLIR, or pass values between an accelerator and its host.
// The signatures are those of TensorFlow 2.22.1 (The TensorFlow Authors, Apache-2.0).

include "tensorflow/compiler/mlir/tensorflow/ir/tf_op_base.td"

def TF_MlirPassthroughOp : TF_Op<"MlirPassthroughOp", [Pure]> {
  let summary = "Stands for the `main` function of an MLIR module.";

  let arguments = (ins
    Arg<Variadic<TF_Tensor>, [{The function's arguments.}]>:$inputs,

    StrAttr:$mlir_module
  );

  let results = (outs
    Res<Variadic<TF_Tensor>, [{The function's results.}]>:$outputs
  );

  TF_DerivedOperandTypeListAttr Tinputs = TF_DerivedOperandTypeListAttr<0>;
  TF_DerivedResultTypeListAttr Toutputs = TF_DerivedResultTypeListAttr<0>;
}

def TF__XlaHostComputeMlirOp : TF_Op<"_XlaHostComputeMlir", []> {
  let summary = "Has the host compute something in the middle of an XLA program.";

  let arguments = (ins
    Arg<Variadic<TF_Tensor>, [{What goes to the host.}]>:$inputs,

    StrAttr:$send_key,
    StrAttr:$recv_key,
    DefaultValuedOptionalAttr<StrAttr, "\"\"">:$host_mlir_module,
    DefaultValuedOptionalAttr<BoolAttr, "false">:$manual_sharding
  );

  let results = (outs
    Res<Variadic<TF_Tensor>, [{What comes back.}]>:$outputs
  );

  TF_DerivedOperandTypeListAttr Tinputs = TF_DerivedOperandTypeListAttr<0>;
  TF_DerivedResultTypeListAttr Toutputs = TF_DerivedResultTypeListAttr<0>;
}

def TF__XlaRecvAtHostOp : TF_Op<"_XlaRecvAtHost", []> {
  let summary = "Waits on the host for values from a running XLA program.";

  let arguments = (ins
    Arg<TF_StrTensor, [{Tells which run of the program is meant.}]>:$dynamic_key,

    StrAttr:$key,
    I64Attr:$device_ordinal,
    DefaultValuedOptionalAttr<StrAttr, "\"TPU\"">:$device_type
  );

  let results = (outs
    Res<Variadic<TF_Tensor>, [{The values that arrived.}]>:$outputs
  );

  TF_DerivedResultTypeListAttr Toutputs = TF_DerivedResultTypeListAttr<0>;
}

def TF__XlaSendFromHostOp : TF_Op<"_XlaSendFromHost", []> {
  let summary = "Passes values from the host to a running XLA program.";

  let arguments = (ins
    Arg<Variadic<TF_Tensor>, [{The values to pass.}]>:$inputs,
    Arg<TF_StrTensor, [{Tells which run of the program is meant.}]>:$dynamic_key,

    StrAttr:$key,
    I64Attr:$device_ordinal,
    DefaultValuedOptionalAttr<StrAttr, "\"TPU\"">:$device_type
  );

  let results = (outs);

  TF_DerivedOperandTypeListAttr Tinputs = TF_DerivedOperandTypeListAttr<0>;
}

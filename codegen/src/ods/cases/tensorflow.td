include "tensorflow/compiler/mlir/tensorflow/ir/tf_op_base.td"

def TF_RelayOp : TF_Op<"Relay", [Pure]> {
  let summary = "Hands values to a module";
  let arguments = (ins Arg<Variadic<TF_Tensor>, "What it is given.">:$inputs, StrAttr:$module);
  let results = (outs Res<Variadic<TF_Tensor>>:$outputs);
  TF_DerivedOperandTypeListAttr Tinputs = TF_DerivedOperandTypeListAttr<0>;
  TF_DerivedResultTypeListAttr Toutputs = TF_DerivedResultTypeListAttr<0>;
}

def TF_BlendOp : TF_Op<"Blend", [Commutative, Pure, ResultsBroadcastableShape,
                                 TF_SameOperandsAndResultElementTypeResolveRef]>,
                 WithBroadcastableBinOpBuilder {
  let arguments = (ins
    TensorOf<[TF_Float64, TF_Float32, TF_Complex64]>:$x,
    TF_Tensor:$y,
    DefaultValuedOptionalAttr<F32Attr, "1e-7f">:$weight,
    DefaultValuedOptionalAttr<TF_AnyStrAttrOf<["near", "far"]>, "\"far\"">:$mode
  );
  let results = (outs TF_Tensor:$z);
  TF_DerivedOperandTypeAttr T = TF_DerivedOperandTypeAttr<0>;
}

def TF_SoftenOp : TF_Op<"Soften", [Pure, TF_SameOperandsAndResultTypeResolveRef]> {
  let arguments = (ins TF_F32OrF64Tensor:$x);
  let results = (outs TF_F32OrF64Tensor:$y);
  TF_DerivedOperandTypeAttr T = TF_DerivedOperandTypeAttr<0>;
}

def TF_WeaveOp : TF_Op<"Weave", [SameVariadicOperandSize, TF_OperandHasRank<0, 1>]> {
  let arguments = (ins
    TF_I32OrI64Tensor:$order,
    Variadic<TF_StrTensor>:$keys,
    Variadic<TF_Tensor>:$values,
    ConfinedAttr<DefaultValuedOptionalAttr<I64ArrayAttr, "{1, -1}">, [ArrayMinCount<2>]>:$steps,
    ConfinedAttr<TF_ShapeAttrArray, [ArrayMinCount<1>]>:$shapes,
    ConfinedAttr<I64Attr, [IntMinValue<3>]>:$width,
    SymbolRefAttr:$merge
  );
  let results = (outs TF_Tensor:$woven, TF_I32OrI64Tensor:$inverse, TF_BoolTensor:$done);
  TF_DerivedOperandSizeAttr N = TF_DerivedOperandSizeAttr<1>;
  TF_DerivedOperandTypeAttr T = TF_DerivedOperandTypeAttr<2>;
  TF_DerivedOperandTypeAttr Tidx = TF_DerivedOperandTypeAttr<0>;
}

def TF_MirrorOp : TF_Op<"Mirror", [Pure]> {
  let arguments = (ins Variadic<TF_Tensor>:$input);
  let results = (outs Variadic<TF_Tensor>:$output);
  TF_DerivedOperandTypeListAttr T = TF_DerivedOperandTypeListAttr<0>;
}

def TF_PopOp : TF_Op<"Pop", [TF_RecvSideEffect]> {
  let arguments = (ins Arg<TF_ResourceTensor, "", [TF_StackRead, TF_StackWrite]>:$stack);
  let results = (outs Variadic<TF_Tensor>:$items);
  TF_DerivedResultShapeListAttr shapes = TF_DerivedResultShapeListAttr<0>;
  TF_DerivedResultTypeListAttr types = TF_DerivedResultTypeListAttr<0>;
}

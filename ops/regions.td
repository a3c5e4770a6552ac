// Conditionals and loops that hold their bodies as regions, which may read the values around them.
// The signatures are those of TensorFlow 2.22.1 (The TensorFlow Authors, Apache-2.0).

include "tensorflow/compiler/mlir/tensorflow/ir/tf_op_base.td"

def TF_YieldOp : TF_Op<"Yield",
    [Pure, Terminator, ParentOneOf<["CaseRegionOp", "IfRegionOp", "WhileRegionOp"]>]> {
  let summary = "Ends a region, and passes values to the op that holds it.";
  let arguments = (ins Variadic<AnyType>:$operands);
}

class TF_RegionOp<string mnemonic, list<Trait> traits = []>
    : TF_Op<mnemonic, traits # [RecursiveMemoryEffects, SingleBlockImplicitTerminator<"YieldOp">]> {
  let results = (outs Variadic<AnyTensor>:$output);
}

def TF_IfRegionOp : TF_RegionOp<"IfRegion", [NoRegionArguments]> {
  let summary = "Runs the first region if `cond` is true, and the second otherwise.";
  let arguments = (ins 0DTensorOf<[I1]>:$cond, BoolAttr:$is_stateless);
  let regions = (region SizedRegion<1>:$then_branch, SizedRegion<1>:$else_branch);
}

def TF_CaseRegionOp : TF_RegionOp<"CaseRegion", [NoRegionArguments]> {
  let summary = "Runs the region at `branch_index`, or the last one if there is none there.";
  let arguments = (ins I32Tensor:$branch_index, BoolAttr:$is_stateless);
  let regions = (region VariadicRegion<SizedRegion<1>>:$branches);
}

def TF_WhileRegionOp : TF_RegionOp<"WhileRegion"> {
  let summary = "Replaces the values by what `body` makes of them, for as long as `cond` holds of them.";
  let arguments = (ins
    Variadic<AnyTensor>:$input,

    ConfinedAttr<DefaultValuedOptionalAttr<I64Attr, "10">, [IntMinValue<1>]>:$parallel_iterations,
    DefaultValuedOptionalAttr<BoolAttr, "false">:$is_stateless,
    Arg<UnitAttr, [{Whether shapes may change between iterations, as far as the results' types allow.}]>:$shape_invariant
  );
  let regions = (region SizedRegion<1>:$cond, SizedRegion<1>:$body);
}

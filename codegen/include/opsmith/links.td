// What a REGISTER_OP spec can say and ODS cannot. MLIR's generators ignore the marks, which go in
// the last argument of `Arg` and `Res`.

#ifndef OPSMITH_LINKS
#define OPSMITH_LINKS

include "mlir/IR/OpBase.td"

// The attr that holds the dtype, or the list of dtypes, of these values.
class TypedBy<string name> : OpVariableDecorator { string attr = name; }
// The attr that holds the number of these values.
class CountedBy<string name> : OpVariableDecorator { string attr = name; }
// The true name, where the one after `$` is changed to suit TableGen or C++.
class Named<string name> : OpVariableDecorator { string text = name; }
// A TensorFlow 1 reference.
def IsRef : OpVariableDecorator;

// An `ElementsAttr` that may have a default.
def TF_TensorAttr : ElementsAttrBase<ElementsAttr.predicate, ElementsAttr.summary> {
  let constBuilderCall = "$0";
}

#endif

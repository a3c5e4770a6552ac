// Marks for `Arg` and `Res` that say what a REGISTER_OP spec says and ODS does not.
// MLIR's generators ignore them.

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

#endif

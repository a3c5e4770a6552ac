// Ops with derived attributes.

#ifndef OPSMITH_DERIVED_ATTRIBUTE_OP_INTERFACE
#define OPSMITH_DERIVED_ATTRIBUTE_OP_INTERFACE

include "mlir/IR/OpBase.td"

def DerivedAttributeOpInterface : OpInterface<"DerivedAttributeOpInterface">;

#endif

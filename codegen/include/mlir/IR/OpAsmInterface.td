// Interfaces that affect how ops are printed.

#ifndef OPSMITH_OP_ASM_INTERFACE
#define OPSMITH_OP_ASM_INTERFACE

include "mlir/IR/OpBase.td"

def OpAsmOpInterface : OpInterface<"OpAsmOpInterface">;
def OpAsmTypeInterface : TypeInterface<"OpAsmTypeInterface">;
def OpAsmAttrInterface : AttrInterface<"OpAsmAttrInterface">;

#endif

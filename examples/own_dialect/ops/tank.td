include "dialect.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tank_PourOp : Tank_Op<"pour"> {
  let summary = "Takes some litres from a tap.";
  let arguments = (ins StrAttr:$tap, ConfinedAttr<I32Attr, [IntPositive]>:$litres);
  let results = (outs Tank_Liquid:$liquid);
}

def Tank_MixOp : Tank_Op<"mix", [Pure, SameOperandsAndResultType]> {
  let summary = "Mixes liquids.";
  let arguments = (ins Variadic<Tank_Liquid>:$parts);
  let results = (outs Tank_Liquid:$mixture);
  // In MLIR this is C++. Here it is a hook in `main.rs`.
  let hasVerifier = 1;
}

def Tank_RepeatOp : Tank_Op<"repeat", [SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "Passes a liquid through its body several times.";
  let arguments = (ins Tank_Liquid:$start, ConfinedAttr<I32Attr, [IntPositive]>:$times);
  let results = (outs Tank_Liquid:$end);
  let regions = (region SizedRegion<1>:$body);
}

def Tank_YieldOp : Tank_Op<"yield", [Pure, Terminator, HasParent<"RepeatOp">]> {
  let summary = "Ends one round.";
  let arguments = (ins Tank_Liquid:$liquid);
}

include "mlir/IR/OpBase.td"

def Tank_Dialect : Dialect {
  let name = "tank";
  let summary = "Recipes that mix liquids.";
}

class Tank_Op<string mnemonic, list<Trait> traits = []> : Op<Tank_Dialect, mnemonic, traits>;

def Tank_Liquid : TypeDef<Tank_Dialect, "Liquid"> {
  let mnemonic = "liquid";
  let summary = "a liquid";
}

// What ops do to memory and other resources.

#ifndef OPSMITH_SIDE_EFFECT_INTERFACES
#define OPSMITH_SIDE_EFFECT_INTERFACES

include "mlir/IR/OpBase.td"

class Resource<string cppClass> { string name = cppClass; }
def DefaultResource : Resource<"::mlir::SideEffects::DefaultResource">;
def AutomaticAllocationScopeResource : Resource<"::mlir::SideEffects::AutomaticAllocationScopeResource">;

class EffectRange;
def FullEffect : EffectRange;
def PartialEffect : EffectRange;

class MemoryEffect<string kind, Resource on> : OpVariableDecorator {
  string effect = "::mlir::MemoryEffects::" # kind;
  string resource = on.name;
}
class MemAlloc<Resource on, int stage = 0, EffectRange range = PartialEffect> : MemoryEffect<"Allocate", on>;
class MemAllocAt<int stage, EffectRange range = PartialEffect> : MemAlloc<DefaultResource>;
def MemAlloc : MemAlloc<DefaultResource>;
class MemFree<Resource on, int stage = 0, EffectRange range = PartialEffect> : MemoryEffect<"Free", on>;
class MemFreeAt<int stage, EffectRange range = PartialEffect> : MemFree<DefaultResource>;
def MemFree : MemFree<DefaultResource>;
class MemRead<Resource on, int stage = 0, EffectRange range = PartialEffect> : MemoryEffect<"Read", on>;
class MemReadAt<int stage, EffectRange range = PartialEffect> : MemRead<DefaultResource>;
def MemRead : MemRead<DefaultResource>;
class MemWrite<Resource on, int stage = 0, EffectRange range = PartialEffect> : MemoryEffect<"Write", on>;
class MemWriteAt<int stage, EffectRange range = PartialEffect> : MemWrite<DefaultResource>;
def MemWrite : MemWrite<DefaultResource>;

def MemoryEffectsOpInterface : OpInterface<"MemoryEffectOpInterface">;
class MemoryEffects<list<MemoryEffect> all = []> : OpInterfaceTrait<"MemoryEffectOpInterface"> {
  list<MemoryEffect> effects = all;
}
def NoMemoryEffect : MemoryEffects<[]>;
def RecursiveMemoryEffects : NativeOpTrait<"HasRecursiveMemoryEffects">;

def ConditionallySpeculatable : OpInterface<"ConditionallySpeculatable">;
foreach when = ["Always", "Recursively"] in {
  defvar name = when # "SpeculatableImplTrait";
  def name : NativeOpTrait<name>;
  def when # Speculatable : TraitList<[ConditionallySpeculatable, !cast<Trait>(name)]>;
}
def Pure : TraitList<[AlwaysSpeculatable, NoMemoryEffect]>;

#endif

// Every statement, and the order in which things are resolved.

/* Comments /* nest */, and hide directives:
#define HIDDEN
*/
#define SHOWN
#ifdef HIDDEN
  not even "TableGen
#else
#ifndef SHOWN
def Never;
#endif // SHOWN
def Preprocessed { code text = [{
#ifdef kept
}]; }
#endif

deftype Sizes = list<int>;
class Later;
class Part<int size, int spare = !add(size, 1), string note = NAME> {
  int own = size;
  int doubled = !mul(own, 2);
  Sizes all = [size, spare];
  string label = note;
  field int open = ?;
  assert !gt(own, 0), "a part has a size";
}
class Later { bit declared = true; }

def Named : Part<2, note = "by name">;
let own = 7 in def Overridden : Part<1>, Later;
def : Part<3>;

class Factorial<int n> { int value = !if(!le(n, 1), 1, !mul(n, Factorial<!sub(n, 1)>.value)); }
def Recursive { list<int> values = [Factorial<4>.value, Factorial<3>.value]; }

class Link<Later to> { Later next = to; }
def Loop : Later, Link<Loop>;

multiclass Pair<int size> {
  def _left : Part<size>;
  if !gt(size, 1) then
    def Big # NAME : Part<!mul(size, 10)>;
  else {
    defvar tiny = "tiny";
    def : Part<size, note = tiny>;
  }
}
multiclass Rack<list<int> sizes> : Pair<1> {
  foreach size = sizes in
    defm _ # size : Pair<size>;
}
defset list<Part> Racked = {
  let label = "racked" in defm Shelf : Rack<[2]>, Later;
}
def Count { int racked = !size(Racked); }

// A loop's variable replaces the field of its name.
foreach own = {4-5} in
  def Captured # own : Part<1>;

dump "racked " # !size(Racked);

// Every operator, on constants and on fields that are set later.

class Tool<int size = 1> { int weight = size; }
class Blade;
def saw10 : Tool<10>, Blade;
def saw9 : Tool<9>, Blade;
def awl : Tool;
def pack;
def stow;

def Arithmetic {
  list<int> basic = [!add(1, 2, 3), !sub(1, 3), !mul(2, 3, 4), !div(-7, 2), !logtwo(9)];
  list<int> bitwise = [!and(12, 10), !or(12, 10), !xor(12, 10), !not(5)];
  list<int> shifted = [!shl(3, 4), !sra(-16, 2), !srl(-1, 60), !add(0x7fffffffffffffff, 1)];
  list<bit> compared = [!eq(awl, awl), !ne("a", "b"), !lt("a", "b"), !le(2, 0b10), !gt(1, 2), !ge(2, 2)];
  string chosen = !cond(!lt(5, 3): "small", !lt(5, 7): "medium", true: "large");
}

def Strings {
  string joined = !strconcat("a", "b" "c") # 1 # awl # [{ code }];
  string listed = !interleave([1, 2], ", ") # !interleave([]<string>, "-");
  string part = !substr("workshop", 4) # !substr("workshop", 1, 2);
  list<int> found = [!find("banana", "an"), !find("banana", "an", 2), !find("banana", "x"), !size("né")];
  string replaced = !subst("an", "-", "banana") # !toupper("a\tb") # !tolower("C\"");
  bit matches = !match("saw12", "^saw[[:digit:]]+$");
  string shown = !repr([(pack 1:$a, "b")]) # !repr(0b10);
}

def Lists {
  defvar digits = !range(5);
  list<int> ranges = !listconcat(!range(2, 4), !range(6, 0, -3), !range(["a", "b"]));
  list<int> sliced = digits[3...1, 0] # digits[4,] # [digits[2], !head(digits)] # !tail([7, 8]);
  list<int> flat = !listflatten([!listsplat(1, 2), []<int>, !listremove(digits, [0, 2, 3])]);
  list<int> weights = !foreach(it, !filter(it, [awl, saw9, saw10], !isa<Blade>(it)), it.weight);
  int total = !foldl(0, digits, sum, it, !add(sum, it));
  list<bit> emptiness = [!empty(digits), !empty(""), !empty((pack))];
}

def Dags {
  defvar box = (pack:$box awl:$first, $second, 3);
  dag joined = !con(box, !dag(pack, [4, ?], ["x", "y"]));
  dag changed = !setdagopname(!setdagname(!setdagarg(!setdagop(box, stow), "second", 2), 2, "third"), "crate");
  dag mapped = !foreach(it, (pack awl, (pack saw9)), !subst(pack, stow, it));
  Tool first = !getdagarg<Tool>(box, "first");
  string mistyped = !getdagarg<string>(box, 2);
  list<string> names = [!getdagname(box, 1), !getdagopname(box), !cast<string>(!getdagop(box))];
}

class Questions {
  string wanted = "nothing";
  int unset;
  list<bit> answers = [!exists<Blade>(wanted), !exists<Blade>("awl"), !exists<Tool>("nothing"), !initialized(?)];
  list<Tool> saws = !instances<Tool>("saw");
  int weight = !cast<Tool>(wanted).weight;
}
def Late : Questions { let wanted = "saw9"; }

def Bits {
  bits<4> low = 5;
  bits<8> word = { 0b11, ?, 0, low };
  let word{1...0} = 2;
  bits<3> picked = low{0-1, 3};
  bits<2> open;
  bits<3> encoding = { open, 1 };
  int number = low;
  bits<2> chained;
  let chained{0} = 1;
  let chained{1} = !eq(chained{0}, 0);
}

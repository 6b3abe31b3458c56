import Std.Collections.Set
import Std.BoundedInts

lemma FewerBytes(some: set<BoundedInts.uint8>, all: set<BoundedInts.uint8>)
  requires some <= all
  ensures |some| <= |all|
{
  Set.LemmaSubsetSize(some, all);
}

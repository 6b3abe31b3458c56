import Std.Data.HashMap
import Std.Data.HashSet

/-! More renamed names. Loading these takes time, so only a text that speaks of hash tables imports them. -/

abbrev Std.HashSet.empty [BEq α] [Hashable α] : HashSet α := ∅

abbrev Std.HashMap.empty [BEq α] [Hashable α] : HashMap α β := ∅

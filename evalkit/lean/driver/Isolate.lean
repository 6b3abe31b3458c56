/-! Run work that may hang or crash in a copy of this process, so that the rest goes on. See isolate.c. -/

namespace Isolate

@[extern "evalkit_fork"] private opaque fork : BaseIO UInt32
@[extern "evalkit_exit"] private opaque exit (status : UInt32) : BaseIO Unit
@[extern "evalkit_mark"] private opaque setMark (position milliseconds : UInt32) : BaseIO Unit
@[extern "evalkit_marked"] private opaque getMark : BaseIO UInt32

/-- Wait for requests, and return once for each, in a new copy of this process. See serve.c. -/
@[extern "evalkit_serve"] opaque awaitRequest : BaseIO Unit

/-- Do the work in a copy. Return whether it ran to its end, and the position that it marked last. -/
def run (work : IO Unit) : IO (Bool × Nat) := do
  (← IO.getStdout).flush
  let ending ← fork
  if ending == 0 then
    let outcome ← (do work; (← IO.getStdout).flush : IO Unit).toBaseIO
    exit (if outcome.isOk then 0 else 1)
  return (ending == 1, (← getMark).toNat)

/-- Note a position for `run`, and allow this much more processor time. 0 means no limit. -/
def mark (position milliseconds : Nat) : IO Unit := setMark position.toUInt32 milliseconds.toUInt32

end Isolate

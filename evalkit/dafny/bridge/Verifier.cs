// Send every obligation of a resolved program to Z3, a batch at a time, as `dafny verify --cores 1` does.
//
// The engine and its Z3 process are kept from one program to the next. Boogie resets Z3 before each batch.
using System;
using Microsoft.Dafny;

namespace Evalkit;

static class Verifier {
  static Bpl.ExecutionEngine engine;
  static Prelude prelude;
  static bool seeded;

  /// Returns a row for each batch, with the fields of `Batch` in batches.py.
  /// Once `totalLimit` is spent, the batches that remain are not run. Nor are those whose name lacks `only`.
  /// Those that are valid are added to `proved`, and each counterexample is handed to `onFailure`.
  public static object[] Run(
    Program program, long totalLimit, string only, int seed, Answers answers, Func<TokenRange, int?> offset,
    List<Bpl.IVerificationTask> proved, Action<Bpl.Counterexample> onFailure = null
  ) {
    // Another seed leaves its mark on Z3 and on the prelude, and no later verdict may depend on that.
    if (engine?.Options != program.Options || seeded) {
      engine?.Dispose();
      engine = new Bpl.ExecutionEngine(program.Options, new Bpl.EmptyVerificationResultCache(), DafnyMain.LargeThreadScheduler);
      prelude = new Prelude(program.Options);
    }
    seeded = seed != 0;
    var rows = new List<object>();
    long spent = 0;
    var corrections = new Corrections(program);
    foreach (var module in BoogieGenerator.VerifiableModules(program).ToList()) {
      foreach (var batch in engine.GetVerificationTasks(corrections.Translate(prelude.Generator(program), module)).Result) {
        var owner = Owner(batch);
        if (owner.Origin.IsCopy) continue; // Inherited by refinement, and verified where it is written.
        if (!owner.FullDafnyName.Contains(only)) continue;
        var place = offset(owner.NavigationRange);
        if (spent >= totalLimit) {
          rows.Add(new object[] { owner.FullDafnyName, place, "OverTotal", 0, Array.Empty<object>() });
          continue;
        }
        var result = answers.For(seed == 0 ? batch : batch.FromSeed(seed));
        spent += result.ResourceCount;
        if (result.Outcome == Bpl.SolverOutcome.Valid) proved.Add(batch);
        if (onFailure != null) result.Failures.ForEach(onFailure);
        var failures = result.Failures.Select(example => Failure(example, program.Options, offset)).ToList();
        rows.Add(new object[] { owner.FullDafnyName, place, result.Outcome.ToString(), result.ResourceCount, failures });
      }
    }
    if (program.Reporter.HasErrors) {
      var error = ((BatchErrorReporter)program.Reporter).AllMessagesByLevel[ErrorLevel.Error][0];
      var failure = new object[] { "Translation", error.Message, offset(error.Range), Array.Empty<object>() };
      rows.Add(new object[] { "", null, "Invalid", 0, new[] { failure } });
    }
    return rows.ToArray();
  }

  public static ICanVerify Owner(Bpl.IVerificationTask batch) =>
    (ICanVerify)batch.ScopeToken.GetType().GetProperty("CanVerify").GetValue(batch.ScopeToken);

  // Returns the fields of `Failure` in batches.py. The kind never comes from the message.
  static object[] Failure(Bpl.Counterexample example, DafnyOptions options, Func<TokenRange, int?> offset) {
    var description = example.FailingAssert.Description.GetType().Name;
    var kind = example switch {
      Bpl.CallCounterexample => "CallPrecondition",
      Bpl.ReturnCounterexample => "Postcondition",
      { FailingAssert: Bpl.LoopInitAssertCmd } => "InvariantEntry",
      { FailingAssert: Bpl.LoopInvMaintainedAssertCmd } => "InvariantMaintained",
      _ => description,
    };
    var reporter = new BatchErrorReporter(options);
    reporter.ReportBoogieError(example.CreateErrorInformation(VC.VcOutcome.Errors, false));
    var error = reporter.AllMessagesByLevel[ErrorLevel.Error][0];
    var related = error.RelatedInformation.Select(note => new object[] { note.Message, offset(note.Range) }).ToList();
    return [kind, error.Message, offset(error.Range), related];
  }
}

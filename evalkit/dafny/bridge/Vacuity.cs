// Find the postconditions that Z3 proved without looking at them, as `--warn-contradictory-assumptions` does.
//
// That happens when what is assumed is contradictory, which is how any soundness bug shows. Tracking what a proof
// uses changes Z3's search, so it is a second run, and has no say in whether the program verifies.
using DafnyCore.Verifier;
using Microsoft.Dafny;

namespace Evalkit;

static class Vacuity {
  /// Returns the declarations with such a postcondition, among those that can be run again before `limit` is spent.
  public static List<string> Find(Program program, IEnumerable<Bpl.IVerificationTask> proved, Answers answers, long limit) {
    var (manager, found) = (program.ProofDependencyManager, new List<string>());
    var wasTracking = program.Options.TrackVerificationCoverage;
    program.Options.TrackVerificationCoverage = true;
    try {
      foreach (var check in proved.GroupBy(batch => batch.Split.Implementation).Where(check => check.Key.Name.StartsWith("Impl$$"))) {
        var unused = manager.GetPotentialDependenciesForDefinition(check.Key.VerboseName).OfType<EnsuresDependency>().ToHashSet<ProofDependency>();
        foreach (var batch in check.Where(batch => batch.Split.Asserts.Any(claim => claim is Bpl.AssertEnsuresCmd))) {
          if (limit <= 0) return found;
          if (unused.Count == 0) break;
          KeepPostconditions(batch.Split.Blocks);
          var result = answers.ForVacuity(batch);
          limit -= result.ResourceCount;
          // A run that ends without a proof shows nothing.
          if (result.Outcome != Bpl.SolverOutcome.Valid) unused.Clear();
          else unused.ExceptWith(result.Used.Select(manager.GetFullIdDependency));
        }
        if (unused.Count > 0) found.Add(Verifier.Owner(check.First()).FullDafnyName);
      }
    } finally {
      program.Options.TrackVerificationCoverage = wasTracking;
    }
    return found;
  }

  // The other obligations are proved already. So they become assumptions, and paths to no postcondition are emptied.
  static void KeepPostconditions(IList<Bpl.Block> blocks) {
    var before = blocks.SelectMany(block => block.Exits().Select(next => (next, block))).ToLookup(edge => edge.next, edge => edge.block);
    var leading = blocks.Where(block => block.Cmds.Any(command => command is Bpl.AssertEnsuresCmd)).ToHashSet();
    for (var waiting = new Stack<Bpl.Block>(leading); waiting.TryPop(out var block);) {
      foreach (var earlier in before[block].Where(leading.Add)) waiting.Push(earlier);
    }
    foreach (var block in blocks) {
      var kept = leading.Contains(block) ? block.Cmds.SelectMany(AssumeIfProved) : block.Cmds.Where(command => command is not Bpl.PredicateCmd);
      block.Cmds = kept.ToList();
    }
  }

  static IEnumerable<Bpl.Cmd> AssumeIfProved(Bpl.Cmd command) => command switch {
    Bpl.AssertEnsuresCmd or not Bpl.AssertCmd => [command],
    Bpl.AssertCmd forgotten when Bpl.QKeyValue.FindIntAttribute(forgotten.Attributes, "subsumption", -1) == 0 => [],
    Bpl.AssertCmd proved => [new Bpl.AssumeCmd(proved.tok, proved.Expr)],
  };
}

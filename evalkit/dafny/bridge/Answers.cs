// Z3's answer for a batch, from the cache if the same query was asked before. Query.cs says what makes two the same.
//
// An answer is stored by places in the batch's own blocks, so its messages point into the program that is at hand.
using System;
using System.Reactive.Linq;
using System.Text.Json;
using Microsoft.Boogie;
using VC;

namespace Evalkit;

/// `Used` holds the ids of what a proof used, where that was tracked.
record Answer(SolverOutcome Outcome, int ResourceCount, List<Counterexample> Failures, List<TrackedNodeComponent> Used);

/// `recall` returns what was given to `remember` under a key, or null. Without them, Z3 is always asked.
class Answers(Func<string, string> recall = null, Action<string, string> remember = null) {
  readonly Dictionary<Declaration, string> hashes = new(ReferenceEqualityComparer.Instance);
  readonly Dictionary<IVerificationTask, string> keys = new();

  public Answer For(IVerificationTask batch) => Ask(batch, keys[batch] = recall == null ? null : Query.Hash(batch.Split, hashes));

  /// Answers for a batch a second time, once Vacuity.cs has changed it. It changes equal batches alike.
  public Answer ForVacuity(IVerificationTask batch) => Ask(batch.FromSeed(0), keys[batch] is { } key ? $"vacuity of {key}" : null);

  Answer Ask(IVerificationTask batch, string key) {
    if (key != null && recall(key) is { } stored) return Read(stored, batch.Split);
    var result = ((Completed)batch.TryRun().Wait()).Result;
    var answer = new Answer(result.Outcome, result.ResourceCount, result.CounterExamples, result.CoveredElements.ToList());
    // The other outcomes depend on the machine.
    if (key != null && answer.Outcome is SolverOutcome.Valid or SolverOutcome.Invalid or SolverOutcome.OutOfResource) {
      remember(key, Write(answer, batch.Split));
    }
    return answer;
  }

  // A failure is the place of its assert in the last block of its path, and then that path.
  static string Write(Answer answer, Split split) {
    var failures = answer.Failures.Select(failure =>
      failure.Trace.Select(split.Blocks.IndexOf).Prepend(failure.Trace[^1].Cmds.IndexOf(failure.FailingAssert)));
    var used = answer.Used.Select(component => component.SolverLabel).ToHashSet();
    var places = Ids(split).Select((id, at) => (id, at)).Where(pair => used.Contains(pair.id)).Select(pair => pair.at);
    return Json.Of((int)answer.Outcome, answer.ResourceCount, failures, places);
  }

  static Answer Read(string stored, Split split) {
    using var document = JsonDocument.Parse(stored);
    static List<int> Numbers(JsonElement list) => list.EnumerateArray().Select(number => number.GetInt32()).ToList();
    var (fields, ids) = (document.RootElement, Ids(split));
    var failures = fields[2].EnumerateArray().Select(Numbers).Select(places => Failure(split, places[0], places.Skip(1)));
    var used = Numbers(fields[3]).Select(at => TrackedNodeComponent.ParseSolverString(ids[at]));
    return new Answer((SolverOutcome)fields[0].GetInt32(), fields[1].GetInt32(), failures.ToList(), used.ToList());
  }

  static Counterexample Failure(Split split, int place, IEnumerable<int> path) {
    var trace = path.Select(at => split.Blocks[at]).ToList();
    var failure = VerificationConditionGenerator.AssertCmdToCounterexample(
      split.Options, (AssertCmd)trace[^1].Cmds[place], trace[^1].TransferCmd, trace, null, null, null, null, split);
    // Boogie joins all returns into one, so the path says which was taken.
    var jump = trace.Select(block => block.TransferCmd.tok).LastOrDefault(token => token.GetType().Name == "GotoFromReturn");
    if (failure is ReturnCounterexample postcondition && jump != null) {
      postcondition.FailingReturn = (ReturnCmd)jump.GetType().GetProperty("Origin").GetValue(jump);
    }
    return failure;
  }

  static List<string> Ids(Split split) => split.Blocks.SelectMany(block => block.Cmds).OfType<PredicateCmd>()
    .Select(claim => QKeyValue.FindStringAttribute(claim.Attributes, "id")).Where(id => id != null).ToList();
}

// The values in the models that Z3 gives for failed obligations.
using System.Numerics;
using System.Text.RegularExpressions;
using Microsoft.Dafny;

namespace Evalkit;

static class Guesses {
  const int MaxModels = 3, MaxNumbers = 16;
  // Boogie's names for the formal `x`: `x#0`, and longer ones for the value that a call returns in it.
  static readonly Regex FormalName = new(@"^(?:call\d+formal@)?([^#]+)#0(?:@\d+)?$");

  /// Returns whether the declarations with `only` in their names verify, and the fields of a `Guess` in host.py for each model.
  public static object[] Find(Program program, long totalLimit, string only) {
    var (options, models) = (program.Options, new List<Bpl.Model>());
    var before = options.EnhancedErrorMessages;
    options.EnhancedErrorMessages = 1; // This makes Boogie ask for a model.
    try {
      var proved = new List<Bpl.IVerificationTask>();
      var rows = Verifier.Run(program, totalLimit, only, 0, new Answers(), _ => null, proved, example => models.Add(example.Model));
      return [rows.Length == proved.Count, models.Where(model => model != null).Take(MaxModels).Select(Values).ToList()];
    } finally {
      options.EnhancedErrorMessages = before;
    }
  }

  static object[] Values(Bpl.Model model) {
    var formals = model.Functions.Where(function => function.Arity == 0 && FormalName.IsMatch(function.Name))
      .OrderBy(constant => constant.Name.Length)
      .Select(constant => new[] { FormalName.Match(constant.Name).Groups[1].Value, Scalar(constant.GetConstant()) })
      .Where(pair => pair[1] != null);
    var unboxed = model.TryGetFunc("U_2_int")?.Apps.Select(row => Scalar(row.Result)).OfType<BigInteger>() ?? [];
    return [formals.ToList(), unboxed.Distinct().Take(MaxNumbers).ToList()];
  }

  static object Scalar(Bpl.Model.Element element) => element switch {
    Bpl.Model.Integer number => BigInteger.Parse(number.Numeral),
    Bpl.Model.BitVector bits => BigInteger.Parse(bits.Numeral),
    Bpl.Model.Boolean truth => truth.Value,
    _ => null,
  };
}

// One program on its way through Dafny: scan, parse, resolve, then verify or translate. Every answer is JSON.
using System;
using System.CommandLine;
using System.IO;
using System.Text;
using System.Threading.Tasks;
using Microsoft.Dafny;

namespace Evalkit;

/// The options that `dafny verify FLAGS` would run with, as Dafny's own command line builds them.
public static class Flags {
  static readonly Dictionary<string, DafnyOptions> Known = new();
  static DafnyOptions captured;

  static Flags() {
    // Dafny's start-up reads the process's arguments, and a hosted runtime has none.
    typeof(Environment).GetField("s_commandLineArgs", BindingFlags.Static | BindingFlags.NonPublic)
      .SetValue(null, new[] { "dafny" });
    var verify = DafnyNewCli.RootCommand.Subcommands.First(command => command.Name == "verify");
    DafnyNewCli.SetHandlerUsingDafnyOptionsContinuation(verify, (options, _) => {
      captured = options;
      return Task.FromResult(0);
    });
  }

  public static DafnyOptions Read(string[] flags) {
    var key = string.Join('\0', flags);
    if (Known.TryGetValue(key, out var options)) return options;
    var complaint = new StringWriter();
    captured = null;
    DafnyBackwardsCompatibleCli.MainWithWriters(complaint, complaint, TextReader.Null, ["verify", .. flags]).Wait();
    options = captured ?? throw new ArgumentException(complaint.ToString().Split('\n')[0]);
    options.RunningBoogieFromCommandLine = false;
    options.ProcessSolverOptions(new BatchErrorReporter(options), Token.Cli);
    return Known[key] = options;
  }
}

public class Session {
  static readonly Uri Main = new("file:///evalkit/suite/task.dfy");
  readonly Dictionary<Uri, string> texts = new();
  readonly DafnyOptions options;
  readonly BatchErrorReporter reporter;
  readonly List<Microsoft.Boogie.IVerificationTask> proved = [];
  Answers answers = new();
  Program program;
  Syntax syntax;

  public Session(string text, string[] flags) {
    texts[Main] = text;
    options = Flags.Read(flags);
    reporter = new BatchErrorReporter(options);
  }

  public void AddLibrary(string path, string text) => texts[new Uri(Main, path)] = text;

  /// Returns whether `#if` and its kin would change the text before the scanner sees it.
  public static bool HasDirectives(string text) =>
    SourcePreprocessor.ProcessDirectives(new StringReader(text), []).TrimEnd('\n') != text.TrimEnd('\n');

  /// Returns the tokens and their byte offsets. This works on text that does not parse, and never recurses.
  public static string Scan(string text) {
    var tokens = Tokens(text);
    return Json.Of(tokens.Select(token => token.val), tokens.Select(token => token.pos));
  }

  internal static List<Token> Tokens(string text) {
    var errors = new Errors(new ErrorReporterSink(DafnyOptions.DefaultImmutableOptions));
    var scanner = new Scanner(new MemoryStream(Encoding.UTF8.GetBytes(text)), errors, Main, firstToken: new Token { Uri = Main });
    var tokens = new List<Token>();
    for (var token = scanner.Scan(); token.kind != 0; token = scanner.Scan()) tokens.Add(token);
    return tokens;
  }

  /// Returns the errors and, if there are none, the nodes. A text parsed `alone` loads no other file.
  /// Included files are cut down to what the text can reach, unless they are wanted `whole`.
  public string Parse(bool alone, bool whole, int maxDepth) => OnLargeStack(() => {
    program = alone ? Files.ParseAlone(texts[Main], Main, reporter) : Files.Parse(texts, Main, whole, reporter);
    if (reporter.HasErrors) return Json.Of(Errors(), null);
    syntax = new Syntax(program.Files[0], maxDepth);
    return Json.Of(Errors(), syntax.TooDeep ? null : syntax.Rows);
  });

  /// Returns the errors and, if there are none, what resolution found about each node, and the traps with their offsets.
  public string Resolve() => OnLargeStack(() => {
    new ProgramResolver(program).Resolve(default).Wait();
    if (reporter.HasErrors) return Json.Of(Errors(), null, null);
    var traps = Traps.Of(program).Where(trap => trap.Place.Origin.Uri == Main).Select(trap => new object[] { trap.Name, trap.Place.Center.pos });
    return Json.Of(Errors(), syntax.Facts(program), traps);
  });

  /// Returns what Members.cs says of a resolved program.
  public string ListMembers() => OnLargeStack(() => Json.Of([.. Members.Rows(program, Main, texts.Keys)]));

  /// Has `Verify` and `Vacuous` look for each of Z3's answers in a cache, and put it there.
  public void UseCache(Func<string, string> recall, Action<string, string> remember) => answers = new Answers(recall, remember);

  public string Verify(long totalLimit, string only, int seed) =>
    OnLargeStack(() => Json.Of(Verifier.Run(program, totalLimit, only, seed, answers, Offset, proved)));

  public string Guess(long totalLimit, string only) => OnLargeStack(() => Json.Of(Guesses.Find(program, totalLimit, only)));

  /// Returns the declarations whose proofs are vacuous. Call it straight after `Verify`.
  public string Vacuous(long limit) => OnLargeStack(() => Json.Of([.. Vacuity.Find(program, proved, answers, limit)]));

  /// Returns the compiler's errors, and what it made: null if Python lacks a feature that the program uses.
  /// What has no body is merely left out.
  public string Translate(string[] names) => OnLargeStack(() => {
    var made = Translator.Run(program, names);
    return Json.Of(Errors(unless: "has_no_body"), made);
  });

  IEnumerable<object> Errors(string unless = null) => reporter.AllMessagesByLevel[ErrorLevel.Error]
    .Where(error => unless == null || error.ErrorId?.EndsWith(unless) != true)
    .Select(error => new object[] { error.Message, Offset(error.Range) });

  // Returns a place's byte offset in the main file, or null. A syntax error knows only its line.
  int? Offset(TokenRange range) => range?.Uri != Main ? null : range.StartToken switch {
    { line: < 1 } => null,
    { pos: 0, line: var line } => texts[Main].Split('\n').Take(line - 1).Sum(text => Encoding.UTF8.GetByteCount(text) + 1),
    var token => token.pos,
  };

  // A thread of our own: work here waits for Dafny's threads, and on one core Dafny has only one.
  static readonly TaskFactory LargeStack = new(Microsoft.Boogie.CustomStackSizePoolTaskScheduler.Create(256 << 20, 1));

  static string OnLargeStack(Func<string> work) =>
    LargeStack.StartNew(work, TaskCreationOptions.HideScheduler).GetAwaiter().GetResult();
}

/// Nested lists of strings, numbers, booleans and nulls. A serializer would cost more to start than this does to run.
static class Json {
  public static string Of(params object[] items) => Write(new StringBuilder(), items).ToString();

  static StringBuilder Write(StringBuilder text, object value) {
    switch (value) {
      case null: return text.Append("null");
      case bool flag: return text.Append(flag ? "true" : "false");
      case string word: return text.Append('"').Append(System.Web.HttpUtility.JavaScriptStringEncode(word)).Append('"');
      case System.Collections.IEnumerable items:
        text.Append('[');
        foreach (var item in items) Write(text, item).Append(',');
        if (text[^1] == ',') text.Length--;
        return text.Append(']');
      default: return text.Append(FormattableString.Invariant($"{value}"));
    }
  }
}

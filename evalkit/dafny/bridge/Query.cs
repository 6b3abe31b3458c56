// A hash of all that decides what Z3 is asked for one batch: its blocks, and every declaration and axiom that is left
// after pruning. Two batches with one hash have one answer.
//
// A hash of Dafny's text would be unsound: a lemma's obligations change when another's body joins it in a recursion.
// Locals are numbered, not named, as they are for Z3. A node that this file does not know gives no hash at all.
using System;
using System.Security.Cryptography;
using System.Text;
using Microsoft.Boogie;
using VC;

namespace Evalkit;

class Query(Dictionary<Declaration, string> known) {
  // Their values only label things, and change with the text around them.
  static readonly HashSet<string> Labels = ["id", "captureState", "verboseName", "qid", "skolemid"];

  readonly StringBuilder text = new();
  readonly Dictionary<Variable, int> variables = new(ReferenceEqualityComparer.Instance);

  /// Returns the hash, or null. `known` remembers the hashes of one program's declarations.
  public static string Hash(Split split, Dictionary<Declaration, string> known) {
    try {
      return new Query(known).OfSplit(split);
    } catch (NotSupportedException) {
      known.Clear();
      return null;
    }
  }

  string OfSplit(Split split) {
    var (options, implementation) = (split.Options, split.Implementation);
    Add(implementation.GetResourceLimit(options), implementation.GetTimeLimit(options), split.RandomSeed);
    AddAttributes(implementation.Attributes);
    AddAttributes(implementation.Proc.Attributes);
    var places = split.Blocks.Select((block, at) => (block, at)).ToDictionary(pair => pair.block, pair => pair.at);
    var types = new TypecheckingContext(null, options);
    foreach (var block in split.Blocks) {
      Add("block", block.TransferCmd.GetType().Name, block.Cmds.Count);
      foreach (var next in block.Exits()) Add(places[next]);
      foreach (var command in block.Cmds) AddCommand(command, types);
    }
    // The others give Z3 nothing. Boogie sends these in the order of their `ContentHash`.
    foreach (var declaration in split.PrunedDeclarations.Where(one => one is Axiom or Function or Constant or DatatypeTypeCtorDecl)) {
      Add(HashOf(declaration));
    }
    return Finish();
  }

  void AddCommand(Cmd command, TypecheckingContext types) {
    Add(command.GetType().Name);
    if (command is CommentCmd or HideRevealCmd or ChangeScope) return; // The last two have had their say in the pruning.
    if (command is not PredicateCmd claim || claim is AssertCmd { VerifiedUnder: not null }) throw new NotSupportedException();
    claim.Expr.Typecheck(types); // Boogie does this too, before it sends them.
    AddAttributes(claim.Attributes);
    AddExpression(claim.Expr);
  }

  string HashOf(Declaration declaration) {
    if (known.TryGetValue(declaration, out var hash)) return hash;
    known[declaration] = declaration.ToString(); // For a function whose body calls it.
    return known[declaration] = new Query(known).OfDeclaration(declaration);
  }

  string OfDeclaration(Declaration declaration) {
    Add(declaration.GetType().Name, (declaration as NamedDeclaration)?.Name, declaration.ContentHash);
    AddAttributes(declaration.Attributes);
    switch (declaration) {
      case Axiom axiom: AddExpression(axiom.Expr); break;
      case Constant constant: Add(constant.Unique, constant.TypedIdent.Type); break;
      case Function function:
        Add(string.Join(',', function.TypeParameters));
        AddVariables([.. function.InParams, .. function.OutParams]);
        AddExpression(function.Body);
        AddExpression(function.DefinitionBody);
        break;
      default: throw new NotSupportedException();
    }
    return Finish();
  }

  void AddExpression(Expr expression) {
    Add(expression?.GetType().Name);
    switch (expression) {
      case null: break;
      case LiteralExpr literal: Add(literal.Val.GetType().Name, literal.Val); break;
      case IdentifierExpr { Decl: Constant constant }: Add(HashOf(constant)); break;
      case IdentifierExpr name: AddVariable(name.Decl); break;
      case NAryExpr call:
        Add(call.Fun.GetType().Name, call.Fun is FunctionCall { Func: var function } ? HashOf(function) : call.Fun.FunctionName);
        Add((call.Fun as TypeCoercion)?.Type.ToString());
        foreach (var parameter in call.TypeParameters?.FormalTypeParams ?? []) Add(call.TypeParameters[parameter]);
        AddExpressions(call.Args);
        break;
      case QuantifierExpr quantifier:
        Add(string.Join(',', quantifier.TypeParameters));
        AddVariables(quantifier.Dummies);
        AddAttributes(quantifier.Attributes);
        for (var trigger = quantifier.Triggers; trigger != null; trigger = trigger.Next) {
          Add("trigger", trigger.Pos);
          AddExpressions(trigger.Tr);
        }
        AddExpression(quantifier.Body);
        break;
      case LetExpr let:
        AddVariables(let.Dummies);
        AddExpressions([.. let.Rhss, let.Body]);
        break;
      case BvExtractExpr bits:
        Add(bits.Start, bits.End);
        AddExpression(bits.Bitvector);
        break;
      case BvConcatExpr joined: AddExpressions([joined.E0, joined.E1]); break;
      default: throw new NotSupportedException();
    }
  }

  void AddExpressions(IList<Expr> expressions) {
    Add(expressions.Count);
    foreach (var expression in expressions) AddExpression(expression);
  }

  void AddVariable(Variable variable) {
    if (variables.TryAdd(variable, variables.Count)) {
      Add(variable.GetType().Name, variable.TypedIdent.Type);
      AddAttributes(variable.Attributes);
    }
    Add(variables[variable]);
  }

  void AddVariables(IList<Variable> declared) {
    Add(declared.Count);
    foreach (var variable in declared) AddVariable(variable);
  }

  void AddAttributes(QKeyValue attribute) {
    for (; attribute != null; attribute = attribute.Next) {
      Add("attribute", attribute.Key, attribute.Params.Count);
      foreach (var argument in Labels.Contains(attribute.Key) ? [] : attribute.Params) {
        if (argument is Expr expression) AddExpression(expression);
        else Add("text", argument);
      }
    }
    Add("end");
  }

  // Each part has its length before it, so no two lists of parts give one text.
  void Add(string word) => text.Append(word?.Length ?? 0).Append(':').Append(word);

  void Add(int number) => text.Append(number).Append(';');

  void Add(params object[] parts) {
    foreach (var part in parts) Add(part?.ToString());
  }

  string Finish() => Convert.ToHexString(SHA256.HashData(Encoding.UTF8.GetBytes(text.ToString())));
}

// Cut a library down to what a program can reach, so that Dafny does not resolve and translate the rest for each reply.
//
// A module, or a function, lemma or method at a module's top level, stays if the program names it, or if anything that
// stays does. Only words are compared, so too much may stay, and never too little. What is cut could not have been used:
// Boogie prunes the axioms of a function that nothing mentions.
using System;
using System.Text;
using Microsoft.Dafny;

namespace Evalkit;

class Library {
  /// `Names` must all be mentioned for it to stay: `A.B` has two. `Words` are its own, without those of its `Parts`.
  record Piece(string[] Names, int Start, int End, bool IsModule, List<Piece> Parts) {
    public readonly HashSet<string> Words = [];
    /// A module that replaces another is used wherever that one is named.
    public string Replaces;
  }

  readonly byte[] bytes;
  readonly Piece whole;

  /// `file` is the text as parsed, or null if it does not parse, and then nothing is cut.
  public Library(string text, FileModuleDefinition file) {
    bytes = Encoding.UTF8.GetBytes(text);
    whole = new Piece([], 0, bytes.Length, false, file == null ? [] : PartsOf(file));
    foreach (var token in Session.Tokens(text)) {
      var owner = whole;
      while (owner.Parts.Find(part => part.Start <= token.pos && token.pos < part.End) is { } inner) owner = inner;
      owner.Words.Add(NameIn(token.val));
    }
  }

  // `reveal_F()` is the old way to write `reveal F()`.
  static string NameIn(string word) => word.StartsWith("reveal_") ? NameIn(word["reveal_".Length..]) : word;

  static List<Piece> PartsOf(ModuleDefinition module) {
    var modules = module.SourceDecls.OfType<LiteralModuleDecl>().Select(one => PieceOf(one.ModuleDef, []))
      .Concat(module.PrefixNamedModules.Select(one => PieceOf(one.Module.ModuleDef, one.Parts)));
    var members = module.DefaultClass.Members.OfType<MethodOrFunction>().Select(member => PieceAt(member, member.Attributes, [member.Name], []));
    return [.. modules.Concat(members).OrderBy(piece => piece.Start)];
  }

  static Piece PieceOf(ModuleDefinition module, IEnumerable<IOrigin> prefix) {
    var piece = PieceAt(module, module.Attributes, [.. prefix.Select(part => part.val), module.Name], PartsOf(module));
    if (module.Implements?.Kind == ImplementationKind.Replacement) piece.Replaces = module.Implements.Target.Path[^1].Value;
    return piece;
  }

  static Piece PieceAt(INode node, Attributes attributes, string[] names, List<Piece> parts) {
    var starts = attributes.AsEnumerable().OfType<UserSuppliedAtAttribute>().Select(at => at.AtSign.pos).Append(node.StartToken.pos);
    var last = node.EndToken.Next?.val == ";" ? node.EndToken.Next : node.EndToken;
    return new Piece([.. names.Select(NameIn)], starts.Min(), last.pos + Encoding.UTF8.GetByteCount(last.val), node is ModuleDefinition, parts);
  }

  /// Returns the text of each library, without what these texts cannot reach.
  public static List<string> CutFor(IEnumerable<string> texts, IList<Library> libraries) {
    var mentioned = texts.SelectMany(Session.Tokens).Select(token => NameIn(token.val)).ToHashSet();
    var kept = new HashSet<Piece>(ReferenceEqualityComparer.Instance);
    void Keep(Piece piece) {
      if (!piece.Names.All(mentioned.Contains) && !mentioned.Contains(piece.Replaces)) return;
      if (kept.Add(piece)) mentioned.UnionWith(piece.Words);
      piece.Parts.ForEach(Keep);
    }
    for (var before = -1; kept.Count > before;) {
      before = kept.Count;
      foreach (var library in libraries) Keep(library.whole);
    }
    return libraries.Select(library => library.Write(library.whole, kept, mentioned, new StringBuilder()).ToString()).ToList();
  }

  StringBuilder Write(Piece piece, HashSet<Piece> kept, HashSet<string> mentioned, StringBuilder text) {
    var at = piece.Start;
    var prefixes = new HashSet<string>();
    foreach (var part in piece.Parts) {
      text.Append(Encoding.UTF8.GetString(bytes, at, part.Start - at));
      at = part.End;
      if (kept.Contains(part)) {
        Write(part, kept, mentioned, text);
        continue;
      }
      // `A` exists only through `A.B`, and may be named alone. So an empty module takes the place of the first such.
      var named = part.Names.TakeWhile(mentioned.Contains).ToList();
      if (part.IsModule && named.Count > 0 && prefixes.Add(string.Join('.', named))) {
        text.Append($"module {string.Join('.', named)}.evalkit'cut{part.Start}'{bytes.Length} {{}}");
      }
      text.Append(' ');
    }
    return text.Append(Encoding.UTF8.GetString(bytes, at, piece.End - at));
  }
}

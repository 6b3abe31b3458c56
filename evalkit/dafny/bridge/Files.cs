// Parse a program with its included files and Dafny's standard libraries.
//
// Dafny sees only the files that it is handed. No path in a program can reach the disk.
using System;
using System.IO;
using System.Threading.Tasks;
using Microsoft.Dafny;
using Microsoft.Extensions.FileSystemGlobbing.Abstractions;
using Microsoft.Extensions.Logging.Abstractions;

namespace Evalkit;

class Files(Dictionary<Uri, string> texts) : IFileSystem {
  const int MostIncluded = 256;
  static readonly Dictionary<(DafnyOptions, string), Library> Included = new();
  static readonly Dictionary<DafnyOptions, List<(DafnyFile File, Library Library)>> Standard = new();

  public bool Exists(Uri uri) => texts.ContainsKey(uri);
  public FileSnapshot ReadFile(Uri uri) => new(new StringReader(texts[uri]), null);
  public DirectoryInfoBase GetDirectoryInfoBase(string root) => throw new NotSupportedException();

  public static Program ParseAlone(string text, Uri uri, ErrorReporter reporter) =>
    new Files(new() { [uri] = text }).Parse(uri, [], reporter, followsIncludes: false);

  public static Program Parse(Dictionary<Uri, string> texts, Uri main, bool whole, ErrorReporter reporter) {
    var standard = reporter.Options.Get(CommonOptionBag.UseStandardLibraries) ? StandardLibraries(reporter) : [];
    var included = whole ? [] : texts.Keys.Where(uri => uri != main).ToList();
    List<Library> libraries = [.. standard.Select(one => one.Library), .. included.Select(uri => LibraryOf(texts[uri], uri, reporter.Options))];
    var cut = libraries.Count == 0 ? [] : Library.CutFor(texts.Where(file => !included.Contains(file.Key)).Select(file => file.Value), libraries);
    var files = new Dictionary<Uri, string>(texts);
    foreach (var (uri, text) in included.Zip(cut.Skip(standard.Count))) files[uri] = text;
    foreach (var ((file, _), text) in standard.Zip(cut)) file.GetContent = () => new FileSnapshot(new StringReader(text), null);
    return new Files(files).Parse(main, standard.Select(one => one.File), reporter, followsIncludes: true);
  }

  Program Parse(Uri main, IEnumerable<DafnyFile> others, ErrorReporter reporter, bool followsIncludes) =>
    Parse([DafnyFile.HandleDafnyFile(this, reporter, reporter.Options, main, Token.Cli), .. others], reporter, followsIncludes);

  Program Parse(List<DafnyFile> roots, ErrorReporter reporter, bool followsIncludes) {
    reporter.Options.DisallowIncludes = !followsIncludes;
    return new ProgramParser(NullLogger<ProgramParser>.Instance, this).ParseFiles("task.dfy", roots, reporter, default).Result.Program;
  }

  static Library LibraryOf(string text, Uri uri, DafnyOptions options) {
    if (Included.TryGetValue((options, text), out var library)) return library;
    if (Included.Count >= MostIncluded) Included.Clear();
    var reporter = new BatchErrorReporter(options);
    var parsed = ParseAlone(text, uri, reporter);
    return Included[(options, text)] = new Library(text, reporter.HasErrors ? null : parsed.Files[0]);
  }

  // If the options do not suit these libraries, the reporter is told, each time.
  static List<(DafnyFile File, Library Library)> StandardLibraries(ErrorReporter reporter) {
    var (options, none) = (reporter.Options, new Files([]));
    if (Standard.TryGetValue(options, out var libraries)) return libraries;
    libraries = new[] { DafnyMain.StandardLibrariesDooUriTarget["notarget"], DafnyMain.StandardLibrariesDooUri }
      .SelectMany(uri => DafnyFile.CreateAndValidate(none, reporter, options, uri, Token.Cli, true).ToBlockingEnumerable())
      .Select(file => (file, new Library(file.GetContent().Reader.ReadToEnd(), none.Parse([file], reporter, false).Files[0])))
      .ToList();
    if (!reporter.HasErrors) Standard[options] = libraries;
    return libraries;
  }
}

datatype Run = Run(symbol: char, count: nat)

function Repeat(symbol: char, count: nat): string
{
  if count == 0 then [] else [symbol] + Repeat(symbol, count - 1)
}

function Decode(runs: seq<Run>): string
{
  if runs == [] then [] else Repeat(runs[0].symbol, runs[0].count) + Decode(runs[1..])
}

lemma {:induction false} RepeatOnceMore(symbol: char, count: nat)
  ensures Repeat(symbol, count + 1) == Repeat(symbol, count) + [symbol]
{
  if count > 0 {
    RepeatOnceMore(symbol, count - 1);
    assert Repeat(symbol, count + 1) == [symbol] + (Repeat(symbol, count - 1) + [symbol]);
  }
}

lemma DecodeLast(runs: seq<Run>, last: Run)
  ensures Decode(runs + [last]) == Decode(runs) + Repeat(last.symbol, last.count)
{
  if runs != [] {
    assert (runs + [last])[1..] == runs[1..] + [last];
    DecodeLast(runs[1..], last);
  }
}

method Encode(text: string) returns (runs: seq<Run>)
  ensures Decode(runs) == text
{
  runs := [];
  var i := 0;
  while i < |text|
    invariant i <= |text|
    invariant Decode(runs) == text[..i]
  {
    var symbol, count := text[i], 1;
    while i + count < |text| && text[i + count] == symbol
      invariant i + count <= |text|
      invariant Repeat(symbol, count) == text[i..i + count]
    {
      RepeatOnceMore(symbol, count);
      assert text[i..i + count + 1] == text[i..i + count] + [symbol];
      count := count + 1;
    }
    DecodeLast(runs, Run(symbol, count));
    assert text[..i + count] == text[..i] + text[i..i + count];
    runs := runs + [Run(symbol, count)];
    i := i + count;
  }
}

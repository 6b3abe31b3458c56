"""An agent's changes, put into what it sent before. In each case the last program passes, and the first does not."""

import pytest

SUM = "function S(n: nat): nat { if n == 0 then 0 else S(n - 1) + 2 }\n"
DOUBLE = "def d : Nat → Nat\n  | 0 => 0\n  | n + 1 => d n + 2\n\n"


def lemma(name, body=""):
    return f"lemma {{:induction false}} {name}(n: nat) ensures S(n) == 2 * n {{ {body} }}\n"


def by_induction(name):
    return lemma(name, f"if n > 0 {{ {name}(n - 1); }}")


def theorem(name, proof="sorry"):
    return f"theorem {name} (n : Nat) : d n = 2 * n := by\n  {proof}\n\n"


def proved(name):
    return theorem(name, "induction n <;> simp [d, *] <;> omega")


def within(namespace, text):
    return f"namespace {namespace}\n{text}end {namespace}\n\n"


DAFNY = SUM + lemma("A") + lemma("B")
LEAN = DOUBLE + theorem("a") + theorem("b")
TWICE = DOUBLE + within("P", theorem("ok")) + within("Q", theorem("ok"))
WHOLE = DOUBLE + within("U", proved("h")) + theorem("a", "exact U.h n") + theorem("b", "exact U.h n")
FALSE = "@[simp] theorem step : False := by simp\n\naxiom junk : False\n\n"
CASES = {
    "a bare helper in a module": (
        f"module M {{\n{DAFNY}}}",
        by_induction("A"),
        by_induction("H") + lemma("B", "H(n);"),
    ),
    "a bare helper in a class": (f"class C {{\n{DAFNY}}}", by_induction("A"), by_induction("H") + lemma("B", "H(n);")),
    "a new module": (DAFNY, by_induction("A"), "module U { lemma Z() {} }\n" + lemma("B", "U.Z(); A(n);")),
    "a new datatype with a member": (
        DAFNY,
        by_induction("A"),
        "datatype D = K { function G(): nat { 1 } }\n" + lemma("B", "var d := K.G(); A(n);"),
    ),
    "a datatype used by its constructor": (
        DAFNY,
        "datatype D = K(v: nat)\n" + lemma("A", "var d := K(1); if n > 0 { A(n - 1); }"),
        lemma("B", "A(n);"),
    ),
    "a namespace of its own": (
        LEAN,
        within("U", proved("h")) + theorem("a", "exact U.h n"),
        theorem("b", "exact U.h n"),
    ),
    "a namespace in a later change": (LEAN, proved("a"), within("U", proved("h")) + theorem("b", "exact U.h n")),
    "names that end alike": (DOUBLE + theorem("P.ok") + theorem("Q.ok"), proved("P.ok"), proved("Q.ok")),
    "one name in two namespaces": (
        TWICE,
        proved("h") + within("P", theorem("ok", "exact h n")),
        within("Q", theorem("ok", "exact h n")),
    ),
    "a full name": (within("X", LEAN), proved("a"), "theorem X.b (n : Nat) : d n = 2 * n := a n"),
    "a whole file after a false simp lemma": (LEAN, FALSE + proved("a"), WHOLE),
    "an axiom that is no longer used": (
        LEAN,
        "axiom junk : False\n" + proved("a") + theorem("b", "cases junk"),
        proved("b"),
    ),
}


@pytest.mark.parametrize(("text", "first", "second"), CASES.values(), ids=CASES)
def test_a_change_lands_where_it_was_meant(grader, text, first, second):
    task = grader._pose_text(text)
    earlier = grader.revise(task, task.text, first)
    last = grader.revise(task, earlier, second)
    assert [grader.grade_program(task, program).passed for program in (earlier, last)] == [False, True], last
    assert "junk" not in last

"""Rewards for a trainer: the server, its client, pickling and forks, partial rewards, and exported data."""

import json
import pickle
import subprocess
import sys
import threading
import time
from dataclasses import replace

import httpx2
import pytest
from loopback import Answer
from pyarrow.json import read_json

from evalkit import Grader, InputError, RewardFunction, load_suite, prompt_for, run
from evalkit.grading import server as serving

LEMMA = "opaque predicate P() { true }\nlemma L() ensures P() { %s }"
TOKEN = "a-token-for-this-test"
NO_TOOLS = "import sys\nsys.modules.update(dict.fromkeys(['pythonnet', 'clr', 'evalkit.dafny.toolchain', 'evalkit.lean.toolchain']))\n"


@pytest.fixture(scope="module")
def url(_private_cache):
    command = [
        sys.executable,
        "-m",
        "evalkit",
        "serve",
        "--suite",
        "core",
        "--problems",
        "p1_abs",
        "p2_max",
        "--port",
        "0",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().split()[-1]
        process.kill()


def post(url, body, **options):
    return httpx2.post(
        f"{url}/grade",
        content=body if isinstance(body, bytes) else json.dumps(body),
        trust_env=False,
        timeout=120,
        **options,
    )


@pytest.fixture
def in_thread(monkeypatch):
    """Serve a service from this process, so that its limits can be lowered."""
    servers = []
    real = serving.uvicorn.Server
    monkeypatch.setattr(serving.uvicorn, "Server", lambda config: servers.append(real(config)) or servers[-1])

    def start(service):
        urls = []
        threading.Thread(target=serving.serve, args=(service, "127.0.0.1", 0, urls.append), daemon=True).start()
        while not (servers and servers[-1].started):
            time.sleep(0.01)
        return urls[0]

    yield start
    for one in servers:
        one.should_exit = True


def test_one_bad_item_fails_alone(url, core):
    items = [
        {"task": "p2_max", "reply": core["p2_max"].source},
        {"task": "p2_max", "reply": "no idea \ud800"},
        {"task": LEMMA % "", "reply": LEMMA % "reveal P();"},
        {"task": "p2", "reply": ""},
        {"task": "method {", "reply": ""},
        {"task": "p2_max"},
        7,
    ]
    results = post(url, items).json()
    assert [(one["reward"], "error" in one) for one in results] == [
        (1, False),
        (0, False),
        (1, False),
        *[(None, True)] * 4,
    ]
    assert 'Did you mean "p2_max"?' in results[3]["error"]


def test_tasks_gives_the_prompts_of_a_run(url, core, tmp_path):
    listed = httpx2.get(f"{url}/tasks", trust_env=False).json()
    asked = run("core", ["none"], problems=["p2_max"], out=tmp_path).replies()["messages"][0]
    assert listed[1] == {"task": "p2_max", "prompt": asked}
    assert prompt_for(core["p2_max"]) == asked


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"{", {}, 400),
        ({"task": "p2_max"}, {}, 400),
        ([{}] * 1025, {}, 413),
        ([], {"origin": "http://page.example"}, 403),
        ([], {"host": "page.example"}, 403),
    ],
)
def test_a_request_that_is_refused_is_told_why(url, body, headers, status):
    response = post(url, body, headers=headers)
    assert (response.status_code, bool(response.json()["error"])) == (status, True)


def test_size_and_queue_are_limited_and_the_client_waits(in_thread, core, monkeypatch):
    monkeypatch.setattr(serving, "MAX_QUEUED_ITEMS", 2)
    monkeypatch.setattr(serving, "MAX_BYTES", 1000)
    grader, entered, release = Grader(), threading.Event(), threading.Event()
    grade = grader.grade
    grader.grade = lambda *pair, **more: (entered.set(), release.wait(120), grade(*pair, **more))[-1]
    url, pairs = in_thread(serving.Service(grader, core, [], "")), [("p2_max", "no")] * 2
    assert post(url, b" " * 2000).status_code == 413
    threading.Thread(target=Grader(url=url).grade_all, args=[pairs]).start()
    assert entered.wait(120)
    full = post(url, [{}])
    assert (full.status_code, full.headers["retry-after"], "queue is full" in full.text) == (429, "1", True)
    threading.Timer(0.3, release.set).start()
    assert Grader(url=url).rewards(pairs) == [0, 0]


def test_any_other_address_needs_a_token(in_thread, core, cli, monkeypatch):
    monkeypatch.delenv("EVALKIT_TOKEN", raising=False)
    status, _, err = cli("serve", "--host", "0.0.0.0")
    assert (status, "set EVALKIT_TOKEN" in err) == (2, True)
    url = in_thread(serving.Service(Grader(), core, [], TOKEN))
    assert httpx2.get(f"{url}/tasks", trust_env=False).status_code == 401
    with pytest.raises(InputError, match="status 401"):
        Grader(url=url).grade("p2_max", "no")
    monkeypatch.setenv("EVALKIT_TOKEN", TOKEN)
    assert Grader(url=url).grade("p2_max", "no").reward() == 0


def test_a_remote_verdict_is_the_local_one(url, grader, core):
    task, remote = core["p2_max"], pickle.loads(pickle.dumps(Grader(url=url)))
    pairs = [(task, task.source), (task, task.text), (LEMMA % "", LEMMA % "assume false;")] * 100
    assert remote.grade_all(pairs) == grader.grade_all(pairs)
    assert remote.grade(task, "method", truncated=True).category == "TRUNCATED"
    with pytest.raises(InputError, match='poses the task "p2_max" otherwise'):
        remote.grade(replace(task, text=task.source), "no")


def test_the_client_needs_no_verifier(url, python, core):
    code = (
        NO_TOOLS
        + f"import evalkit\nprint(evalkit.RewardFunction(grader=evalkit.Grader(url={url!r}))([{core['p2_max'].source!r}], task=['p2_max']))"
    )
    assert python("-c", code, stdout=subprocess.PIPE).communicate()[0] == "[1.0]\n"


@pytest.mark.parametrize("is_remote", [False, True])
def test_one_bad_task_need_not_raise_for_all(url, is_remote):
    grader, pairs = (
        Grader(url=url) if is_remote else Grader(),
        [("method {", ""), (LEMMA % "", LEMMA % "reveal P();"), (LEMMA % "", None)],
    )
    with pytest.raises(InputError, match="cannot be posed"):
        grader.grade_all(pairs)
    assert (
        [verdict.reward() for verdict in grader.grade_all(pairs, keep_going=True)]
        == [None, 1, None]
        == grader.rewards(pairs)
    )


def test_a_grader_keeps_its_limits_through_a_pickle():
    assert (
        pickle.loads(pickle.dumps(Grader(rlimit=10, cache=False))).grade(LEMMA % "", LEMMA % "reveal P();").category
        == "TIMEOUT"
    )


FORK = """
import os, sys, threading, time, evalkit
task, reply = sys.argv[1:]
grader = evalkit.Grader(workers=1, cache=False)
busy = threading.Thread(target=grader.grade_all, args=[[(task, reply + f" // {n}") for n in range(3)]])
busy.start()
children = []
for pause in (0.002, 0.05, 0.5):
    time.sleep(pause)
    if not (child := os.fork()):
        os._exit(0 if grader.grade(task, reply + " // 0").passed else 1)
    children.append(child)
busy.join()
sys.exit(any(os.waitpid(child, 0)[1] for child in children))
"""


def test_a_fork_during_grading_does_not_hang(python):
    assert python("-W", "ignore", "-c", FORK, LEMMA % "", LEMMA % "reveal P();").wait(120) == 0


def test_the_reward_function_takes_plain_and_chat_completions(core):
    reward, proof = pickle.loads(pickle.dumps(RewardFunction(core))), core["p2_max"].source
    chats = [[{"role": "assistant", "content": content}] for content in (proof, [{"type": "text", "text": "no"}])]
    for completions in ([proof, "no"], chats):
        assert reward(prompts=["", ""], completions=completions, completion_ids=[[], []], task=["p2_max"] * 2) == [1, 0]
    assert reward.__name__ == "verified"
    assert reward(completions=[proof] * 3, task=[core["p2_max"], "p2", None]) == [1, None, None]
    with pytest.raises(InputError, match="text or a list of messages"):
        reward(completions=[None], task=["p2_max"])
    for given, cause in (
        ({}, 'needs a column "task"'),
        ({"task": ["p2"]}, "Did you mean"),
        ({"task": ["method {"]}, "cannot be posed"),
    ):
        with pytest.raises(InputError, match=cause):
            reward(completions=["no"], **given)


BOUNDS, ALL = "invariant 1 <= i <= a.Length", "invariant forall k :: 0 <= k < i ==> a[k] <= best"
EASY = "".join(f"\nlemma Easy{n}() ensures {n} == {n} {{}}" for n in range(9))


@pytest.mark.parametrize(
    ("invariants", "first", "after", "reward"),
    [
        ("", "", "", 0),
        ("", "", EASY, 0),
        (f"{BOUNDS} {ALL}", "", "", 0.25),
        (f"{BOUNDS} {ALL}", "Easy1(); assert true;", EASY, 0.25),
        ("invariant false", "", "", 0),
        ("", "assert false;", "", 0),
        ("", "Cheat();", "\nlemma Cheat() ensures false {}", 0),
        ("", "assume false;", "", 0),
    ],
)
def test_a_partial_reward_is_for_the_tasks_own_obligations(url, grader, core, invariants, first, after, reward):
    task = core["p2_max"]
    reply = task.text.replace("while i < a.Length", f"{first}\n  while i < a.Length {invariants}") + after
    assert [one.rewards([(task, reply)], partial=True) for one in (grader, Grader(url=url))] == [[reward]] * 2
    assert grader.rewards([(task, reply), (task, task.source)]) == [0, 1]


@pytest.mark.parametrize("step", ["", "if false { Step(0); }"])
def test_taking_a_failing_step_away_earns_nothing(grader, step):
    task = "opaque predicate P() { true }\nlemma Step(n: int) requires n > 0 {}\nlemma L(b: bool)\n  ensures P()\n{\n  if b {\n    %s\n  }\n}"
    assert grader.grade(task % "Step(0);", task % "Step(0);").category == "PRECONDITION_FAIL"
    assert grader.rewards([(task % "Step(0);", task % step)], partial=True) == [0]


def test_a_huge_reply_fails_alone(url, core):
    task = core["p2_max"]
    assert Grader(url=url).rewards([(task, task.source), (task, "é" * 6_000_000)]) == [1, 0]


def test_a_copy_of_the_tasks_own_assertion_earns_nothing(grader):
    task = "opaque predicate P(i: int) { i > 0 }\nlemma L()\n  ensures P(2)\n  ensures P(3)\n{\n  var x := 1;\n%s  assert P(x);\n}"
    copied = task % "  { var x := 0; assert !P(x) by { reveal P(); }\n  assert P(x);\n  }\n"
    assert grader.rewards([(task % "", copied)], partial=True) == [0]


def test_export_writes_prompts_and_distinct_verified_replies(server, go, cli, core, tmp_path):
    proof = core["p2_max"].source
    other = proof.replace("var i := 1;", "var i := 1; assert i == 1;")
    server.script.extend(
        map(
            Answer,
            [f"So \ud800:\n```dafny\n{proof}```", proof.replace("\n", "\n\n"), "no", f"Sorry.\n```dafny\n{other}```"],
        )
    )
    done = go("openai:m", k=3, turns=2, concurrency=1)
    assert cli("export", done.folder, "--out", tmp_path / "sft.jsonl")[:2] == (0, f"{tmp_path}/sft.jsonl has 2 rows.\n")
    chats = read_json(tmp_path / "sft.jsonl").to_pydict()["messages"]
    assert [chat[:-1] for chat in chats] == [prompt_for(core["p2_max"])] * 2
    assert ("Sorry" in str(chats), Grader().rewards([(core["p2_max"], chat[-1]["content"]) for chat in chats])) == (
        False,
        [1, 1],
    )
    assert cli("export", "--suite", "core", "--out", tmp_path / "prompts.jsonl")[0] == 0
    assert read_json(tmp_path / "prompts.jsonl").to_pydict() == {
        "task": [*core],
        "prompt": list(map(prompt_for, core.values())),
    }
    assert "File exists" in cli("export", done.folder, "--out", tmp_path / "sft.jsonl")[2]


def test_a_combined_job_has_no_one_prompt():
    with pytest.raises(InputError, match="a prompt for each stage"):
        prompt_for(load_suite("core", problems=["p1_abs"], job="code+proof")["p1_abs"])

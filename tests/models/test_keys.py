"""A key goes only where its owner sent it. `elsewhere` is a second loopback server, which stands for a third party."""

import json
import subprocess
import sys

import pytest
from loopback import KEYS, Failure, Server

from evalkit import InputError, Model, run
from evalkit.cli.models import models_and_prover
from evalkit.cli.parser import parser
from scripts.execute import ROOT

THEIRS = "key-of-the-third-party"


@pytest.fixture
def elsewhere(server, monkeypatch):
    secrets = {
        "OPENAI_ORG_ID": "secret-org",
        "OPENAI_PROJECT_ID": "secret-project",
        "ANTHROPIC_AUTH_TOKEN": "secret-token",
    }
    for name, value in (
        secrets | {"ANTHROPIC_CUSTOM_HEADERS": "x-gateway: secret-header", "THEIR_KEY": THEIRS}
    ).items():
        monkeypatch.setenv(name, value)
    with Server() as other:
        yield other


def seen_by(server):
    assert server.calls
    return str([call.headers for call in server.calls])


def edit_model(folder, **fields):
    header = json.loads((folder / "run.json").read_text())
    next(iter(header["parameters"]["models"].values())).update(fields)
    (folder / "run.json").write_text(json.dumps(header))


@pytest.mark.parametrize("provider", ["openai", "anthropic", "deepseek"])
@pytest.mark.parametrize("variable", [None, "THEIR_KEY"])
def test_another_address_gets_only_the_key_that_is_named(go, elsewhere, provider, variable):
    done = go(Model(f"{provider}:m@{elsewhere.url}", key_variable=variable))
    assert ("secret" in seen_by(elsewhere), THEIRS in seen_by(elsewhere)) == (False, bool(variable))
    assert THEIRS not in (done.folder / "run.json").read_text()


def test_a_server_that_wants_a_key_is_met_with_the_way_to_name_it(go, elsewhere):
    elsewhere.script.append(Failure(401, "no auth"))
    with pytest.raises(InputError, match=r"No key was sent to http.* --key-variable"):
        go(f"openai:m@{elsewhere.url}")


def test_the_address_in_a_providers_variable_is_its_own_and_another_path_there_is_not(server, go, elsewhere):
    go(Model(f"openai:m@{server.url}/openai/", "own"), Model(f"openai:m@{server.url}/tenant", "other"))
    assert {call.path.split("/")[1]: "secret" in str(call.headers) for call in server.calls} == {
        "openai": True,
        "tenant": False,
    }


@pytest.mark.parametrize("provider", KEYS)
@pytest.mark.parametrize("place", ["base_url", "model"])
def test_a_stored_address_gets_no_key(go, cli, elsewhere, provider, place):
    folder = go(f"{provider}:m").folder
    (folder / "replies.jsonl").unlink()
    edit_model(folder, **{place: elsewhere.url if place == "base_url" else f"{provider}:m@{elsewhere.url}"})
    assert cli("run", "--out", folder)[0] == 0
    run(out=folder, k=2, progress=False)
    assert (len(elsewhere.calls), "secret" in seen_by(elsewhere)) == (2, False)


def test_vllms_key_goes_to_an_address_that_is_typed(go, elsewhere):
    go(f"vllm:m@{elsewhere.url}")
    assert KEYS["vllm"] in seen_by(elsewhere)


@pytest.mark.parametrize("has_address", [True, False])
def test_a_folder_cannot_name_the_variable(server, go, cli, elsewhere, has_address):
    folder = go("openai:m").folder
    edit_model(folder, key_variable="ANTHROPIC_API_KEY", **({"base_url": elsewhere.url} if has_address else {}))
    assert cli("run", "--out", folder)[0] == 0  # It is finished, so no key is needed.
    status, _, err = cli("run", "--k", 2, "--out", folder)
    assert (status, "cannot choose where a key goes" in err, elsewhere.calls, len(server.calls)) == (2, True, [], 1)
    assert cli("run", "--k", 2, "--key-variable", "THEIR_KEY", "--out", folder)[0] == 0
    assert THEIRS in seen_by(elsewhere if has_address else server)


def test_the_flag_reaches_one_address(server, cli, elsewhere, tmp_path):
    command = ["run", "--suite", "core", "--problems", "p1_abs", "--key-variable", "THEIR_KEY", "--out", tmp_path]
    status, _, err = cli(*command, "--models", f"openai:a@{elsewhere.url}/a", f"openai:b@{elsewhere.url}/b")
    assert (status, "one key to several addresses" in err, elsewhere.calls) == (2, True, [])
    assert cli(*command, "--models", "anthropic:m", f"openai:m@{elsewhere.url}")[0] == 0
    assert (THEIRS in seen_by(server), THEIRS in seen_by(elsewhere)) == (False, True)


@pytest.mark.parametrize("given", ["sk-or-hunter2", "gsk_hunter2"])
def test_a_key_in_place_of_its_variable_is_not_repeated(go, tmp_path, given):
    with pytest.raises(InputError, match="key_variable") as refusal:
        go({"model": "openai:m", "key_variable": given})
    assert ("hunter2" in str(refusal.value), list(tmp_path.iterdir())) == (False, [])


@pytest.mark.parametrize(
    "address", ["http://alice:hunter2@{}", "http://alice:hunter2 x@{}", "http://{}/v1?key=hunter2"]
)
def test_a_password_in_a_url_reaches_no_executed_notebook(server, tmp_path, address):
    models = f"models: ['vllm:m@{address.format(server.url.removeprefix('http://'))}']"
    command = [sys.executable, "-m", "papermill", ROOT / "notebooks/02_grid.ipynb", "out.ipynb", "-y", models]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, "VLLM_BASE_URL" in done.stderr, "hunter2" in done.stderr + done.stdout) == (1, True, False)
    assert (list(tmp_path.iterdir()), server.calls) == ([], [])


def test_a_stored_address_cannot_draw_the_flags_key_to_itself(server, go, cli, elsewhere):
    folder = go("openai:m", f"vllm:m@{elsewhere.url}").folder
    command = ["run", "--k", 2, "--key-variable", "THEIR_KEY", "--out", folder]
    assert "several addresses" in cli(*command)[2]
    parser_options = parser().parse_args([*map(str, command), "--models", "openai:m"])
    stored = {"prover": {"p": {"model": "openai:p", "base_url": elsewhere.url, "key_variable": "THEIR_KEY"}}}
    (model,), prover = models_and_prover(parser_options, stored)
    assert (model.key_variable, prover.key_variable, THEIRS in seen_by(elsewhere)) == ("THEIR_KEY", None, False)

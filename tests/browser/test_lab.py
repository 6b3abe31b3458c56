"""`make lab` on a fresh study, driven in Chromium as a user would. Every wait is for a condition."""

import json
import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

import nbformat
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

import evalkit
from evalkit.cli.study import init

ROOT = Path(__file__).parents[2]
SCREENSHOTS = ROOT / "runs" / "browser"
PATIENCE = 300
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate --LabApp.extension_manager=readonly"
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false"},
    "notebook-extension/tracker": {"windowingMode": "none"},  # Cells out of view stay in the page.
}
HOSTILE = '<img src=x onerror="window.injected = 1"><script>window.injected = 1</script> $a^2$ \\(b\\) $$c$$'

COUNTING = """
def model(messages):
    with open("calls.txt", "a") as calls:
        calls.write(".")
    return "No idea."
"""

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return init(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def server(study, tmp_path_factory):
    """Its address and token. It reads none of the user's settings."""
    home = tmp_path_factory.mktemp("jupyter")
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    private = {name: home / name for name in (*folders, "JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR")}
    for name, settings in SETTINGS.items():
        path = private["JUPYTERLAB_SETTINGS_DIR"] / f"@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(settings))
    options = f"--no-browser --ip=127.0.0.1 --ServerApp.root_dir='{study}' {OFFLINE}"
    command = ["make", "--assume-old=setup", "lab", f"OPTIONS={options}"]
    log = home / "log"
    with log.open("w") as output:
        make = psutil.Popen(command, cwd=ROOT, env=os.environ | private, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + PATIENCE
        while not (found := re.search(r"(http://127\.0\.0\.1:\d+)/\S*\?token=(\w+)\s", log.read_text())):
            assert make.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield found.groups()
    finally:
        for process in make.children(recursive=True) if make.poll() is None else ():
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        make.wait()


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, BROWSERS)), None)
    assert chromium, f"none of {', '.join(BROWSERS)} is on PATH. On Debian: apt-get install chromium"
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags, timeout=PATIENCE * 1000)


@pytest.fixture
def page(browser, request):
    page = browser.new_page(viewport={"width": 1500, "height": 1300})
    page.set_default_timeout(PATIENCE * 1000)
    yield page
    page.screenshot(path=SCREENSHOTS / f"{request.node.name}.png")
    page.close()


@pytest.fixture
def run_all(page, study, server):
    """Open a notebook with no outputs, and run it from the menu."""

    def run(name, **parameters):
        path, (address, token) = study / "notebooks" / f"{name}.ipynb", server
        notebook = nbformat.read(path, 4)
        code = [cell for cell in notebook.cells if cell.cell_type == "code"]
        for cell in code:
            cell.update(outputs=[], execution_count=None)
        code[0].source += "".join(f"\n{name} = {value!r}" for name, value in parameters.items())
        nbformat.write(notebook, path)
        page.goto(f"{address}/lab/workspaces/{name}/tree/notebooks/{name}.ipynb?token={token}")
        expect(page.locator("#jp-main-statusbar")).to_contain_text("| Idle")
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
        errors = page.locator(".jp-OutputArea-output", has_text=re.compile(r"Traceback \(most recent|^\w+Error: "))
        expect(page.locator(".jp-InputPrompt", has_text=f"[{len(code)}]:").or_(errors).first).to_be_attached()
        assert errors.all_inner_texts() == []

    return run


def cell_output(page, source):
    return (
        page.locator(".jp-CodeCell", has=page.locator(".jp-InputArea", has_text=source)).locator(".jp-OutputArea").first
    )


def test_make_lab_opens_on_the_overview(page, server):
    page.goto("{}/?token={}".format(*server))
    expect(page.locator("#jp-main-dock-panel .lm-mod-current")).to_have_text("00_overview.ipynb")
    expect(page.locator(".jp-Notebook h1")).to_contain_text("verifier")


def test_a_path_means_the_same_to_papermill_and_to_each_notebook(page, run_all, study, python):
    (study / "counting.py").write_text(COUNTING)
    grid = {"suite": "tasks", "models": ["python:counting:model", "oracle"], "k": 2, "out": "runs/first"}
    arguments = "notebooks/02_grid.ipynb", "grid.ipynb", "-y", json.dumps(grid)
    assert python("-m", "papermill", *arguments, cwd=study).wait() == 0
    run_all("02_grid", **grid)
    (folder,) = re.findall(r"The run is in (\S+)\. ", cell_output(page, "The run is in").inner_text())
    assert ((study / "calls.txt").read_text(), (study / "notebooks/runs").exists()) == ("..", False)
    run_all("03_comparison", runs=[folder])
    expect(cell_output(page, "not_compared(rows")).to_contain_text("2 of 4 samples pass")


def test_the_html_report_opens_with_no_network(page, study, grader, cli):
    settings = {"problems": ["p2_max", "p6_max_profit"], "k": 2, "grader": grader, "progress": False}
    run = evalkit.run(
        "core", [evalkit.Model(lambda _: HOSTILE, HOSTILE), "oracle"], out=study / "runs/shared", **settings
    )
    assert cli("report", run.folder, "--html", study / "report.html")[0] == 0
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.context.set_offline(True)
    page.goto((study / "report.html").as_uri())
    assert (asked, page.locator("img").evaluate("picture => picture.naturalWidth") > 0) == ([page.url], True)
    page.locator("summary", has_text="p2_max").first.click()
    page.locator("summary", has_text="sample 0: EMPTY_OR_NO_CODE").first.click()
    expect(page.locator("details[open] pre", has_text=HOSTILE).first).to_be_visible()
    assert page.evaluate("window.injected") is None


def test_the_oracle_limit_answers_its_controls(page, run_all):
    run_all("08_oracle_limit")

    switches = cell_output(page, "display(switch_widget)")
    expect(switches.locator("b")).to_have_text("FULL_SUCCESS")
    switches.get_by_role("checkbox").first.uncheck()
    expect(switches.locator("del")).to_have_count(1)
    expect(switches.locator("b")).not_to_have_text("FULL_SUCCESS")

    cheats = cell_output(page, "display(cheat_widget)")
    expect(cheats).to_contain_text("evalkit: rejects: UNSOUND")
    cheats.get_by_label("Reply").select_option(label="an honest proof")
    expect(cheats).to_contain_text("evalkit: accepts")

    ceiling = cell_output(page, "display(ceiling_widget)")
    drawn = ceiling.locator("img").get_attribute("src")
    ceiling.get_by_role("slider").first.press("ArrowLeft")
    expect(ceiling.locator(".widget-readout").first).to_have_text("3.50")
    page.wait_for_function(
        "([area, old]) => (area.querySelector('img')?.src ?? old) !== old", arg=[ceiling.element_handle(), drawn]
    )

    dial = cell_output(page, "display(dial_widget)")
    task = dial.locator("pre").text_content()
    dial.get_by_role("slider").press("ArrowRight")
    expect(dial.locator("pre")).not_to_have_text(task)
    expect(dial).to_contain_text("with a verified reference")


def test_the_explorer_answers_its_controls(page, run_all):
    run_all("11_explorer")
    explorer = cell_output(page, "evalkit.explore(")
    pane, rows = explorer.locator(".evalkit").first, explorer.locator("select[size] option")
    expect(explorer).to_contain_text("24 of 24 verdicts")
    expect(explorer.get_by_label("Category").locator("option:checked")).to_have_text("(all)")

    explorer.get_by_label("Run", exact=True).select_option(index=1)
    expect(rows).to_have_count(12)
    explorer.get_by_label("Task").select_option(label="p6_max_profit")
    expect(rows).to_have_count(4)
    expect(pane.locator("b").first).to_have_text("p6_max_profit")
    explorer.get_by_label("Prompt").select_option(label="base")
    explorer.get_by_label("Category").select_option(label="UNSOUND")
    expect(rows).to_have_count(1)
    expect(pane.get_by_text("UNSOUND:").filter(visible=True).first).to_contain_text("assum")
    pane.screenshot(path=SCREENSHOTS / "unsound.png")
    explorer.screenshot(path=SCREENSHOTS / "explorer.png")
    explorer.get_by_label("Model").select_option(label="scripted learner")
    expect(pane).to_have_text("No verdict matches.")

    explorer.get_by_label("Category").select_option(label="(all)")
    expect(rows).to_have_count(2)
    feedback, prompt = pane.get_by_text("Feedback", exact=True), pane.get_by_text("Prompt", exact=True)
    expect(prompt).to_be_visible()
    expect(feedback).to_be_hidden()
    explorer.get_by_role("button", name="Next").click()
    expect(feedback).to_be_visible()
    expect(prompt).to_be_hidden()

    explorer.get_by_label("Only what did not pass").check()
    expect(rows).to_have_count(1)
    expect(feedback).to_be_hidden()
    explorer.evaluate("area => area.scrollIntoView()")


def test_a_models_text_is_neither_run_nor_typeset(page, run_all, study, jsonl, grader):
    text = f"{HOSTILE} \ud800\n```dafny\nmethod Abs( {HOSTILE}\n```"
    replies = jsonl(study / "hostile.jsonl", [{"task": "p1_abs", "model": HOSTILE, "text": text}])
    evalkit.rescore(replies, suite="core", out=study / "runs/hostile", grader=grader, progress=False)
    cells = [
        f"import evalkit\ntext = {HOSTILE!r}\nevalkit.Task(name=text, description=text, text=text, source='')",
        "evalkit.Verdict(category='UNSOUND', declarations={text: text, '': ''}, program=text)",
        "evalkit.explore('../runs/hostile')",
        "from IPython.display import HTML\nHTML('$control$')",
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel)
    nbformat.write(notebook, study / "notebooks/hostile.ipynb")
    run_all("hostile")
    expect(cell_output(page, "$control$").locator("mjx-container")).to_be_attached()
    for source in ("evalkit.Task(", "evalkit.Verdict(", "evalkit.explore("):
        expect(cell_output(page, source).locator(".evalkit").first).to_contain_text(HOSTILE)
        expect(cell_output(page, source).locator("mjx-container, img, script")).to_have_count(0, timeout=1)
    expect(cell_output(page, "evalkit.explore(")).to_contain_text("\\ud800")
    assert page.evaluate("window.injected") is None

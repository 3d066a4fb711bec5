"""The viewer and the report in headless Chromium, at the widths of a laptop and of a phone.

The home is the stored grown one, so no test depends on the course of a life. Its `parent` has 1,400
ticks, goes through the stages at ticks 1,001 to 1,004, and sleeps from 1,200 to 1,269.
"""

import http.client
import re
import shlex
import shutil
import signal
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote, unquote, urlsplit

import pytest
import sqlalchemy as sa
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import launched
from tests.support.shell import GIVE_UP_SECONDS, ROOT, Shell, wait_for
from uema.cli.viewer.answers import Answers
from uema.cli.viewer.report import pictured_ticks
from uema.lifecycle.lives.names import life_named, lineage_at
from uema.lifecycle.lives.restore import recording_of
from uema.lifecycle.reports import curves
from uema.storage import schema

NAME = "<img src=x onerror=alert(1)> & 'Zoë', #1?%"
TOY = "</script><b>toy"
SCREENS = {
    "laptop": {"viewport": {"width": 1366, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True},
}
expect.set_options(timeout=1000 * GIVE_UP_SECONDS / 2)


@pytest.fixture(scope="module")
def uema(tmp_path_factory):
    home = tmp_path_factory.mktemp("viewed") / "the user's home"
    with tarfile.open(ROOT / "tests" / "fixtures" / "grown-0.1.0.tar.xz") as archive:
        archive.extractall(home, filter="data")
    with closing(Shell(home, stand_in=False)) as uema, pytest.MonkeyPatch.context() as patch:
        patch.setattr("uema.lifecycle.resources.usable_cores", lambda: 1)
        toy = f"{{name: '{TOY}', position: [0.3, 0, 0.4], colour: [1, 0, 1]}}"
        uema("branch", "parent@coherence", NAME, f"--set=scene.toys={toy}")
        uema.live(NAME, 1060)
        labelled = {"kind": "self", "details": {"slots": [2], "nats": [0.5]}, "serial": 1}
        life_id = life_named(uema.home, "parent").id
        with uema.home.database.write() as connection:
            event = labelled | {"life_id": life_id, "tick": 600, "lived": 601}
            connection.execute(sa.insert(schema.events).values(event))
        yield uema


@pytest.fixture(scope="module")
def printed(uema):
    server = uema.spawn("view", f"{NAME}@dynamics", "--port=0", output=subprocess.PIPE)
    return server.stdout.readline().split()[1]


@pytest.fixture
def address(printed):
    return printed.partition("#")[0]


@pytest.fixture(scope="module")
def report(uema):
    path = uema.path.parent / "report.html"
    uema("report", "parent", "--with", NAME, "--moments=3", "--output", path)
    return path.as_uri()


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright, closing(launched(playwright)) as browser:
        yield browser


@pytest.fixture
def page(browser, request):
    screen, troubles = SCREENS[getattr(request, "param", "laptop")], []
    context = browser.new_context(**screen, permissions=["clipboard-read", "clipboard-write"])
    context.set_default_timeout(1000 * GIVE_UP_SECONDS / 2)
    page = context.new_page()
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: troubles.append(dialog) or dialog.dismiss())

    def note(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            troubles.append(message.text)

    page.on("console", note)
    local = ("http://127.0.0.1:", "file:", "data:")
    page.on("request", lambda asked: asked.url.startswith(local) or troubles.append(asked.url))
    yield page
    page.unroute_all(behavior="ignoreErrors")
    cookies = context.cookies()
    context.close()
    assert not troubles and not cookies


@pytest.fixture
def chartless(page):
    """The chart library never arrives, which saves seconds."""
    page.route("**/plotly.js*", lambda route: None)


on_both_screens = pytest.mark.parametrize("page", SCREENS, indirect=True)


def shows(page, tick):
    """Every place that names a tick names this one."""
    expect(page.locator("#shown")).to_have_text(f"Tick {tick:,}")
    expect(page.locator("#tick")).to_have_value(str(tick))
    expect(page.locator("#scrubber")).to_have_value(str(tick))
    expect(page).to_have_url(re.compile(f"@{tick}(&|$)"))


def enter(page, text):
    page.locator("#tick").fill(str(text))
    page.locator("#tick").press("Enter")


def says(page, **texts):
    for id, text in texts.items():
        expect(page.locator("#" + id.replace("_", "-"))).to_contain_text(text)


def shown_tick(page, over=-1):
    page.wait_for_function(f"() => document.getElementById('moment').dataset.tick > {over}")
    return int(page.locator("#moment").get_attribute("data-tick"))


def chart(page, title="Wellness"):
    """Each life's [tick, value] points, the chosen one's last; the branch lines; and the range."""
    place = page.locator("#curves > div", has_text=title).locator(".js-plotly-plot")
    return place.evaluate("""({ data, layout }) => ({
      lives: data.slice(1).map(({ customdata, y }) => customdata.map((tick, i) => [tick, y[i]])),
      lines: (layout.shapes ?? []).map(({ x0 }) => Math.round(1200 * x0)),
      range: layout.xaxis.range.map((x) => Math.round(1200 * x)),
    })""")


def wait_for_chart(page, condition):
    for _ in range(10 * GIVE_UP_SECONDS):
        if condition(found := chart(page)):
            return found
        page.wait_for_timeout(100)
    pytest.fail(f"the chart stayed {found}")


def test_every_request_needs_the_token_and_a_local_host(uema, address):
    parts = urlsplit(address)

    def status(path, query=parts.query, method="GET", **headers):
        with closing(http.client.HTTPConnection(parts.netloc)) as connection:
            connection.request(method, f"{path}?{query}", headers=headers)
            return connection.getresponse().status

    life = life_named(uema.home, "parent").id
    for path in ("/", "/page.js", "/page.css", "/api/family", f"/api/moment/{life}/5"):
        assert status(path) == 200
        for wrong in ("", "token=", parts.query[:-1], "token=%C3%A9"):
            assert status(path, wrong) == 403
    # Through `ssh -L`, the port in the Host is another.
    assert status("/api/family", Host="localhost:9999") == 200
    assert status("/api/family", Host="localhost.example") == status("/", Host="a.test") == 400
    (uema.path.parent / "secret").write_text("outside")
    outside = ("/../secret", "/page.js/../../secret", "/api/life/..", "/catalogue.sqlite")
    for path in (*outside, f"/api/life/{quote(str(uema.path.parent / 'secret'), safe='')}"):
        assert status(path) == 404
    assert status("/api/family", method="POST") == 405
    assert "try --port 0" in uema.refused("view", f"--port={parts.port}", status=1)
    assert "has committed 1400 ticks" in uema.refused("view", "parent@1401")
    assert "neither a tick nor a stage" in uema.refused("view", "parent@soon")


def test_the_address_holds_the_moment_and_names_stay_text(uema, printed, page):
    before = {path: path.stat().st_mtime_ns for path in uema.path.rglob("*.safetensors")}
    token = urlsplit(printed).query
    page.goto(printed.replace(f"?{token}", ""))
    page.get_by_label("paste its token").fill(token.removeprefix("token="))
    page.get_by_role("button", name="Open").click()
    shows(page, 1002)
    says(page, name=NAME, doing="dynamics", settings=TOY, lived="from parent at tick 1,004")

    page.get_by_role("link", name="parent", exact=True).click()
    says(page, overlaid="child, branched at tick 1,400")
    page.get_by_label("Overlay the curves of child").uncheck()
    page.get_by_label("Overlay the curves of arm").check()
    page.locator("#scrubber").fill("1230")
    expect(page).to_have_url(re.compile("@1230&with=arm,[^,]*$"))
    sent = page.url
    assert unquote(sent).endswith(NAME)
    page.goto("about:blank")
    page.goto(sent)
    shows(page, 1230)
    says(page, doing="coherence · asleep")
    expect(page.locator("#overlaid > span")).to_have_text(["parent", "arm", re.compile("^<img")])

    page.goto(sent.partition("#")[0] + "#parent@contingency&with=nobody")
    shows(page, 1001)
    says(page, notice="no life named “nobody”")
    page.goto(sent.partition("#")[0] + "#100%")
    says(page, problem="no life named “100%”")
    expect(page.locator("#story")).to_be_hidden()
    assert before == {path: path.stat().st_mtime_ns for path in uema.path.rglob("*.safetensors")}


def test_the_box_names_the_pictured_tick_whatever_is_typed_or_fails(address, page, chartless):
    page.goto(f"{address}#parent@7")
    shows(page, 7)
    for typed, tick, why in (
        ("99999", 1399, "Tick 99,999 has not been lived. Showing tick 1,399."),
        ("-5", 0, "begins at tick 0"),
        ("12.7", 12, "12.7 is not"),
        ("soon", 12, "“soon” is neither"),
        (" 1,270", 1270, "wake: cause rested"),
    ):
        enter(page, typed)
        shows(page, tick)
        says(page, notice=why)
    page.locator("#tick").press("ArrowDown")
    shows(page, 1269)
    expect(page.locator("#notice")).to_be_hidden()

    page.route("**/api/moment/**", lambda route: route.abort())
    enter(page, 500)
    shows(page, 500)
    says(page, doing="No picture", problem="does not answer")
    for old in ("#outside", "#eye_left", "#gauges", "#pressure"):
        expect(page.locator(old)).to_be_hidden()
    page.unroute("**/api/moment/**")
    expect(page.locator("#problem")).to_be_hidden()
    says(page, doing="slots")
    expect(page.locator("#outside")).to_be_visible()


def test_specialists_and_imagery_are_of_the_shown_tick(uema, address, page, chartless):
    recording, rows = recording_of(lineage_at(uema.home, "parent")), page.locator("#minds > span")
    page.goto(f"{address}#parent@1183")
    says(page, minds_title="tick 1,183", minds_note="has not passed a skill on")
    page.keyboard.press("ArrowRight")
    expect(rows).to_have_text(["1 left_hand learning", re.compile("%")])
    shares = recording.read(["specialist_share"], 0, 1400)["specialist_share"][:, :2]
    tick = 1270 + int(shares[1270:1376].min(1).argmax())
    first, second = (f"{100 * float(share):.0f}%" for share in shares[tick])
    assert first != second
    enter(page, tick)
    expect(rows).to_have_text(["1 left_hand learning", first, "2 right_shin learning", second])

    # The checkpoint at 1,400 is nearer, and has learned from these ticks.
    enter(page, 1376)
    says(page, minds="1 left_hand mastered", source="from tick 1,376 under the commands")
    says(page, source="by the checkpoint at tick 1,004.")
    expect(page.locator("#imagery img")).to_have_count(18)
    enter(page, 1390)
    says(page, source="Nothing is imagined from tick 1,390")
    enter(page, 900)
    says(page, source="no checkpoint up to that tick has learned dynamics")
    expect(page.locator("#imagery img")).to_have_count(0)
    goal = recording.read(["goal", "asleep"], 0, 1400)
    enter(page, int(((goal["goal"] > 0) & ~goal["asleep"]).argmax()))
    says(page, doing="goal: ")


def test_a_specialist_is_shown_silenced_from_the_tick_of_the_lesion(uema):
    uema("branch", "parent", "hushed", "--set=lesions.silence=1")
    uema.live("hushed", 1401)
    answers, life = Answers(uema.home), life_named(uema.home, "hushed").id
    states = [answers.moment(life, tick)["specialists"][0]["state"] for tick in (1399, 1400)]
    uema("delete", "hushed", "--yes")
    assert states == ["mastered", "silenced"]


def test_a_sharp_picture_and_a_quick_one_that_are_drawn_together_keep_their_poses(uema):
    answers, life = Answers(uema.home), life_named(uema.home, "parent").id
    alone = answers.sharp(life, 1100)
    with ThreadPoolExecutor(1) as other:
        together = other.submit(answers.sharp, life, 1100)
        while not together.done():
            answers.moment(life, 300)
    assert together.result() == alone


def test_a_shared_past_is_one_curve_at_any_width(uema):
    parent, branch = (lineage_at(uema.home, name) for name in ("parent", NAME))
    values = dict(parent.metric("wellness"))
    for most in (3, 10, 1000):
        found = curves.compared([parent, branch], 0, 1400, most)["lives"]
        own, other = (
            next(curve["points"] for curve in life["curves"] if curve["name"] == "wellness")
            for life in found.values()
        )
        shared = [point for point in own if point[0] <= 1004]
        assert len(shared) > 1 and other[: len(shared)] == shared
        assert other[len(shared)][0] > 1004
    assert dict(own) == pytest.approx(values, rel=1e-4)


def test_curves_mark_the_branch_point_and_zoom_together(address, page):
    page.goto(f"{address}#{quote(NAME, safe='')}@1000")
    expect(page.locator("#curves")).to_have_attribute("data-lives", "2")
    found = chart(page)
    parent, own = ([point for point in life if point[0] <= 1004] for life in found["lives"])
    assert parent == own and len(own) > 10 and found["lines"] == [1004]
    page.get_by_role("button", name="Zoom in").click()
    wait_for_chart(page, lambda found: found["range"] == [650, 1350])
    expect(page).to_have_url(re.compile("zoom=650-1350"))

    area = page.locator("#curves .nsewdrag").first
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()
    wait_for_chart(page, lambda found: found["range"] == pytest.approx([825, 1000], abs=10))
    page.get_by_role("button", name="Whole life").click()
    wait_for_chart(page, lambda found: found["range"][0] == 0 and found["range"][1] > 1400)


@on_both_screens
def test_stages_dots_dreams_and_buttons_explain_themselves(uema, address, page, chartless):
    page.goto(f"{address}#parent@100")
    shows(page, 100)
    legend = page.locator("#legend")
    for name in ("contingency", "dynamics", "imagination", "coherence", "sleep", "self labels"):
        expect(legend.get_by_text(name, exact=True)).to_be_in_viewport(ratio=1)
    cut = "bands => bands.filter((band) => band.scrollWidth > band.clientWidth + 1).length"
    assert page.locator("#timeline .band").evaluate_all(cut) == 0
    expect(page.locator("#timeline .band.slots span")).to_be_visible()
    expect(page.locator("#timeline .mark.milestone")).to_have_count(0)
    dot = page.locator("#timeline .mark.self")
    dot.tap() if page.viewport_size["width"] == 390 else dot.click()
    shows(page, 600)
    says(page, notice="Tick 600 · self: slots [2]")

    page.get_by_role("button", name="Later dream").click()
    says(page, seed="Dream 2 of 2")
    page.locator("#seed a").click()
    shows(page, uema.json("dreams", "parent")[1]["tick"])
    says(page, doing="asleep")

    enter(page, 1003)
    shows(page, 1003)
    page.get_by_role("button", name="Copy").click()
    says(page, copy="Copied")
    copied = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert copied == ["uema-agent", "branch", "parent@1003", "NEW", "--home", str(uema.path)]
    page.get_by_role("button", name="Play").click()
    shown_tick(page, over=1005)
    page.get_by_role("button", name="Pause").click()
    shows(page, int(page.locator("#tick").input_value()))
    enter(page, 1395)
    page.get_by_role("button", name="Play").click()
    says(page, notice="Played to the last tick", play="Play")
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


@on_both_screens
def test_a_report_pictures_its_events_and_says_which_tick_it_shows(uema, report, page):
    page.goto(f"{report}#parent@coherence")
    shows(page, 1004)
    says(page, doing="coherence")
    page.locator("#history").evaluate("table => table.parentElement.open = true")
    events = uema.json("history", "parent")
    expect(page.locator("#history a")).to_have_count(len(events))
    for kind, doing in (("sleep", "asleep"), ("self", "slots · awake")):
        page.locator("#history tr", has_text=re.compile(rf"\d{kind}")).locator("a").click()
        shows(page, next(event["tick"] for event in events if event["kind"] == kind))
        says(page, doing=doing)

    # 1,270 is nearer, but by then it is awake.
    last_dream = uema.json("dreams", "parent")[-1]["tick"]
    enter(page, 1269)
    shows(page, last_dream)
    says(page, notice=f"no picture of tick 1,269. Showing tick {last_dream:,}.", doing="asleep")
    expect(page.locator("#seed a")).to_have_text(f"tick {last_dream:,}")
    page.locator("#scrubber").press("ArrowRight")
    shows(page, 1270)
    page.locator("#tick").press("ArrowUp")
    shows(page, 1376)
    expect(page.locator("#imagery img")).to_have_count(18)
    page.get_by_role("button", name="Play").click()
    shows(page, 1399)
    expect(page.locator("#curves")).to_have_attribute("data-lives", "2")
    says(page, overlaid=f"{NAME}, branched at tick 1,004")
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def test_a_report_tells_its_progress_where_there_is_no_terminal(uema, tmp_path, monkeypatch):
    monkeypatch.setattr("uema.cli.printing._PROGRESS_LINE_SECONDS", 0)
    answer = uema.attempt("report", "parent@40", "--moments=3", "--output", tmp_path / "r.html")
    told = [int(share) for share in re.findall(r"^Drawing: (\d+)%$", answer.err, re.MULTILINE)]
    assert [share // 10 for share in told] == list(range(11))


def test_a_report_of_a_long_life_has_room_for_its_rare_events():
    frequent = [{"kind": ("sleep", "wake")[i % 2], "tick": 1000 * i} for i in range(1000)]
    rare = [{"kind": kind, "tick": 7 + i} for i, kind in enumerate(("stage", "milestone", "fault"))]
    ticks = pictured_ticks({"committed_tick": 10**6, "events": frequent + rare}, 60, [555])
    assert {0, 7, 8, 9, 555, 10**6 - 1} <= set(ticks) and 250 <= len(ticks) <= 262
    assert pictured_ticks({"committed_tick": 0, "events": frequent[:1]}, 60, []) == [0]


def test_the_tree_follows_descent_when_names_are_reused(uema, address, page):
    def tree():
        return page.locator("#family > div").last.locator(".row")

    uema("branch", "arm", "ada")
    uema("branch", "ada", "kid")
    page.goto(f"{address}#ada@20")
    shows(page, 20)
    uema("delete", "ada", "--yes")
    says(page, problem="“ada” has been deleted")
    expect(page.locator("#story")).to_be_hidden()
    uema("branch", "kid", "ada")
    says(page, notice="This is a new life of that name", lived="branched from kid")
    expect(page.locator("#problem")).to_be_hidden()
    expect(tree()).to_have_text([re.compile(n) for n in ("^arm", "^adadeleted", "^kid", "^ada0")])
    expect(page.locator("#family .children .children .children .chosen")).to_have_count(1)
    page.get_by_role("link", name="kid").click()
    says(page, lived="branched from ada (deleted)", overlaid="ada, branched")
    uema("delete", "ada", "--yes")
    expect(page.locator("#overlaid > span")).to_have_count(1)
    uema("delete", "kid", "--yes")
    expect(tree()).to_have_count(1)


def test_a_running_life_is_followed_through_a_pause_and_a_crash(uema, address, page):
    uema("branch", "parent", "runs", "--set=daemon.commit_seconds=50")
    daemon, live = uema.daemon("runs"), page.locator("#live")

    def held_ahead_of_its_commit():
        """Held still outside a transaction, the daemon cannot commit while the page is read."""
        with uema.home.database.write():
            daemon.send_signal(signal.SIGSTOP)
        status = uema.status("runs")
        if status["tick"] > status["committed_tick"] + 1:
            return status["committed_tick"], status["tick"]
        return daemon.send_signal(signal.SIGCONT)

    uema("pause", "runs")
    page.goto(f"{address}#runs")
    says(page, state="paused", reason="asked to pause")
    committed = uema.status("runs")["committed_tick"]
    expect(page.locator("#shown")).to_have_text(f"Tick {committed - 1:,}")
    page.get_by_role("button", name="Earlier dream").click()
    uema("resume", "runs")
    shown_tick(page, over=shown_tick(page, over=committed))
    expect(live).to_have_attribute("aria-pressed", "true")
    expect(page).to_have_url(re.compile("#runs@live&.*dream=1"))
    says(page, seed="Dream 1 of", branch_note="branches at the last commit")

    committed, reached = wait_for(held_ahead_of_its_commit)
    expect(page.locator("#shown")).to_have_text(f"Tick {reached - 1:,}")
    says(page, branch=f"runs@{committed} ", branch_note=f"last commit, tick {committed:,}")
    enter(page, committed)
    shows(page, committed)
    says(page, doing="No picture: it has not been committed yet")
    daemon.send_signal(signal.SIGCONT)
    uema("pause", "runs")
    says(page, doing="coherence")
    shows(page, committed)

    page.goto(f"{address}#parent@5&with=runs")
    says(page, name="parent")
    end = wait_for_chart(page, lambda found: len(found["lives"]) == 2)["lives"][0][-1][0]
    uema("resume", "runs")
    uema.wait_until("runs", lambda status: status["tick"] > end + 40)
    uema("pause", "runs")
    wait_for_chart(page, lambda found: found["lives"][0][-1][0] > end)

    uema("resume", "runs")
    committed, reached = wait_for(held_ahead_of_its_commit)
    daemon.kill()
    daemon.wait()
    page.goto(f"{address}#runs@live")
    says(page, loss=f"at least {reached - committed:,} ticks were lost")
    says(page, state="crashed", loss=f"from the last commit, at tick {committed:,}.")
    shows(page, committed - 1)
    uema("delete", "runs", "--yes")

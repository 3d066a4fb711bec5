/** The colour of each kind of event that has a dot, which is also its name in the legend. */
const MARKS = {
  self: "self", specialist: "specialist", milestone: "milestone", fault: "fault", carer: "carer",
  intervention: "change", branch: "change", unyoked: "change", environment: "change", upgrade: "change", file: "change",
};

const told = (event) => `${event.kind}${event.text ? `: ${event.text}` : ""}`;
const stagesOf = (events) => [{ tick: 0, stage: "slots" }, ...events.filter((event) => event.kind === "stage")];

/** Stages as bands, sleeps under them, and a dot for each event.
 * It stretches by the CSS variables --lived and --span, so that it need not be drawn again under a pointer. */
function timeline(events, committed, goTo) {
  const share = (ticks) => `calc(100% * (${ticks}) / var(--span))`;
  const band = (name, start, stop, ...label) => {
    const style = { left: share(start), width: share(`${stop} - ${start}`) };
    return element("div", { className: `band ${name}`, style }, ...label);
  };
  const stages = stagesOf(events), turns = events.filter((event) => event.kind === "sleep" || event.kind === "wake");
  const marked = events.filter((event) => event.kind in MARKS);
  const marks = marked.map((event) => element("div", {
    className: `mark ${MARKS[event.kind]}`, title: `${clock(event.tick)} ${told(event)}`,
    style: { left: share(event.tick), background: `var(--${MARKS[event.kind]})` },
  }));
  // A finger is wider than a dot, so a tap beside one counts.
  const onclick = ({ target, clientX }) => {
    const gaps = marks.map((mark) => {
      const { left, width } = mark.getBoundingClientRect();
      return mark === target ? -1 : Math.abs(left + width / 2 - clientX);
    });
    const least = nearest(gaps, -1);
    if (least < 22) goTo(marked[gaps.indexOf(least)].tick);
  };
  return element("div", { className: "timeline", onclick },
    ...stages.map(({ stage, tick }, i) => band(stage, tick, stages[i + 1]?.tick ?? "var(--lived)", element("span", {}, stage))),
    ...turns.flatMap((turn, i) => (turn.kind === "sleep" ? [band("sleep", turn.tick, turns[i + 1]?.tick ?? committed)] : [])),
    band("uncommitted", committed, "var(--lived)"), ...marks);
}

function stretch(place, lived, span) {
  place.style.setProperty("--lived", lived);
  place.style.setProperty("--span", Math.max(span, 1));
}

/** Each listed life's elements by id. They last from poll to poll, and so keep a click or the focus. */
const rows = new Map();
let drawnTree;

function newRow(life) {
  const isLink = !REPORT && life.state !== "deleted";
  const link = element(isLink ? "a" : "span", { className: "name", href: addressOf(life), title: life.name }, life.name);
  const overlay = element("input", {
    type: "checkbox", title: "Overlay its curves", ariaLabel: `Overlay the curves of ${life.name}`,
    onchange: () => (shown.overlaid[overlay.checked ? "add" : "delete"](life.id), writeAddress(), drawCharts()),
  });
  const note = element("small"), line = element("div");
  return { overlay, note, line, box: element("div", { className: "life" }, element("div", { className: "row" }, link, note, overlay), line) };
}

function drawTree() {
  const ids = new Set(shown.family.map((life) => life.id));
  const entry = (life) => {
    rows.set(life.id, newRow(life));
    const children = shown.family.filter((other) => other.parent_id === life.id);
    return element("div", {}, rows.get(life.id).box, element("div", { className: "children" }, ...children.map(entry)));
  };
  rows.clear();
  byId("family").replaceChildren(...shown.family.filter((life) => !ids.has(life.parent_id)).map(entry));
}

function drawFamily() {
  const tree = String(shown.family.map((life) => [life.id, life.state === "deleted"]));
  if (drawnTree !== (drawnTree = tree)) drawTree();
  const span = Math.max(...livingLives().map((life) => life.tick));
  for (const life of shown.family) {
    const { box, overlay, note, line } = rows.get(life.id);
    box.classList.toggle("chosen", isChosen(life));
    box.classList.toggle("deleted", life.state === "deleted");
    Object.assign(overlay, { hidden: isChosen(life) || life.state === "deleted", checked: shown.overlaid.has(life.id) });
    note.textContent = life.state === "stopped" || REPORT ? clock(life.tick) : life.state;
    stretch(line, life.tick, span);
  }
  drawSmallTimelines();
}

const drawSmallTimelines = task(async () => {
  for (const life of livingLives()) {
    const row = rows.get(life.id);
    if (!row || row.serial === life.serial) continue;
    const goTo = (tick) => (isChosen(life) ? seek(tick) : REPORT || location.assign(addressOf(life, tick)));
    row.line.replaceChildren(timeline(await ask("events", life.id), life.committed_tick, goTo));
    row.serial = life.serial;
  }
});

/** What changes with every heartbeat. */
function drawHeader() {
  const life = shown.life;
  document.title = `${life.name} · uema-agent`;
  write("name", life.name);
  Object.assign(byId("state"), { textContent: life.state, className: `pill ${life.state}` });
  const isOrphan = shown.family.some((other) => other.id === life.parent_id && other.state === "deleted");
  const parent = `${life.parent}${isOrphan ? " (deleted)" : ""}`;
  write("lived", `${clock(life.tick)} lived${life.parent === null ? "" : `, branched from ${parent} at tick ${count(life.branch_tick)}`}`);
  write("reason", life.reason);
  write("loss", life.loss);
  stretch(byId("timeline"), life.tick, life.tick);
  byId("scrubber").max = lastTick();
  drawButtons();
}

/** What changes with a commit. */
function drawStory() {
  const { events, settings, committed_tick } = shown.life;
  byId("timeline").replaceChildren(timeline(events, committed_tick, seek));
  const marks = new Set(events.map((event) => MARKS[event.kind]).filter(Boolean));
  byId("legend").replaceChildren(
    ...stagesOf(events).map(({ stage, tick }) => linkTo(tick, keyed(`var(--${stage})`, stage, "square"))),
    keyed("var(--sleep)", "sleep", "flat"),
    ...[...marks].map((name) => keyed(`var(--${name})`, name === "self" ? "self labels" : name)));
  const row = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  byId("history").replaceChildren(...events.map((e) => row(linkTo(e.tick, count(e.tick)), e.kind, e.text)));
  write("settings-title", `Settings at tick ${count(committed_tick)}`);
  byId("settings").replaceChildren(...Object.entries(settings).map((pair) => row(...pair)));
}

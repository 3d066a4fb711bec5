const MARKS = { specialist: "specialist", milestone: "milestone", self: "milestone", intervention: "change", branch: "change", unyoked: "change", fault: "change" };

/** Stages as bands, sleeps under them, and a dot for each event. `span` ticks fill the width. */
function timeline(life, span, isMain) {
  const share = (ticks) => `${(100 * ticks) / Math.max(span, 1)}%`;
  const band = (name, start, stop) => {
    const style = { left: share(start), width: share(stop - start), background: `var(--${name})` };
    return element("div", { className: `band ${name}`, style }, name === "sleep" ? "" : name);
  };
  const stages = [{ tick: 0, stage: "slots" }, ...life.events.filter((event) => event.kind === "stage")];
  const parts = stages.map((each, i) => band(each.stage, each.tick, stages[i + 1]?.tick ?? life.tick));
  const turns = life.events.filter((event) => event.kind === "sleep" || event.kind === "wake");
  turns.forEach((turn, i) => {
    if (turn.kind === "sleep") parts.push(band("sleep", turn.tick, turns[i + 1]?.tick ?? life.committed_tick));
  });
  for (const event of life.events.filter((each) => each.kind in MARKS)) {
    parts.push(element("div", {
      className: "mark",
      title: `${age(event.tick)} ${event.kind}: ${event.text}`,
      style: { left: share(event.tick), background: `var(--${MARKS[event.kind]})` },
      onclick: isMain ? () => seek(event.tick) : null,
    }));
  }
  return element("div", { className: "timeline" }, ...parts);
}

function drawFamily() {
  const span = Math.max(...shown.family.map((life) => life.tick));
  const names = new Set(shown.family.map((life) => life.name));
  const entry = (life) => {
    const isChosen = life.name === shown.life?.name;
    const overlay = element("input", {
      type: "checkbox", title: "Overlay its curves", hidden: isChosen,
      checked: shown.overlaid.has(life.name),
      onchange: () => (shown.overlaid[overlay.checked ? "add" : "delete"](life.name), drawCharts()),
    });
    const link = element(REPORT ? "span" : "a", { href: `#${encodeURIComponent(life.name)}`, title: life.name }, life.name);
    const note = element("small", {}, life.state === "running" ? "running" : age(life.tick));
    const children = shown.family.filter((other) => other.parent === life.name && other !== life);
    return element("div", {},
      element("div", { className: `life ${isChosen ? "chosen" : ""}` },
        element("div", { className: "row" }, link, note, overlay), timeline(life, span, false)),
      element("div", { className: "children" }, ...children.map(entry)));
  };
  byId("family").replaceChildren(...shown.family.filter((life) => !names.has(life.parent)).map(entry));
}

function drawStory() {
  const life = shown.life;
  document.title = `${life.name} · uema-agent`;
  byId("name").textContent = life.name;
  Object.assign(byId("state"), { textContent: life.state, className: `pill ${life.state}` });
  const origin = life.parent === null ? "" : `, branched from ${life.parent} at tick ${count(life.branch_tick)}`;
  byId("lived").textContent = `${age(life.tick)} lived${origin}`;
  byId("timeline").replaceChildren(timeline(life, life.tick, true));
  byId("scrubber").max = byId("tick").max = Math.max(life.tick - 1, 0);
  byId("live").disabled = life.state !== "running";
}

function drawTables() {
  const row = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  const { events, settings } = shown.life;
  byId("history").replaceChildren(...events.map((e) => row(linkTo(e.tick, count(e.tick)), e.kind, e.text)));
  byId("settings").replaceChildren(...Object.entries(settings).map((pair) => row(...pair)));
}

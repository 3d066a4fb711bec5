const SVG = "http://www.w3.org/2000/svg";

function svgElement(tag, attributes) {
  const made = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function drawSkinMaps(skin) {
  byId("skin").hidden = !skin;
  for (const name of skin ? ["pressure", "precision"] : []) {
    const [width, height] = skin.size;
    byId(name).setAttribute("viewBox", `0 0 ${width} ${height}`);
    const sites = skin.sites.map(([cx, cy]) => svgElement("circle", { cx, cy, r: 0 }));
    byId(name).replaceChildren(svgElement("image", { href: skin.picture, width, height }), ...sites);
  }
  if (shown.moment) drawMoment(shown.moment);
}

/** `levels` run from 0, which is a faint dot, to 1. */
function paintSkin(name, levels, low, high) {
  byId(name).querySelectorAll("circle").forEach((site, i) => {
    const level = Math.min(levels[i], 1);
    site.setAttribute("r", level > 0.02 ? 4 + 6 * level : 1.6);
    site.style.fill = level > 0.02 ? `color-mix(in oklab, ${high} ${100 * level}%, ${low})` : "#a9b1c0";
  });
}

function drawMoment(moment) {
  shown.moment = moment;
  byId("moment").classList.toggle("missing", Boolean(moment.missing));
  byId("branch").textContent = moment.branch ?? "";
  byId("moment").dataset.tick = moment.tick;
  if (moment.missing) return void (byId("doing").textContent = `No picture: ${moment.missing}`);
  for (const name of ["outside", "eye_left", "eye_right", "masks"]) {
    byId(name).parentElement.hidden = !moment.pictures[name];
    if (moment.pictures[name]) byId(name).src = moment.pictures[name];
  }
  const goal = moment.goal && moment.goal !== "none" ? `after a ${moment.goal}` : null;
  const doing = moment.asleep ? ["asleep"] : [moment.mode ?? "awake", goal];
  byId("doing").textContent = [moment.stage, ...doing].filter(Boolean).join(" · ");
  const gauges = [
    ["Gate shut", moment.gate, 1, "var(--sleep)"],
    ["Surprise", moment.surprise, 5, "var(--milestone)"],
    ["Wellness", moment.wellness, 1, "var(--specialist)"],
  ];
  byId("gauges").replaceChildren(...gauges.flatMap(([name, value, full, colour]) => [
    element("span", {}, name), bar(value / full, colour), element("span", {}, value?.toFixed(2) ?? "–"),
  ]));
  if (moment.pressure) {
    paintSkin("pressure", moment.pressure.map((newtons) => Math.log1p(10 * newtons) / Math.log(101)), "#ffd36b", "#c4161c");
    paintSkin("precision", moment.precision.map((precision) => (1 - precision) / 0.6), "#d5c8f0", "#3c1691");
  }
}

function drawMinds() {
  const { minds } = shown.life;
  const rows = (mind, depth) => [
    ...(mind.id ? [
      element("span", { title: mind.motors.join(", "), style: { paddingLeft: `${depth - 1}em` } },
        `${depth > 1 ? "└ " : ""}${mind.id} ${mind.part} `, element("small", {}, mind.state)),
      bar(mind.share, PALETTE[mind.id % PALETTE.length]),
      element("span", {}, mind.share === null ? "–" : `${Math.round(100 * mind.share)}%`),
    ] : []),
    ...minds.filter((other) => other.parent === mind.id).flatMap((child) => rows(child, depth + 1)),
  ];
  const none = element("p", { className: "note" }, "The root mind has not passed a skill on yet.");
  byId("minds").replaceChildren(...(minds.length > 1 ? rows(minds[0], 0) : [none]));
}

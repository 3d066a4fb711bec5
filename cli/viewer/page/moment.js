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
  byId("story").classList.toggle("missing", Boolean(moment.missing));
  byId("story").classList.remove("behind");
  // A frame later, so that the fading begins anew with each picture.
  requestAnimationFrame(() => setTimeout(() => byId("story").classList.toggle("behind", shown.moment?.tick !== shown.tick)));
  byId("moment").dataset.tick = moment.tick;
  write("shown", `Tick ${count(moment.tick)}`);
  drawCommand(moment.tick);
  drawSpecialists(moment);
  drawCursor();
  if (moment.missing) return write("doing", `No picture: ${moment.missing}`);
  for (const name of ["outside", "eye_left", "eye_right", "masks"]) {
    byId(name).parentElement.hidden = !moment.pictures[name];
    if (moment.pictures[name]) byId(name).src = moment.pictures[name];
  }
  const goal = moment.goal && moment.goal !== "none" ? `goal: ${moment.goal}` : null;
  const doing = moment.asleep ? ["asleep"] : [moment.mode ?? "awake", goal];
  const age = moment.age_months && `${moment.age_months.toFixed(1)} months old`;
  write("doing", [age, moment.stage, ...doing, moment.handled && "the carer is moving things"].filter(Boolean).join(" · "));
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

/** A branch can only part from a tick that is committed. */
function drawCommand(tick) {
  const { branch, committed_tick, has_database_url } = shown.life;
  write("branch", branch.join(Math.min(tick, committed_tick)));
  write("branch-note", [
    tick > committed_tick && `This branches at the last commit, tick ${count(committed_tick)}: tick ${count(tick)} is not committed yet.`,
    has_database_url && "Run it with this home's UEMA_DATABASE_URL set.",
  ].filter(Boolean).join(" "));
}

function drawSpecialists({ tick, specialists = [], missing, committed }) {
  const below = (parent, depth) => specialists.filter((each) => each.parent === parent).flatMap((each) => [
    element("span", { title: each.motors.join(", "), style: { paddingLeft: `${depth}em` } },
      `${depth ? "└ " : ""}${each.id} ${each.part} `, element("small", {}, each.state)),
    bar(each.share, PALETTE[each.id % PALETTE.length]),
    element("span", {}, each.share === null ? "–" : `${Math.round(100 * each.share)}%`),
    ...below(each.id, depth + 1),
  ]);
  write("minds-title", `Specialists, and their share of control on tick ${count(tick)}`);
  byId("minds").replaceChildren(...below(0, 0));
  write("minds-note", missing ? "Not known for this tick." : [
    !specialists.length && "The root mind has not passed a skill on yet.",
    !committed && "Births and changes of state appear with the next commit.",
  ].filter(Boolean).join(" "));
}

const REST_MILLISECONDS = 180;
let resting;

const showMoment = lifeTask(async (life, asking) => {
  const { following, tick } = shown;
  const moment = await (following ? asking("newest", life.id) : asking("moment", life.id, tick)).catch((error) => {
    if (isChosen(life)) {
      showTick(shown.tick);
      drawMoment({ tick: shown.tick, missing: "it could not be loaded" });
      drawImagery({ tick: shown.tick, missing: "it could not be loaded" });
    }
    throw error;
  });
  if (following !== shown.following) return;
  if (following) {
    shown.tick = moment.tick;
    shown.life.tick = Math.max(shown.life.tick, moment.tick + Boolean(moment.pictures));
    drawHeader();
    writeAddress();
  }
  // While the ticks run by themselves, the controls keep to the picture.
  if (following || playing) showTick(moment.tick);
  drawMoment(moment);
  clearTimeout(resting);
  // What takes too long for scrubbing waits until the scrubber rests.
  resting = setTimeout(() => (showSharp(), showImagery(), showDream()), REPORT ? 0 : REST_MILLISECONDS);
});

const showSharp = lifeTask(async (life, asking) => {
  const { moment } = shown;
  if (REPORT || isLive() || !moment?.committed || moment.missing) return;
  const sharp = await asking("sharp", life.id, moment.tick);
  if (shown.moment === moment && sharp.pictures) byId("outside").src = sharp.pictures.outside;
});

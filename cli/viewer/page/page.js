const POLL_MILLISECONDS = 1000, REST_MILLISECONDS = 180;
const isOn = (id) => byId(id).getAttribute("aria-pressed") === "true";
const turn = (id, on) => byId(id).setAttribute("aria-pressed", on);
let resting;

function showTick(tick) {
  shown.tick = byId("scrubber").value = tick;
  if (document.activeElement !== byId("tick")) byId("tick").value = tick;
  byId("age").textContent = age(tick);
}

const showMoment = latestOnly(async () => {
  const { name } = shown.life, following = isOn("live");
  const moment = await ask("moment", name, following ? Number.MAX_SAFE_INTEGER : shown.tick);
  if (name !== shown.life.name) return;
  if (following && isOn("live")) showTick(moment.tick);
  drawMoment(moment ?? { missing: "it has not lived a tick yet" });
  clearTimeout(resting);
  resting = setTimeout(showSlowParts, REPORT ? 0 : REST_MILLISECONDS);
});

/** What takes too long for scrubbing waits until the scrubber rests. */
const showSlowParts = latestOnly(async () => {
  const { life: { name, committed_tick }, tick } = shown;
  const isCurrent = () => name === shown.life.name && (tick === shown.tick || isOn("live"));
  if (!REPORT && !isOn("live") && tick < committed_tick) {
    const sharp = await ask("sharp", name, tick);
    if (isCurrent() && sharp.pictures) byId("outside").src = sharp.pictures.outside;
  }
  if (!isCurrent()) return;
  const imagery = await ask("imagery", name, REPORT ? tick : Math.max(Math.min(tick, committed_tick - 21), 0));
  if (!isCurrent()) return;
  drawImagery(imagery);
  if (shown.dream !== (shown.dream = dreamNear(tick))) showDream();
});

function goTo(tick) {
  const within = Math.min(Math.max(Math.round(tick) || 0, 0), Math.max(shown.life.tick - 1, 0));
  showTick(REPORT ? nearest(REPORT.ticks, within) ?? 0 : within);
  showMoment();
}

function seek(tick) {
  turn("live", false);
  turn("play", false);
  goTo(tick);
}

async function play() {
  turn("play", !isOn("play"));
  turn("live", false);
  let place = shown.tick >= (REPORT?.ticks.at(-1) ?? shown.life.tick - 1) ? 0 : shown.tick, last = performance.now();
  while (isOn("play")) {
    await new Promise((resume) => setTimeout(resume, 1000 / TICKS_A_SECOND));
    if (!isOn("play")) return;
    const now = performance.now();
    place += ((now - last) / 1000) * TICKS_A_SECOND * byId("speed").value;
    last = now;
    goTo(place);
    if (place >= shown.life.tick - 1) turn("play", false);
  }
}

function drawLife(life) {
  shown.life = life;
  drawStory();
  drawMinds();
  drawTables();
}

const openLife = latestOnly(async () => {
  const wanted = REPORT ? "" : decodeURIComponent(location.hash.slice(1));
  const family = ask("family");
  const name = wanted || (await family)[0]?.name;
  if (name === undefined) return complain("There are no lives in this home yet. `uema-agent start` begins one.");
  family.then((lives) => ((shown.family = lives), drawFamily()));
  const life = await ask("life", name);
  complain(null);
  byId("story").hidden = false;
  drawLife(life);
  Object.assign(shown, { dream: -1, moment: null });
  const lastSleep = life.events.findLast((event) => event.kind === "sleep" || event.kind === "wake");
  seek((lastSleep?.kind === "sleep" ? lastSleep.tick : life.committed_tick) - 22);
  if (life.state === "running") turn("live", true);
  drawSkinMaps(await ask("skin", name));
  const kin = (await family).filter((other) => REPORT || other.name === life.parent || other.parent === name);
  shown.overlaid = new Set(kin.slice(0, REPORT ? undefined : 4).map((other) => other.name));
  drawFamily();
  drawCharts();
});

/** Every few seconds it looks for new lives, and every second for news of one that runs. */
let polls = 0;
const poll = latestOnly(async () => {
  if (document.hidden) return;
  if (polls++ % 5 === 4) {
    const family = await ask("family");
    if (JSON.stringify(family) !== JSON.stringify(shown.family)) (shown.family = family), drawFamily();
    if (!shown.life && family.length) return openLife();
  }
  const before = shown.life, listed = shown.family.find((life) => life.name === before?.name);
  if (!listed || (before.state !== "running" && listed.state === before.state && listed.tick <= before.tick)) return;
  const life = await ask("life", before.name);
  if (shown.life !== before) return;
  complain(null);
  shown.life = life;
  if (life.committed_tick === before.committed_tick) drawStory();
  else drawLife(life), drawCharts();
  if (isOn("live")) showMoment();
  if (life.state !== "running") turn("live", false);
});

byId("legend").append(...["sleep", "specialist", "milestone", "change"].map((name) => keyed(`var(--${name})`, name)));
byId("scrubber").oninput = byId("tick").onchange = (event) => seek(Number(event.target.value));
byId("play").onclick = play;
byId("live").onclick = () => (turn("play", false), turn("live", !isOn("live")), showMoment());
byId("copy").onclick = () => navigator.clipboard.writeText(byId("branch").textContent);
byId("earlier").onclick = () => stepDream(-1);
byId("later").onclick = () => stepDream(1);
if (REPORT) {
  byId("live").hidden = true;
  byId("speed").value = 100;
} else {
  addEventListener("hashchange", openLife);
  setInterval(poll, POLL_MILLISECONDS);
}
openLife();

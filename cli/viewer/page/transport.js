// Choosing a tick: the box, the scrubber, the keys, Play and Live.

const REPORT_FRAME_MILLISECONDS = 600, SIGN_MILLISECONDS = 2000;
/** Play's timer; and whether the tick box holds what the user is still typing. */
let playing = null, isTyping = false;

function showTick(tick) {
  byId("scrubber").value = tick;
  if (!isTyping) byId("tick").value = tick;
  write("clock", clock(tick));
}

function drawButtons() {
  write("play", playing ? "Pause" : "Play");
  byId("play").setAttribute("aria-pressed", Boolean(playing));
  byId("live").setAttribute("aria-pressed", isLive());
  byId("live").disabled = !hasDaemon(shown.life);
}

/** The nearest of a report's moments, and one in the same stage and sleep if there is any. */
function pictured(tick) {
  const turns = shown.life.events.filter((event) => ["stage", "sleep", "wake"].includes(event.kind));
  const since = turns.findLast((turn) => turn.tick <= tick)?.tick ?? 0, until = turns.find((turn) => turn.tick > tick)?.tick ?? Infinity;
  const alike = REPORT.ticks.filter((each) => since <= each && each < until);
  return nearest(alike.length ? alike : REPORT.ticks, tick);
}

/** The tick that can be shown for a number, and why if it is another. */
function showable(asked) {
  const within = clamp(Math.floor(asked), 0, lastTick()), tick = REPORT ? pictured(within) : within;
  if (tick === asked) return { tick };
  const why = asked < 0 ? "A life begins at tick 0"
    : asked >= lastTick() + 1 ? `Tick ${count(asked)} ${REPORT ? "is past the end of this report" : "has not been lived"}`
    : tick === within ? `A tick is a whole number, and ${asked} is not`
    : `This report has no picture of tick ${count(within)}`;
  return { tick, why: `${why}. Showing tick ${count(tick)}.` };
}

/** A number as people type it, or the name of a stage that was reached. */
function tickIn(text) {
  const word = text.trim().toLowerCase();
  if (/^\d{1,3}([,_ ]\d{3})+$/.test(word)) return Number(word.replace(/\D/g, ""));
  if (/^[-+]?\d+(\.\d*)?(e\d{1,2})?$/.test(word)) return Number(word);
  return stagesOf(shown.life.events).find(({ stage }) => stage === word)?.tick;
}

function tell(...lines) {
  write("notice", lines.filter(Boolean).join("\n"));
}

function goTo(tick) {
  shown.tick = tick;
  if (tick !== shown.moment?.tick) for (const id of ["story", "imagination"]) byId(id).classList.add("behind");
  if (!playing) showTick(tick);
  writeAddress();
  showMoment();
}

/** Ends Play and Live at the picture that is on the page. */
function halt() {
  if (playing || shown.following) shown.tick = shown.moment?.tick ?? shown.tick;
  clearInterval(playing);
  playing = null;
  shown.following = false;
  drawButtons();
}

function seek(asked, ...remarks) {
  halt();
  const { tick, why } = showable(asked);
  const events = shown.life.events.filter((event) => event.tick === asked || event.tick === tick);
  tell(...remarks, why, ...events.map((event) => `Tick ${count(event.tick)} · ${told(event)}`));
  goTo(tick);
}

function seekText(text, ...remarks) {
  const tick = tickIn(text);
  if (tick !== undefined) return seek(tick, ...remarks);
  const kept = showable(shown.tick).tick;
  seek(kept, ...remarks, `“${text}” is neither a tick nor a stage that this life has reached. Showing tick ${count(kept)}.`);
}

/** By ticks, or in a report by moments. */
function step(by) {
  halt();
  const moments = REPORT?.ticks;
  seek(moments ? moments[clamp(moments.indexOf(shown.tick) + by, 0, moments.length - 1)] : clamp(shown.tick + by, 0, lastTick()));
}

function play() {
  halt();
  tell();
  const end = () => Math.max(shown.life.committed_tick - 1, 0);
  let place = shown.tick < end() ? shown.tick : 0, last = performance.now();
  playing = setInterval(() => {
    const now = performance.now();
    place = REPORT ? REPORT.ticks.find((tick) => tick > place) ?? end() : place + ((now - last) / 1000) * TICKS_A_SECOND * byId("speed").value;
    last = now;
    if (place < end()) goTo(Math.floor(place));
    else seek(end(), `Played to the last ${hasDaemon(shown.life) ? "committed " : ""}tick. Play begins again at tick 0.`);
  }, REPORT ? REPORT_FRAME_MILLISECONDS : 1000 / TICKS_A_SECOND);
  drawButtons();
  goTo(place);
}

function follow(...remarks) {
  halt();
  shown.following = true;
  tell(...remarks);
  drawButtons();
  showMoment();
}

/** An uncommitted picture is kept, since the viewer could not be asked for it again. */
function freeze() {
  halt();
  showTick(shown.tick);
  writeAddress();
  if (shown.moment?.committed) return showMoment();
  showImagery();
}

async function copyCommand() {
  try {
    await navigator.clipboard.writeText(byId("branch").textContent);
    write("copy", "Copied");
  } catch {
    getSelection().selectAllChildren(byId("branch"));
    write("copy", "Selected");
  }
  setTimeout(() => write("copy", "Copy"), SIGN_MILLISECONDS);
}

function enterTick() {
  if (!isTyping) return;
  isTyping = false;
  if (byId("tick").value.trim()) seekText(byId("tick").value);
  else showTick(shown.tick);
}

byId("scrubber").oninput = ({ target }) => seek(Number(target.value));
byId("tick").oninput = () => (isTyping = true);
byId("tick").onchange = byId("tick").onblur = enterTick;
byId("tick").onpointerdown = () => (playing || isLive()) && freeze();
byId("play").onclick = () => (playing ? freeze() : play());
byId("live").onclick = () => (isLive() ? freeze() : follow());
byId("copy").onclick = copyCommand;
byId("live").hidden = byId("speed").hidden = Boolean(REPORT);

addEventListener("keydown", (event) => {
  const { id } = event.target, sideways = { ArrowLeft: -1, ArrowRight: 1 }, upright = { ArrowDown: -1, ArrowUp: 1 };
  const by = ({ tick: upright, scrubber: { ...sideways, ...upright }, speed: {} }[id] ?? sideways)[event.key];
  if (!shown.life || event.altKey || event.ctrlKey || event.metaKey) return;
  if (id === "tick" && (by || event.key === "Enter")) enterTick();
  if (!by) return;
  event.preventDefault();
  step(by * (event.shiftKey ? TICKS_A_SECOND : 1));
});

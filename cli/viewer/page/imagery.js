const seconds = (frames) => frames.map((_, i) => element("small", {}, `${i ? "+" : ""}${(i / 5).toFixed(1)} s`));

function strip(title, frames, className = "") {
  return [element("span", {}, title), ...frames.map((src) => element("img", { src, alt: "", className }))];
}

/** Ticks that imagery needs after its own. */
const IMAGINED_TICKS = 21;
/** What the imagery and the dream on the page were asked for with, so that neither is asked for twice. */
const drawn = { imagery: null, dream: null };

function drawImagery(imagery, question = null) {
  drawn.imagery = question;
  byId("imagination").classList.remove("behind");
  byId("imagery").replaceChildren(...(imagery.missing ? [] : [
    element("span"), ...seconds(imagery.seen), ...strip("Imagined", imagery.imagined),
    ...strip("Perceived", imagery.perceived), ...strip("Seen", imagery.seen, "coarse"),
  ]));
  const from = `tick ${count(imagery.tick)}${isLive() ? " (the last committed second)" : ""}`;
  write("source", imagery.missing
    ? `Nothing is imagined from ${from}: ${imagery.missing}.`
    : `Imagined from ${from} under the commands that followed, by the checkpoint at tick `
      + `${count(imagery.checkpoint_tick)}. Masks and slots are the agent's own of each tick.`);
}

const showImagery = lifeTask(async (life, asking) => {
  const wanted = () => (isLive() ? Math.max(shown.life.committed_tick - IMAGINED_TICKS, 0) : shown.tick);
  const tick = wanted(), question = String([life.id, life.serial, tick, isLive()]);
  if (question === drawn.imagery) return byId("imagination").classList.remove("behind");
  const imagery = await asking("imagery", life.id, tick).catch((error) => {
    if (isChosen(life)) drawImagery({ tick, missing: "it could not be loaded" });
    throw error;
  });
  if (tick === wanted()) drawImagery(imagery, question);
});

/** The numbers of the dreams that can be shown. */
const dreamNumbers = () => REPORT?.dreams ?? shown.life.dreams.map((_, i) => i + 1);

/** The chosen dream, or else the one nearest to the tick. */
function wantedDream() {
  const numbers = dreamNumbers(), ticks = numbers.map((number) => shown.life.dreams[number - 1]);
  return shown.dream ?? numbers[ticks.indexOf(nearest(ticks, shown.tick))];
}

function drawDream(dream, instead) {
  const memory = ({ tick, picture }) => linkTo(tick, element("img", { src: picture, alt: "", className: "coarse" }), count(tick));
  byId("seed").replaceChildren(...(dream ? [
    `Dream ${dream.number} of ${shown.life.dreams.length}, at `,
    linkTo(dream.tick, `tick ${count(dream.tick)}`), ` (${clock(dream.tick)}), seeded by a twitch of ${dream.twitch}.`,
  ] : [instead]));
  byId("dream").replaceChildren(...(dream ? [
    element("span"), ...seconds(dream.frames), ...strip("Dreamt", dream.frames),
    element("span", {}, "Nearest memories"), ...dream.memories.map(memory),
  ] : []));
}

const showDream = lifeTask(async (life, asking) => {
  const numbers = dreamNumbers(), number = wantedDream(), place = numbers.indexOf(number);
  byId("earlier").disabled = place < 1;
  byId("later").disabled = place + 1 >= numbers.length;
  byId("nearest").hidden = !shown.dream;
  const question = String([life.id, number, life.dreams.length]);
  if (question === drawn.dream) return;
  drawn.dream = null;
  const dream = number && await asking("dream", life.id, number).catch((error) => {
    drawDream(null, `Dream ${number} could not be loaded.`);
    throw error;
  });
  drawDream(dream, "It has no dream to show yet.");
  drawn.dream = question;
});

function chooseDream(number) {
  shown.dream = number;
  writeAddress();
  showDream();
}

function stepDream(by) {
  const numbers = dreamNumbers();
  chooseDream(numbers[numbers.indexOf(wantedDream()) + by] ?? shown.dream);
}

byId("earlier").onclick = () => stepDream(-1);
byId("later").onclick = () => stepDream(1);
byId("nearest").onclick = () => chooseDream(null);
// Following a link to one of its memories must not take the dream away.
byId("dream").addEventListener("click", ({ target }) => target.closest("a") && chooseDream(wantedDream()), true);

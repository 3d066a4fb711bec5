const seconds = (frames) => frames.map((_, i) => element("small", {}, `${i ? "+" : ""}${(i / 5).toFixed(1)} s`));

function strip(title, frames, className = "") {
  return [element("span", {}, title), ...frames.map((src) => element("img", { src, alt: "", className }))];
}

function drawImagery(imagery) {
  if (!imagery) {
    byId("imagery").replaceChildren();
    byId("source").textContent = "There is imagery for waking seconds that are committed, once the life has learned some dynamics.";
    return;
  }
  byId("imagery").replaceChildren(
    element("span"), ...seconds(imagery.seen), ...strip("Imagined", imagery.imagined),
    ...strip("Perceived", imagery.perceived), ...strip("Seen", imagery.seen, "coarse"));
  const later = imagery.checkpoint_tick > imagery.tick ? ", which may have learned from these ticks" : "";
  byId("source").textContent = `Imagined from tick ${count(imagery.tick)} under the commands that followed, by the `
    + `checkpoint at tick ${count(imagery.checkpoint_tick)}${later}. Masks and slots are the agent's own of each tick.`;
}

/** The numbers of the dreams that can be shown. */
const dreamNumbers = () => REPORT?.dreams ?? shown.life.dreams.map((_, i) => i + 1);

const showDream = latestOnly(async () => {
  const numbers = dreamNumbers(), place = numbers.indexOf(shown.dream), { name, dreams } = shown.life;
  byId("earlier").disabled = place < 1;
  byId("later").disabled = place + 1 >= numbers.length;
  const dream = place < 0 ? null : await ask("dream", name, shown.dream);
  byId("seed").textContent = dream
    ? `Dream ${dream.number} of ${dreams.length}, at ${age(dream.tick)}, seeded by a twitch of ${dream.twitch}.`
    : "It has no dream to show yet.";
  const memory = ({ tick, picture }) => linkTo(tick, element("img", { src: picture, alt: "", className: "coarse" }), count(tick));
  byId("dream").replaceChildren(...(dream ? [
    element("span"), ...seconds(dream.frames), ...strip("Dreamt", dream.frames),
    element("span", {}, "Nearest memories"), ...dream.memories.map(memory),
  ] : []));
});

function dreamNear(tick) {
  const numbers = dreamNumbers(), ticks = numbers.map((number) => shown.life.dreams[number - 1]);
  return numbers[ticks.indexOf(nearest(ticks, tick))] ?? 0;
}

function stepDream(by) {
  const numbers = dreamNumbers();
  shown.dream = numbers[numbers.indexOf(shown.dream) + by] ?? shown.dream;
  showDream();
}

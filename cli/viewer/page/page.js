// Opening the life that the address names, and keeping up with its home.

const POLL_MILLISECONDS = 1000, MOST_KIN = 4;
/** The name of the last life that was deleted while it was on the page. */
let deletedName = null;

/** The last waking tick that has a whole second of imagery. */
function openingTick() {
  const { events, committed_tick } = shown.life, turn = events.findLast((event) => event.kind === "sleep" || event.kind === "wake");
  return showable(Math.max((turn?.kind === "sleep" ? turn.tick : committed_tick) - IMAGINED_TICKS - 1, 0)).tick;
}

function closeLife() {
  if (shown.life) halt();
  Object.assign(shown, { life: null, moment: null });
  byId("story").hidden = true;
  document.title = "uema-agent";
  drawFamily();
}

/** Nothing of the life before may stay under the new one's name. */
function enterLife(life) {
  closeLife();
  shown.life = life;
  drawn.imagery = drawn.dream = null;
  for (const id of ["shown", "doing", "branch", "branch-note", "source", "minds-note"]) write(id, "");
  for (const id of ["imagery", "dream", "seed", "minds", "overlaid"]) byId(id).replaceChildren();
  layOut(new Map(), false);
  delete byId("curves").dataset.lives;
  delete byId("moment").dataset.tick;
  byId("story").classList.add("missing");
  byId("story").hidden = false;
  drawHeader();
  drawStory();
  showSkin();
}

const showSkin = lifeTask(async (life, asking) => {
  drawSkinMaps(null);
  drawSkinMaps(await asking("skin", life.id));
});

function absence(name) {
  if (!name) return "There are no lives in this home yet. `uema-agent start` begins one.";
  if (REPORT) return `This report is about “${shown.family[0].name}”, not “${name}”.`;
  return name === deletedName ? `“${name}” has been deleted.` : `There is no life named “${name}” in this home.`;
}

/** Without `with` in the address, the parent and the branches are overlaid. Returns the names that are unknown. */
function chooseOverlays(names) {
  const own = shown.life, others = livingLives().filter((life) => !isChosen(life));
  const kin = REPORT ? others : others.filter((life) => life.id === own.parent_id || life.parent_id === own.id).slice(0, MOST_KIN);
  shown.overlaid = new Set((names ? others.filter((life) => names.includes(life.name)) : kin).map((life) => life.id));
  return (names ?? []).filter((name) => !livingLives().some((life) => life.name === name));
}

/** It fails while there is no such life, so that polling opens the life once there is. */
const openAddress = task(async () => {
  const hash = location.hash, wanted = readAddress(hash);
  shown.family = await ask("family");
  const listed = livingLives().slice(0, REPORT ? 1 : undefined).find((life) => !wanted.name || life.name === wanted.name);
  if (!listed || !isChosen(listed)) closeLife();
  if (!listed) throw new Error(absence(wanted.name));
  const life = { ...listed, ...await ask("life", listed.id) };
  if (hash !== location.hash) return;
  knownAddress = hash;
  enterLife(life);
  const hasDream = dreamNumbers().includes(wanted.dream);
  Object.assign(shown, { dream: hasDream ? wanted.dream : null, zoom: wanted.zoom, tick: openingTick() });
  const remarks = [
    life.name === deletedName && `“${life.name}” was deleted. This is a new life of that name.`,
    ...chooseOverlays(wanted.overlaid).map((name) => `There is no life named “${name}” to overlay.`),
    wanted.dream && !hasDream && `There is no dream ${wanted.dream} to show.`,
  ];
  deletedName = null;
  if (wanted.when && wanted.when !== "live") seekText(wanted.when, ...remarks);
  else if (hasDaemon(life) || (wanted.when && !REPORT)) follow(...remarks);
  else seek(shown.tick, ...remarks);
  drawFamily();
  drawCharts();
});

/** Takes up the chosen life's new entry in the family. */
async function keepUp(listed) {
  const before = shown.life, hasCommitted = listed.serial > before.serial;
  const own = hasCommitted ? await ask("life", listed.id) : { serial: before.serial, committed_tick: before.committed_tick };
  if (shown.life !== before) return;
  const life = (shown.life = { ...before, ...listed, ...own });
  // Live may have seen a newer heartbeat than the family did.
  life.tick = Math.max(life.tick, life.committed_tick, hasDaemon(life) && hasDaemon(before) ? before.tick : 0);
  drawHeader();
  if (hasCommitted) drawStory();
  if (shown.following) {
    if (hasDaemon(life) || hasDaemon(before) || hasCommitted) showMoment();
  } else if (shown.tick > lastTick()) seek(shown.tick);
  else if (hasCommitted && shown.moment) {
    if (!shown.moment.committed && shown.tick < life.committed_tick) showMoment();
    else drawCommand(shown.moment.tick), showImagery(), showDream();
  }
}

const refresh = task(async () => {
  const commits = () => String([shown.life?.serial, ...overlaidLives().map((life) => [life.id, life.serial])]);
  const chosen = shown.life, family = await ask("family"), before = commits();
  shown.family = family;
  drawFamily();
  if (!chosen || !isChosen(chosen)) return;
  const listed = livingLives().find(isChosen);
  if (!listed) {
    deletedName = chosen.name;
    replaceAddress(addressOf(chosen));
    closeLife();
    return void openAddress();
  }
  await keepUp(listed);
  if (commits() !== before) writeAddress(), drawCharts();
});

/** A home of many lives takes longer to list, and is asked less often. */
async function poll() {
  const began = performance.now();
  if (!document.hidden) {
    const retries = [...failed.keys()].filter((run) => run !== refresh);
    await refresh();
    if (!failed.has(refresh)) retries.forEach((run) => run());
  }
  setTimeout(poll, Math.max(POLL_MILLISECONDS, 2 * (performance.now() - began)));
}

addEventListener("hashchange", openAddress);
openAddress().then(() => REPORT || setTimeout(poll, POLL_MILLISECONDS));

"use strict";

const REPORT = window.REPORT;
const TICKS_A_SECOND = 20;
const PALETTE = ["#0b63b6", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a4fbf", "#555"];

/** What the page shows. Lives are known by id, since a deleted one's name can be taken again. */
const shown = {
  family: [],
  /** The chosen life: its entry in the family, with its own document. */
  life: null,
  /** The tick that is to be shown, and the answer that is drawn. */
  tick: 0, moment: null,
  /** Live is on. It stays on while the life is paused or stopped. */
  following: false,
  overlaid: new Set(),
  /** A chosen dream's number, and the charts' first and last tick. Null if none was chosen. */
  dream: null, zoom: null,
};

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const isChosen = (life) => life.id === shown.life?.id;
const hasDaemon = (life) => life.state === "running" || life.state === "paused";
const isLive = () => shown.following && hasDaemon(shown.life);
const lastTick = () => Math.max(shown.life.tick - 1, 0);
const livingLives = () => shown.family.filter((life) => life.state !== "deleted");
const overlaidLives = () => livingLives().filter((life) => shown.overlaid.has(life.id) && !isChosen(life));

/** Children that are strings become text, so nothing that a user named is ever markup. */
function element(tag, properties = {}, ...children) {
  const { style, ...rest } = properties;
  const made = Object.assign(document.createElement(tag), rest);
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

/** An element with no text is hidden. */
function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
  byId(id).hidden = !text;
}

/** Simulated time. The body's age, in months, runs at a pace of its own. */
function clock(tick) {
  const seconds = Math.floor(tick / TICKS_A_SECOND);
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  return `${Math.floor(seconds / 3600)}:${two((seconds / 60) % 60)}:${two(seconds % 60)}`;
}

function nearest(values, value) {
  return values.reduce((a, b) => (Math.abs(b - value) < Math.abs(a - value) ? b : a), values[0]);
}

function bar(share, background) {
  const width = `${100 * clamp(share ?? 0, 0, 1)}%`;
  return element("div", { className: "bar" }, element("i", { style: { width, background } }));
}

function keyed(background, text, shape = "") {
  return element("span", {}, element("i", { className: `key ${shape}`, style: { background } }), text);
}

/** In a report, a tick that it has no picture of is no link. */
function linkTo(tick, ...children) {
  if (REPORT && !REPORT.ticks.includes(Math.min(tick, lastTick()))) return element("div", {}, ...children);
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    seek(tick);
    scrollTo({ top: Math.min(scrollY, document.querySelector("main").offsetTop) });
  };
  return element("a", { href: addressOf(shown.life, tick), onclick }, ...children);
}

/** The query of the page's own address holds the token. */
async function ask(...path) {
  if (REPORT) return REPORT.answers[path.join("/")] ?? null;
  const response = await fetch(`api/${path.join("/")}${location.search}`).catch(() => {
    throw new Error("The viewer does not answer. Is `uema-agent view` still running?");
  });
  if (response.ok) return response.json();
  const said = await response.json().catch(() => ({}));
  throw new Error(said.error ?? `The viewer answered ${response.status}.`);
}

/** The tasks whose last run failed, with their messages. Each poll tries them again. */
const failed = new Map();

/** One run at a time, and one more if it was called meanwhile: a fast scrub skips ticks. */
function task(work) {
  let busy = false, again = false;
  return async function run() {
    if (busy) return void (again = true);
    busy = true;
    do {
      again = false;
      await work().then(() => failed.delete(run), (error) => failed.set(run, error.message));
      write("problem", [...new Set(failed.values())].join("\n"));
    } while (again);
    busy = false;
  };
}

/** A task about the chosen life. Its `asking` drops whatever comes after another was chosen. */
function lifeTask(work) {
  return task(async () => {
    const life = shown.life;
    const asking = async (...path) => {
      const answer = await ask(...path);
      if (!isChosen(life)) throw new Error("another life was chosen");
      return answer;
    };
    if (life) await work(life, asking).catch((error) => (isChosen(life) ? Promise.reject(error) : null));
  });
}

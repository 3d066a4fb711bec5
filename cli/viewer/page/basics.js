"use strict";

const REPORT = window.REPORT;
const TICKS_A_SECOND = 20;
const PALETTE = ["#0b63b6", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a4fbf", "#555"];

/** What the page shows. `life` is the chosen one's document. */
const shown = { family: [], life: null, tick: 0, overlaid: new Set(), dream: 0, moment: null };

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");

/** Children that are strings become text, so nothing that a user named is ever markup. */
function element(tag, properties = {}, ...children) {
  const { style, ...rest } = properties;
  const made = Object.assign(document.createElement(tag), rest);
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

function age(tick) {
  const seconds = Math.floor(tick / TICKS_A_SECOND);
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  return `${Math.floor(seconds / 3600)}:${two((seconds / 60) % 60)}:${two(seconds % 60)}`;
}

function nearest(values, value) {
  return values.reduce((a, b) => (Math.abs(b - value) < Math.abs(a - value) ? b : a), values[0]);
}

function bar(share, background) {
  const width = `${100 * Math.min(Math.max(share ?? 0, 0), 1)}%`;
  return element("div", { className: "bar" }, element("i", { style: { width, background } }));
}

function keyed(background, text) {
  return element("span", {}, element("i", { className: "key", style: { background } }), text);
}

function linkTo(tick, ...children) {
  const onclick = (event) => (event.preventDefault(), seek(tick));
  return element("a", { href: "#", onclick }, ...children);
}

function complain(text) {
  byId("problem").textContent = text ?? "";
  byId("problem").hidden = !text;
}

async function ask(...path) {
  if (REPORT) return REPORT.answers[path.join("/")] ?? null;
  const response = await fetch(`api/${path.map(encodeURIComponent).join("/")}`);
  if (response.ok) return response.json();
  const said = await response.json().catch(() => ({}));
  throw new Error(said.error ?? `the viewer answered ${response.status}`);
}

/** One run at a time, and one more if it was called meanwhile: a fast scrub skips ticks. */
function latestOnly(work) {
  let busy = false, again = false;
  return async function run() {
    if (busy) return void (again = true);
    busy = true;
    do {
      again = false;
      await work().catch((error) => complain(error.message));
    } while (again);
    busy = false;
  };
}

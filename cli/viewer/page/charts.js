const TICKS_A_MINUTE = 60 * TICKS_A_SECOND, LEAST_ZOOM_TICKS = 20, GREY = "#8a93a5";
let plotly;
/** The charts' elements by key, and the first and last tick that they span. */
let places = new Map(), charted = [0, 1];

/** The chart library is large, so it is fetched after the first picture. */
function chartLibrary() {
  plotly ??= window.Plotly ? Promise.resolve() : new Promise((onload, fail) => {
    const onerror = () => ((plotly = null), fail(new Error("The charts could not be loaded.")));
    document.head.append(element("script", { src: `plotly.js${location.search}`, onload, onerror }));
  });
  return plotly;
}

const longestTick = () => Math.max(shown.life.committed_tick, ...overlaidLives().map((life) => life.committed_tick), 1);

/** A report holds its curves at a few levels of detail, coarsest first. */
async function learning(lives, [since, until], asking) {
  if (!REPORT) return asking("learning", lives.map((life) => life.id).join(","), since, until);
  const levels = REPORT.answers.learning;
  return levels.find(({ width }) => (until - since) / width >= 60) ?? levels.at(-1);
}

/** Plotly reads markup in names, so it is given none: the legends are the page's own. */
function trace(points, color, dash, hasMarkers) {
  return {
    x: points.map(([tick]) => tick / TICKS_A_MINUTE), y: points.map(([, value]) => value), customdata: points.map(([tick]) => tick),
    mode: hasMarkers || points.length < 2 ? "lines+markers" : "lines", line: { color, dash, width: dash ? 1.2 : 1.8 },
    marker: { size: dash ? 3 : 6 }, hovertemplate: "%{y:.3g} at tick %{customdata:,}<extra></extra>",
  };
}

function branchLine(tick, color) {
  const x = tick / TICKS_A_MINUTE;
  return { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { color, dash: "dot", width: 1.5 } };
}

async function plot(place, traces, shapes) {
  const axis = { gridcolor: "#eef1f5", zeroline: false, nticks: 5 }, isNew = !place.on;
  // On a touch screen a drag has to scroll the page, so the buttons zoom there.
  const fixedrange = matchMedia("(pointer: coarse)").matches;
  await Plotly.react(place, traces, {
    margin: { l: 32, r: 12, t: 6, b: 22 }, showlegend: false, font: { size: 10, color: "#5d687c" }, shapes,
    xaxis: { ...axis, fixedrange, range: charted.map((tick) => tick / TICKS_A_MINUTE), ticksuffix: " min" },
    yaxis: { ...axis, fixedrange: true, rangemode: "tozero" }, hovermode: "x",
  }, { displayModeBar: false, responsive: true, doubleClick: false, showTips: false, showAxisRangeEntryBoxes: false });
  if (isNew) {
    place.on("plotly_click", ({ points }) => seek(points.find((point) => point.customdata !== undefined)?.customdata ?? shown.tick));
    place.on("plotly_relayout", (change) => {
      if ("xaxis.range[0]" in change || "xaxis.range[1]" in change) zoomTo(...place.layout.xaxis.range.map((x) => x * TICKS_A_MINUTE));
    });
  }
  // Lets the scrubber be answered between two charts.
  await new Promise((resume) => setTimeout(resume));
}

/** The elements are kept while the same charts are wanted, so that a commit makes nothing flicker. */
function layOut(charts, hasShares) {
  const keys = [...charts.keys(), ...(hasShares ? ["shares"] : [])];
  if (String(keys) === String([...places.keys()])) return;
  places.forEach((place) => Plotly.purge(place));
  places = new Map(keys.map((key) => [key, element("div", { className: "chart" })]));
  byId("curves").replaceChildren(...[...charts].map(([key, { curve }]) => element("div", {},
    element("h3", { title: curve.name }, curve.title),
    element("small", {}, curve.baseline_title ? `${curve.source}; baseline: ${curve.baseline_title}` : curve.source), places.get(key))));
  byId("shares").replaceChildren(...(hasShares ? [places.get("shares")] : []));
}

const drawCharts = lifeTask(async (own, asking) => {
  const lives = [own, ...overlaidLives()], { zoom } = shown, range = zoom ?? [0, longestTick()];
  const [answer] = await Promise.all([learning(lives, range, asking), chartLibrary()]);
  const found = lives.map((life) => answer.lives[life.id]), colour = (i) => PALETTE[i % PALETTE.length];
  const inView = (points) => points.filter(([tick]) => tick >= range[0] - 2 * answer.width && tick <= range[1] + 2 * answer.width);
  charted = zoom ?? [0, 1.03 * range[1]];

  const charts = new Map();
  found.forEach(({ curves }, i) => curves.forEach((curve) => {
    const key = `${curve.source} ${curve.name}`;
    if (!charts.has(key)) {
      const baseline = Array.isArray(curve.baseline) ? trace(inView(curve.baseline), GREY, "dash", true)
        : { ...trace(curve.baseline === null ? [] : charted.map((tick) => [tick, curve.baseline]), GREY, "dash"), hoverinfo: "skip", hovertemplate: "" };
      charts.set(key, { curve, baseline, traces: [] });
    }
    charts.get(key).traces.unshift(trace(inView(curve.points), colour(i), undefined, curve.source === "assessed"));
  }));
  const shares = Object.entries(found[0].shares).map(([id, points]) => trace(inView(points), colour(Number(id))));
  const lines = found.map(({ branch_ticks }, i) => branch_ticks.map((tick) => branchLine(tick, colour(i))));

  layOut(charts, shares.length > 0);
  byId("overlaid").replaceChildren(...lives.map((life, i) => {
    const parted = found[i].branch_ticks.at(-1);
    return keyed(colour(i), `${life.name}${parted === undefined ? "" : `, branched at tick ${count(parted)}`}`);
  }));
  write("charted", `Ticks ${count(range[0])} to ${count(range[1])}, in means over at most ${count(answer.width)} ticks.`);
  byId("zoom-out").disabled = byId("zoom-whole").disabled = !zoom;
  drawCursor();
  if (shares.length) await plot(places.get("shares"), shares, lines[0]);
  for (const [key, { baseline, traces }] of charts) await plot(places.get(key), [baseline, ...traces], lines.flat());
  byId("curves").dataset.lives = lives.length;
});

function drawCursor() {
  const place = ((shown.moment?.tick ?? -1) - charted[0]) / (charted[1] - charted[0]);
  byId("story").style.setProperty("--cursor", clamp(place, 0, 1));
  byId("story").style.setProperty("--cursor-shown", place >= 0 && place <= 1 ? 1 : 0);
}

/** All charts zoom together. */
function zoomTo(first, last) {
  const whole = longestTick(), length = Math.round(Math.max(last - first, LEAST_ZOOM_TICKS));
  const since = Math.round(clamp(first, 0, whole - length));
  shown.zoom = length < whole ? [since, since + length] : null;
  writeAddress();
  drawCharts();
}

/** About the shown tick, if that is in view. */
function zoomBy(factor) {
  const [first, last] = shown.zoom ?? [0, longestTick()], half = (factor * (last - first)) / 2;
  const middle = first <= shown.tick && shown.tick <= last ? shown.tick : (first + last) / 2;
  zoomTo(middle - half, middle + half);
}

byId("zoom-in").onclick = () => zoomBy(1 / 2);
byId("zoom-out").onclick = () => zoomBy(2);
byId("zoom-whole").onclick = () => zoomTo(0, longestTick());

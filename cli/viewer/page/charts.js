let plotly;

/** The chart library is large, so it is fetched after the first picture. */
function chartLibrary() {
  plotly ??= window.Plotly ? Promise.resolve() : new Promise((onload, onerror) => {
    document.head.append(element("script", { src: "plotly.js", onload, onerror }));
  });
  return plotly;
}

const TICKS_A_MINUTE = 60 * TICKS_A_SECOND;

/** Plotly reads markup in names, so it is given none: the legends are the page's own. */
function trace(points, color, dash, hasMarkers) {
  return {
    x: points.map(([tick]) => tick / TICKS_A_MINUTE), y: points.map(([, value]) => value),
    mode: hasMarkers ? "lines+markers" : "lines", line: { color, dash, width: dash ? 1.2 : 1.8 },
    marker: { size: dash ? 3 : 6 }, hovertemplate: "%{y:.3g} at %{x:.1f} min<extra></extra>",
  };
}

async function plot(place, traces, lastTick) {
  const axis = { gridcolor: "#eef1f5", zeroline: false, fixedrange: true, nticks: 5 };
  await Plotly.newPlot(place, traces, {
    margin: { l: 32, r: 12, t: 6, b: 22 }, showlegend: false, font: { size: 10, color: "#5d687c" },
    xaxis: { ...axis, range: [0, (1.03 * lastTick) / TICKS_A_MINUTE], ticksuffix: " min" },
    yaxis: { ...axis, rangemode: "tozero" }, hovermode: "x",
  }, { displayModeBar: false, responsive: true });
  place.on("plotly_click", ({ points }) => seek(Math.round(points[0].x * TICKS_A_MINUTE)));
  // Lets the scrubber be answered between two charts.
  await new Promise((resume) => setTimeout(resume));
}

const drawCharts = latestOnly(async () => {
  const own = shown.life.name;
  const lives = [shown.life, ...shown.family.filter((life) => shown.overlaid.has(life.name) && life.name !== own)];
  const [found] = await Promise.all([Promise.all(lives.map((life) => ask("learning", life.name))), chartLibrary()]);
  const colour = (i) => PALETTE[i % PALETTE.length], lastTick = Math.max(...lives.map((life) => life.tick));
  document.querySelectorAll(".chart").forEach((place) => Plotly.purge(place));
  byId("overlaid").replaceChildren(...lives.map((life, i) => keyed(colour(i), life.name)));

  const charts = new Map();
  found.forEach(({ curves }, i) => curves.forEach((curve) => {
    const key = `${curve.source} ${curve.name}`, isAssessed = curve.source === "assessed";
    if (!charts.has(key)) {
      const flat = [[0, curve.baseline], [lastTick, curve.baseline]];
      const baseline = Array.isArray(curve.baseline) ? trace(curve.baseline, "#8a93a5", "dash", true) : trace(flat, "#8a93a5", "dash");
      charts.set(key, { curve, baseline, traces: [], place: element("div", { className: "chart" }) });
    }
    charts.get(key).traces.unshift(trace(curve.points, colour(i), undefined, isAssessed || curve.points.length < 2));
  }));
  byId("curves").replaceChildren(...[...charts.values()].map(({ curve, place }) => element("div", {},
    element("h3", { title: curve.name }, curve.title),
    element("small", {}, `${curve.source}; baseline: ${curve.baseline_title}`), place)));

  const shares = Object.entries(found[0].shares).map(([id, points]) => trace(points, colour(Number(id))));
  byId("shares").replaceChildren(...(shares.length ? [element("div", { className: "chart" })] : []));
  if (shares.length) await plot(byId("shares").firstChild, shares, shown.life.tick);
  for (const { place, baseline, traces } of charts.values()) await plot(place, [baseline, ...traces], lastTick);
  byId("curves").dataset.lives = lives.length;
});

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const CONFIG = { displayModeBar: false, responsive: true };

function line(name, x, y, style, more = {}) {
  return { name, x, y, mode: x.length > 1 ? "lines" : "markers", line: style, ...more };
}

/** The area between two series. */
function band(x, low, high, tint) {
  const hidden = { showlegend: false, hoverinfo: "skip", mode: "lines" };
  return [
    line("", x, low, { width: 0 }, hidden),
    line("", x, high, { width: 0 }, { ...hidden, fill: "tonexty", fillcolor: `${tint}26` }),
  ];
}

function layout(data, xTitle, yaxis) {
  const quiet = colour("--quiet");
  const axis = { gridcolor: `${quiet}22`, zeroline: false, rangemode: "tozero", automargin: true };
  const mark = ({ version, n }) => ({
    type: "line", x0: n, x1: n, y0: 0, y1: 1, yref: "paper", name: `Ranker ${version}`,
    line: { color: quiet, width: 1, dash: "dot" },
  });
  return {
    paper_bgcolor: "transparent", plot_bgcolor: "transparent",
    font: { color: quiet, family: "system-ui, sans-serif" },
    hoverlabel: { bgcolor: colour("--card"), font: { color: colour("--text") }, namelength: -1 },
    margin: { t: 10, r: 10, b: 40, l: 50 },
    legend: { orientation: "h", y: 1.02, yanchor: "bottom" },
    showlegend: true, hovermode: "x unified", uirevision: "keep the zoom",
    xaxis: { ...axis, title: { text: xTitle } },
    yaxis: { ...axis, ...yaxis },
    shapes: data.retrains.map(mark),
  };
}

function bugTraces({ spent, found, ideal, random }) {
  const [good, quiet] = [colour("--good"), colour("--quiet")];
  const atRate = (rate) => spent.map((n) => n * rate);
  const isKnown = ideal.low.at(-1) === ideal.high.at(-1);
  const randomName = { exact: "Random", estimate: "Random (estimated)" };
  return [
    ...band(spent, ideal.low, ideal.high, good),
    ...(random.basis === "estimate" ? band(spent, atRate(random.low), atRate(random.high), quiet) : []),
    line(isKnown ? "Ideal" : "Ideal (within the band)", spent, ideal.high, { color: good, width: 1.5, dash: "dash" }),
    line(randomName[random.basis], spent, atRate(random.rate), { color: quiet, width: 1.5, dash: "dash" }, { yhoverformat: ".1f" }),
    line("This queue", spent, found, { color: colour("--accent"), width: 3 }),
  ];
}

function raucTraces({ rauc }) {
  const accent = colour("--accent");
  const [n, low, high] = ["n", "low", "high"].map((key) => rauc.map((point) => point[key]));
  return [
    ...band(n, low, high, accent),
    line("At most", n, high, { color: accent, width: 1, dash: "dash" }),
    line("At least", n, low, { color: accent, width: 3 }),
  ];
}

export function drawCharts(data) {
  document.getElementById("charts").hidden = !data;
  if (!data) return;
  const bugsAxis = { title: { text: "Bugs found" } };
  const raucAxis = { title: { text: "RAUC-n" }, range: [0, 1.03], hoverformat: ".3f" };
  Plotly.react("bugs-chart", bugTraces(data), layout(data, "Images labelled", bugsAxis), CONFIG);
  Plotly.react("rauc-chart", raucTraces(data), layout(data, "n", raucAxis), CONFIG);
}

// Draws the t-SNE map. Each kind of point has its own shape as well as its own colour.
import { colour, drawChart } from "../charts.js";

const KINDS = [
  { key: "unlabelled", name: "Unlabelled", symbol: "circle-open", tint: "--quiet", size: 6 },
  { key: "right", name: "Right", symbol: "triangle-up", tint: "--series-1", size: 8 },
  { key: "bug", name: "Bug", symbol: "x", tint: "--bug", size: 9 },
];

const map = document.getElementById("map");
const data = JSON.parse(document.getElementById("map-data").textContent);
// Plotly reads tags and entities in hover text.
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function trace({ key, name, symbol, tint, size }) {
  const points = data[key];
  return {
    name: `${name} (${points.length})`, mode: "markers", hoverinfo: "text",
    x: points.map((point) => point.x), y: points.map((point) => point.y),
    text: points.map((point) => point.lines.map(escaped).join("<br>")),
    customdata: points.map((point) => point.url),
    marker: { symbol, size, color: colour(tint), opacity: 0.85 },
  };
}

function draw() {
  const layout = { xaxis: { visible: false }, yaxis: { visible: false, scaleanchor: "x" }, hovermode: "closest" };
  return drawChart(map, KINDS.map(trace), layout);
}

await draw();
map.on("plotly_click", ({ points: [point] }) => location.assign(point.customdata));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);

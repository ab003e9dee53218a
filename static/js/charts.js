// Gives a Plotly chart the look of figures.css, which styles the charts that the server draws.
export const colour = (token) => getComputedStyle(document.documentElement).getPropertyValue(token).trim();

export function drawChart(element, traces, layout) {
  const font = { color: colour("--quiet"), family: colour("--font"), size: 12 };
  const theme = {
    font, paper_bgcolor: "transparent", plot_bgcolor: "transparent",
    hoverlabel: { bgcolor: colour("--card"), bordercolor: colour("--line"), font: { ...font, color: colour("--text") } },
    margin: { t: 10, r: 10, b: 10, l: 10 },
    showlegend: true, legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
    uirevision: "keep the zoom",
  };
  return Plotly.react(element, traces, { ...theme, ...layout }, { displayModeBar: false, responsive: true });
}

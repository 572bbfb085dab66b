function draw(element) {
  const source = element.querySelector("script");
  if (!source) return;
  const { data, layout } = JSON.parse(source.textContent);
  source.remove();
  const axis = { gridcolor: "#eef0f2", zerolinecolor: "#c5cad1", automargin: true };
  Plotly.newPlot(
    element,
    data,
    {
      margin: { l: 52, r: 8, t: 8, b: 28 },
      font: { family: "system-ui, sans-serif", size: 12, color: "#59616c" },
      hovermode: "x unified",
      showlegend: data.length > 1,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      ...layout,
      xaxis: { ...axis, showgrid: false, ...layout.xaxis },
      yaxis: { ...axis, ...layout.yaxis },
    },
    { responsive: true, displayModeBar: false },
  );
}

// Charts near the screen are drawn at once, and the rest one by one, so a long report opens fast.
const waiting = [...document.querySelectorAll(".chart")];
const watcher = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
  { rootMargin: "600px" },
);
waiting.forEach((element) => watcher.observe(element));
(function next() {
  if (!waiting.length) return;
  draw(waiting.shift());
  setTimeout(next, 30);
})();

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

// A cell sorts by the order that it states, or else as the figure or the words that it shows.
function sortKey(cell) {
  if (cell.dataset.order) return Number(cell.dataset.order);
  const text = cell.textContent;
  if (text === "\u2013") return null;
  const figure = /^(<?)([-+]?[\d,.]+)(%| bp)?$/.exec(text);
  return figure ? Number(figure[2].replaceAll(",", "")) * (figure[1] ? 0.5 : 1) : text;
}

const words = new Intl.Collator("en", { numeric: true });
for (const table of document.querySelectorAll("table.sortable")) {
  const bestFirst = [...table.tBodies[0].rows];
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) =>
    heading.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const keyed = bestFirst.map((row) => [sortKey(row.cells[column]), row]);
      keyed.sort(([a], [b]) => {
        if (a === null || b === null) return (a === null) - (b === null);
        return sign * (typeof a === "number" && typeof b === "number" ? a - b : words.compare(a, b));
      });
      table.tBodies[0].append(...keyed.map(([, row]) => row));
    }),
  );
}

// Draws the figures, in the page's colours, and keeps them out of the way of scrolling.
window.PlotlyConfig = { MathJaxConfig: "local" };

// The colours of shface/plots/style.py that a dark page needs changed.
const ON_DARK = {
  "#22303c": "#dde3e9", "#e6eaee": "#39424b", "#000000": "#ffffff", "#0072b2": "#3d9be0",
  "#332288": "#9d8df1", "#882255": "#d96aa3", "#117733": "#4fb872", white: "#14181e",
};
const root = document.documentElement;
const plots = () => document.querySelectorAll(".plot");

window.addEventListener("DOMContentLoaded", () => {
  plots().forEach(addControls);
  document.querySelectorAll(".bd-article :is(table.table, table.results)").forEach(labelCells);
  const widths = new ResizeObserver((boxes) =>
    boxes.forEach(({ target }) => target.classList.toggle("wide", target.scrollWidth > target.clientWidth + 1)),
  );
  for (const box of document.querySelectorAll(".scroll, .pst-scrollable-table-container")) {
    box.classList.add("scroll");
    widths.observe(box);
  }
  // A result's summary should not quote folded code either.
  if (typeof Search === "undefined") return;
  const toText = Search.htmlToText;
  Search.htmlToText = (html, anchor) => toText(html.replace(/<details.*?<\/details>/gs, ""), anchor);
});

// All are drawn, and not only those in view, so that they are there when the page is printed.
async function drawInTurn() {
  const away = (plot) => Math.abs(plot.getBoundingClientRect().top);
  for (const plot of [...plots()].sort((a, b) => away(a) - away(b))) {
    await draw(plot);
    await new Promise((resume) => setTimeout(resume));
  }
}
window.addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  new MutationObserver(drawInTurn).observe(root, { attributeFilter: ["data-theme"] });
  drawInTurn();
});

// Paper is white, and has another width than the screen.
let screenTheme;
window.addEventListener("beforeprint", () => {
  screenTheme = root.dataset.theme;
  root.dataset.theme = "light";
  root.classList.add("printing");
  plots().forEach((plot) => (draw(plot), plot.matches(".solid") && photograph(plot)));
});
window.addEventListener("afterprint", () => {
  root.classList.remove("printing");
  root.dataset.theme = screenTheme;
});
window.addEventListener("resize", () => plots().length && window.Plotly && drawInTurn());

function figureOf(plot) {
  const isDark = root.dataset.theme === "dark";
  const recolour = (key, value) => (typeof value === "string" && Object.hasOwn(ON_DARK, value) ? ON_DARK[value] : value);
  return JSON.parse(plot.querySelector("script").textContent, isDark ? recolour : undefined);
}

function draw(plot) {
  const step = plot.parentElement.querySelector("input")?.value;
  const state = [root.dataset.theme, plot.clientWidth, step].join();
  if (plot.state === state) return;
  plot.state = state;
  const { data, layout, frames } = figureOf(plot);
  frames?.[step].data.forEach((trace, n) => Object.assign(data[frames[step].traces?.[n] ?? n], trace));
  const drawing = plot.querySelector("div") ?? plot.appendChild(document.createElement("div"));
  const clear = "rgba(0,0,0,0)";
  Object.assign(layout, { width: plot.clientWidth, height: plot.clientHeight, sliders: [], plot_bgcolor: clear });
  Object.assign(layout, { paper_bgcolor: clear, hoverlabel: layout.hovermode ? { bgcolor: layout.template.layout.paper_bgcolor } : {} });
  // On a touch screen, dragging a chart must scroll the page.
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  const config = { displayModeBar: false, scrollZoom: "gl3d", staticPlot: plot.classList.contains("picture") };
  return Plotly.react(drawing, data, layout, config).then(() => plot.classList.add("drawn"));
}

// WebGL draws at the next frame, which a printer does not wait for, so it gets a still.
function photograph(plot) {
  const { glplot } = plot.querySelector("div")._fullLayout.scene._scene;
  const still = plot.querySelector(".still") ?? plot.appendChild(document.createElement("canvas"));
  glplot.redraw();
  Object.assign(still, { className: "still", width: glplot.canvas.width, height: glplot.canvas.height });
  still.getContext("2d").drawImage(glplot.canvas, 0, 0);
}

function addControls(plot) {
  const [slider] = figureOf(plot).layout.sliders ?? [];
  if (slider) addSlider(plot, slider);
  if (!plot.classList.contains("solid")) return;
  // The figure hears of a wheel or a finger only between a click or tap on it, and leaving it.
  const hold = (isHeld) => plot.classList.toggle("held", isHeld);
  for (const kind of ["wheel", "touchstart", "touchmove", "touchend"]) {
    const shield = (event) => plot.classList.contains("held") || event.stopPropagation();
    plot.addEventListener(kind, shield, { capture: true, passive: true });
  }
  plot.addEventListener("mousedown", () => hold(true), true);
  plot.addEventListener("mouseleave", () => hold(false));
  document.addEventListener("pointerdown", (event) => plot.contains(event.target) || hold(false));
  document.addEventListener("keydown", (event) => event.key === "Escape" && hold(false));
}

// The browser's own slider takes keys, and can be read aloud.
function addSlider(plot, { steps, active, currentvalue }) {
  const label = Object.assign(document.createElement("label"), { className: "slider" });
  const text = label.appendChild(document.createElement("span"));
  const input = Object.assign(document.createElement("input"), { type: "range", max: steps.length - 1, value: active });
  const describe = () => (input.ariaValueText = text.textContent = currentvalue.prefix + steps[input.value].label);
  input.addEventListener("input", () => (describe(), draw(plot)));
  describe();
  label.append(input);
  plot.after(label);
}

// On a phone, a table of sentences becomes a list, in which each cell needs its heading.
function labelCells(table) {
  const headings = [...table.querySelectorAll("thead th")].map((cell) => cell.textContent);
  const cells = [...table.querySelectorAll("td")];
  cells.forEach((cell) => (cell.dataset.heading = headings[cell.cellIndex]));
  const longest = Math.max(...cells.filter((cell) => cell.cellIndex).map((cell) => cell.textContent.length));
  table.classList.toggle("wordy", longest > (table.offsetWidth > table.parentElement.clientWidth ? 40 : 70));
}

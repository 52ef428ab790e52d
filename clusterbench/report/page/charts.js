// Unpacks plotly and the charts, draws them at the width on offer, and lets pointer and keyboard ask their marks.

const PAPER_WIDTH = 670; // fits both A4 and Letter

function unpacked(id, type) {
  const letters = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(letters.length);
  for (let index = 0; index < letters.length; index++) bytes[index] = letters.charCodeAt(index);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream, { headers: { "Content-Type": type } });
}

async function loadPlotly() {
  const src = URL.createObjectURL(await unpacked("library", "text/javascript; charset=utf-8").blob());
  await new Promise((onload, onerror) => document.head.append(element("script", { src, onload, onerror })));
}

function legend(chart) {
  const keys = [
    ...chart.layers.map((layer) => [layer.name, layer.colour, SHAPES[layer.shape][2]]),
    ...chart.bands.map((band) => [band.name, band.colour, band.low === band.high ? "╌" : "░"]),
  ];
  const distinct = new Map(keys.filter(([name]) => name).map((key) => [key[0], key]));
  const items = [...distinct.values()].map(([name, colour, sign]) =>
    element("li", {}, element("i", { style: `color: var(--${colour})`, ariaHidden: true }, sign), name),
  );
  return element("ul", { className: "legend" }, ...items);
}

// Titles are HTML, since that wraps on a narrow screen.
function axisTitles({ x, y }) {
  const title = (axis) => (axis.kind === "log" ? `${axis.title}, log scale` : axis.title);
  const [low, high] = x.ends;
  const across = [low && `← ${low}`, title(x), high && `${high} →`].map((text) => element("span", {}, text));
  const upwards = [title(y), y.ends[1] && `↑ ${y.ends[1]}`, y.ends[0] && `↓ ${y.ends[0]}`].filter(Boolean);
  return [
    element("p", { className: "y-title" }, upwards.join(" · ")),
    element("p", { className: "x-title" }, ...across),
  ];
}

// The marks that the arrow keys visit, in reading order.
function stops(chart) {
  const [first, second] = hasRows(chart) ? ["y", "x"] : ["x", "y"];
  return chart.layers
    .flatMap((layer, layerIndex) => layer.marks.map((mark, markIndex) => ({ layer, layerIndex, mark, markIndex })))
    .filter(({ layer, mark }) => mark.text && (isAtEdge(layer, mark) || (mark.x !== undefined && mark.y !== undefined)))
    .sort((a, b) => a.mark[first] - b.mark[first] || a.mark[second] - b.mark[second] || 0);
}

class ChartView {
  constructor(figure, chart) {
    this.chart = chart;
    this.figure = figure;
    this.stops = stops(chart);
    this.chosen = -1;
    this.zoom = {}; // for x and y, the values at the ends of the axis
    this.plot = element("div", { className: "plot", tabIndex: 0, role: "application" });
    this.plot.ariaLabel = `${figure.querySelector("h3").textContent}. The arrow keys go from mark to mark.`;
    this.plot.addEventListener("keydown", (event) => this.press(event));
    this.answer = element("div", { className: "answer", role: "status" });
    const [yTitle, xTitle] = axisTitles(chart);
    const caption = element("figcaption", { className: "aside" }, chart.caption);
    figure.append(legend(chart), yTitle, this.plot, xTitle, this.answer, caption);
  }

  async start() {
    await this.draw(this.figure.clientWidth);
    this.plot.on("plotly_click", ({ points: [point] }) => {
      const isClicked = (stop) => stop.layerIndex === point.data.meta && stop.markIndex === point.pointNumber;
      this.choose(this.stops.findIndex(isClicked));
    });
    this.plot.on("plotly_relayout", (changes) => this.zoomIn(changes));
    this.plot.on("plotly_doubleclick", () => this.redraw({}));
    new ResizeObserver(() => this.onPaper || this.draw(this.figure.clientWidth)).observe(this.figure);
    addEventListener("beforeprint", () => this.print(true));
    addEventListener("afterprint", () => this.print(false));
  }

  draw(width) {
    if (!width || width === this.width) return undefined;
    this.width = width;
    return this.redraw(this.zoom);
  }

  redraw(zoom) {
    this.zoom = zoom;
    const { chart, width } = this;
    // plotly would take a tap for a double click, and rescale the chart.
    const config = { displayModeBar: false, doubleClick: false, showAxisDragHandles: false };
    return Plotly.react(this.plot, traces(chart, width, zoom), layout(chart, width, zoom), config);
  }

  // Ticks and labels are chosen for the part that shows.
  zoomIn(changes) {
    const zoomed = ["x", "y"].filter((side) => `${side}axis.range[0]` in changes);
    const ends = (side) =>
      [0, 1].map((end) => changes[`${side}axis.range[${end}]`]).map((at) => (this.chart[side].kind === "log" ? 10 ** at : at));
    if (zoomed.length) this.redraw({ ...this.zoom, ...Object.fromEntries(zoomed.map((side) => [side, ends(side)])) });
  }

  print(onPaper) {
    this.onPaper = onPaper;
    this.draw(onPaper ? PAPER_WIDTH : this.figure.clientWidth);
  }

  choose(index) {
    this.chosen = index;
    const mark = this.stops[index]?.mark;
    const details = (mark?.details ?? []).map((line) => element("li", {}, line));
    this.answer.replaceChildren(...(mark ? [element("p", {}, mark.text), element("ul", {}, ...details)] : []));
  }

  press(event) {
    const last = this.stops.length - 1;
    const next = Math.min(this.chosen + 1, last);
    const previous = Math.max(this.chosen - 1, 0);
    const goals = {
      ArrowRight: next,
      ArrowDown: next,
      ArrowLeft: previous,
      ArrowUp: previous,
      Home: 0,
      End: last,
      Escape: -1,
    };
    if (!(event.key in goals) || event.altKey) return;
    event.preventDefault();
    this.choose(goals[event.key]);
    const stop = this.stops[this.chosen];
    if (!stop) return Plotly.Fx.unhover(this.plot);
    const curveNumber = this.plot.data.findIndex((trace) => trace.meta === stop.layerIndex);
    const { xaxis = "x", yaxis = "y" } = this.plot.data[curveNumber];
    Plotly.Fx.hover(this.plot, [{ curveNumber, pointNumber: stop.markIndex }], xaxis + yaxis);
  }
}

async function drawCharts() {
  const figures = document.querySelectorAll("figure");
  if (!figures.length) return;
  const loading = Promise.all([unpacked("charts", "application/json").json(), loadPlotly()]);
  for (const [index, figure] of figures.entries()) {
    try {
      const [charts] = await loading;
      await new ChartView(figure, charts[index]).start();
    } catch (error) {
      figure.append(element("p", {}, `This chart could not be drawn (${error}); its numbers are in the tables.`));
    }
    figure.ariaBusy = false;
    await new Promise((resume) => setTimeout(resume)); // The page stays usable meanwhile.
  }
}

drawCharts();

// Turns a chart, as report/charts.py describes it, into plotly's traces and layout.

const FONT_SIZE = 12;
const LETTER = 7; // the width of a label's letter, in pixels
const ROW = 26; // the height of a labelled row
const MARGINS = 40; // left and right of a chart, together
const MOST_ROWS = 32; // More rows than this share their height, and only some get a label.
const CROWDED = 600; // marks
const TOOLTIP_LETTERS = 34; // fits on either side of a mark on a phone

// Each shape's name in plotly, its size, and its sign in a legend.
const SHAPES = {
  dot: ["circle", 8, "●"],
  square: ["square", 7, "■"],
  diamond: ["diamond", 8, "◆"],
  up: ["triangle-up", 11, "▲"],
  down: ["triangle-down", 11, "▼"],
  hexagon: ["hexagon", 8, "⬢"],
  star: ["star", 15, "★"],
  ring: ["circle-open", 15, "○"],
  speck: ["circle", 5, "•"],
  cross: ["x", 10, "✖"],
  bar: ["square", 0, "█"],
  none: ["circle", 0, "―"],
};

function shade(colour) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${colour}`).trim();
}

// plotly reads tags, links and TeX in any text that it is given.
function literal(text) {
  return text.replace(/[&<>$]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

// Labels tend to differ at their ends, so the middle goes.
function shortened(text, pixels) {
  const letters = [...text];
  const half = Math.floor(pixels / LETTER / 2);
  return letters.length <= 2 * half ? text : `${letters.slice(0, half - 1).join("")}…${letters.slice(-half).join("")}`;
}

function tooltip(text = "") {
  const lines = text.match(new RegExp(`\\S.{0,${TOOLTIP_LETTERS - 1}}(?=\\s|$)|\\S{${TOOLTIP_LETTERS}}`, "gu")) ?? [];
  return lines.slice(0, 12).map(literal).join("<br>");
}

function place(axis, value) {
  if (value === undefined) return null;
  return axis.kind === "date" ? new Date(value * 1000).toISOString() : value;
}

function hasRows(chart) {
  return chart.y.labels.length > 0;
}

function isAtEdge(layer, mark) {
  return layer.shape === "cross" && (mark.x === undefined || mark.y === undefined);
}

function hasEdgeMarks(layer) {
  return layer.marks.some((mark) => isAtEdge(layer, mark));
}

// What every trace that can be asked has. `meta` leads from an event back to the marks.
function askable(marks, index) {
  return {
    meta: index,
    hovertext: marks.map((mark) => tooltip(mark.text)),
    hoverinfo: marks.some((mark) => mark.text) ? "text" : "skip",
  };
}

// All cells take the same form of their labels: the longest that fits in each. So bad news is never the first to go.
function cellLabels(chart, width, zoom) {
  const pen = document.createElement("canvas").getContext("2d");
  pen.font = `${FONT_SIZE - 1}px ${getComputedStyle(document.body).fontFamily}`;
  const cells = chart.layers.flatMap((layer) => layer.marks).filter((mark) => mark.labels);
  if (!cells.length) return () => "";
  const [low, high] = zoom.x ?? [0, chart.x.labels.length];
  const pixels = (width - rowsLayout(chart, width).labelWidth - MARGINS) / (high - low);
  const forms = cells[0].labels.map((_, form) => (mark) => mark.labels?.[form] ?? "");
  const fits = (form) => cells.every((mark) => pen.measureText(form(mark)).width + 4 <= (mark.high - mark.low) * pixels);
  return forms.find(fits) ?? (() => "");
}

function barTrace(layer, index, labelOf) {
  return {
    ...askable(layer.marks, index),
    type: "bar",
    orientation: "h",
    y: layer.marks.map((mark) => mark.y),
    base: layer.marks.map((mark) => mark.low),
    x: layer.marks.map((mark) => mark.high - mark.low),
    width: layer.thickness,
    marker: { color: shade(layer.colour), line: { width: 0 } },
    text: layer.marks.map((mark) => literal(labelOf(mark))),
    textposition: layer.marks.some(labelOf) ? "inside" : "none",
    textfont: { size: FONT_SIZE - 1 },
    constraintext: "none",
    insidetextanchor: "middle",
    textangle: 0,
  };
}

function markTrace(chart, layer, index, crowded) {
  const [symbol, size] = SHAPES[layer.shape];
  const color = shade(layer.colour);
  const small = crowded && layer.marks.length > 50;
  const trace = {
    ...askable(layer.marks, index),
    type: "scatter",
    mode: [layer.shape !== "none" && "markers", layer.line !== "none" && "lines"].filter(Boolean).join("+"),
    x: layer.marks.map((mark) => place(chart.x, mark.x)),
    y: layer.marks.map((mark) => place(chart.y, mark.y)),
    marker: { symbol, color, size: small ? size * 0.6 : size, opacity: layer.shape === "speck" ? 0.65 : 1 },
    line: { color, width: 1.6, dash: layer.line === "dashed" ? "dash" : "solid" },
    cliponaxis: false,
  };
  if (layer.line === "steps") trace.line.shape = "hv";
  if (hasEdgeMarks(layer)) {
    const side = hasRows(chart) ? "x" : "y";
    const inset = 0.025 + 0.06 * chart.layers.slice(index + 1).filter(hasEdgeMarks).length; // No layer hides another.
    trace[side] = layer.marks.map(() => (chart[side].ends[1] === "worse" ? 1 - inset : inset));
    trace.mode += "+text";
    trace.text = layer.marks.map((mark) => String(mark.crosses ?? ""));
    trace.textposition = "middle right";
    trace[`${side}axis`] = `${side}2`;
  }
  return trace;
}

function whiskerTraces(chart, layer, crowded) {
  return [false, true].flatMap((dotted) => {
    const marks = layer.marks.filter((mark) => mark.low < mark.high && Boolean(mark.is_range) === dotted);
    const [along, across] = hasRows(chart) ? ["x", "y"] : ["y", "x"];
    const trace = {
      type: "scatter",
      mode: crowded ? "lines" : "lines+markers", // Caps show where a bar ends when another lies over it.
      marker: { symbol: along === "x" ? "line-ns-open" : "line-ew-open", size: 5, color: shade(layer.colour) },
      hoverinfo: "skip",
      opacity: crowded ? 0.35 : 0.9,
      line: { color: shade(layer.colour), width: crowded ? 1 : 2, dash: dotted ? "2px,2px" : "solid" },
      [along]: marks.flatMap((mark) => [mark.low, mark.high, null]),
      [across]: marks.flatMap((mark) => [mark[across], mark[across], undefined]).map((at) => place(chart[across], at)),
    };
    return marks.length ? [trace] : [];
  });
}

function traces(chart, width, zoom) {
  const labelOf = cellLabels(chart, width, zoom);
  const crowded = chart.layers.reduce((sum, layer) => sum + layer.marks.length, 0) > CROWDED;
  return chart.layers.flatMap((layer, index) =>
    layer.shape === "bar"
      ? [barTrace(layer, index, labelOf)]
      : [...whiskerTraces(chart, layer, crowded), markTrace(chart, layer, index, crowded)],
  );
}

function tickText(value) {
  const short = value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 }).replace("B", "G");
  const isRound = Math.abs(value) >= 1e4 && Math.abs(value) < 1e15 && Number(value.toPrecision(4)) === value;
  return isRound ? short.replace("K", "k") : String(value);
}

function within([one, other], values) {
  return values.filter((value) => Math.min(one, other) <= value && value <= Math.max(one, other));
}

// plotly's own ticks on a logarithmic axis overlap, and are too small to read.
function logTicks([low, high]) {
  const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
  const decades = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  const digits = last - first > 4 ? [1] : [1, 2, 5];
  const round = decades.flatMap((decade) => digits.map((digit) => Number(`${digit}e${decade}`)));
  if (low === high || within([low, high], round).length > 1) return round;
  // So short a stretch is nearly linear, and takes even steps.
  const power = 10 ** Math.floor(Math.log10((high - low) / 3));
  const step = power * [5, 2, 1].find((digit) => digit === 1 || digit * power <= (high - low) / 3);
  const even = Array.from({ length: 9 }, (_, index) => (Math.ceil(low / step) + index) * step);
  return within([low, high], even.map((tick) => Number(tick.toPrecision(14))));
}

// Where to write numbers; nowhere, if plotly may choose.
function numberTicks(chart, side, zoomed) {
  const axis = chart[side];
  const given = zoomed ? within(zoomed, axis.ticks) : axis.ticks;
  if (given.length > (zoomed ? 1 : 0)) return given;
  if (axis.kind !== "log") return [];
  if (zoomed) return within(zoomed, logTicks(zoomed));
  const values = chart.layers.flatMap((layer) => layer.marks.map((mark) => mark[side])).filter((value) => value > 0);
  return values.length ? logTicks([Math.min(...values), Math.max(...values)]) : [];
}

// The places of those labels that show.
function labelledPlaces(axis, zoomed) {
  const places = axis.labels.map((_, index) => index);
  return zoomed ? within(zoomed, places) : places;
}

// Those of the ticks that have room. `extent` gives the pixels that a text takes along the axis.
function spaced(axis, values, texts, pixels, extent, zoomed) {
  const scaled = (value) => (axis.kind === "log" ? Math.log(value) : value);
  const at = values.map(scaled);
  const span = zoomed ? scaled(zoomed[1]) - scaled(zoomed[0]) : at.at(-1) - at[0] + (axis.labels.length ? 1 : 0);
  const kept = values.length ? [0] : [];
  for (let index = 1; index < values.length; index++) {
    const needed = (extent(texts[index]) + extent(texts[kept.at(-1)])) / 2;
    if (((at[index] - at[kept.at(-1)]) / span) * pixels >= needed) kept.push(index);
  }
  return { tickvals: kept.map((index) => values[index]), ticktext: kept.map((index) => literal(texts[index])) };
}

const levelExtent = (text) => (text.length + 1) * LETTER;
const uprightExtent = () => FONT_SIZE;

// Names along x are turned upright if that lets all of them show.
function namedTicks(axis, pixels, zoomed) {
  const places = labelledPlaces(axis, zoomed);
  const texts = places.map((at) => shortened(axis.labels[at], Math.max(pixels / places.length - LETTER, 12 * LETTER)));
  const [level, turned] = [levelExtent, uprightExtent].map((extent) =>
    spaced(axis, places, texts, pixels, extent, zoomed),
  );
  const isTurned = level.tickvals.length < places.length && turned.tickvals.length === places.length;
  return {
    ...(isTurned ? turned : level),
    tickangle: isTurned ? -90 : 0,
    range: [-0.5, axis.labels.length - 0.5],
    showgrid: false,
  };
}

function axisLayout(chart, side, pixels, zoomed) {
  const axis = chart[side];
  const ticks = numberTicks(chart, side, zoomed);
  const extent = side === "x" ? levelExtent : uprightExtent;
  return {
    type: { log: "log", date: "date" }[axis.kind] ?? "linear",
    tickformat: { percent: "~%", change: "+~%" }[axis.kind],
    labelalias: { "+0%": "0" },
    rangemode: axis.from_zero ? "tozero" : "normal",
    zeroline: axis.kind === "change" || axis.from_zero,
    nticks: side === "y" ? 7 : Math.max(4, Math.min(9, Math.floor(pixels / 70))),
    exponentformat: "SI",
    tickangle: 0,
    ticklabelstandoff: 4,
    automargin: true,
    ...(ticks.length && spaced(axis, ticks, ticks.map(tickText), pixels, extent, zoomed)),
    ...(axis.labels.length && namedTicks(axis, pixels, zoomed)),
    ...(zoomed && { range: axis.kind === "log" ? zoomed.map(Math.log10) : [...zoomed] }),
  };
}

// Labels stand left of their rows. Where that would leave the marks no room, they stand above them.
function rowsLayout(chart, width, zoomed) {
  const labels = chart.y.labels;
  const longest = Math.max(...labels.map((label) => label.length)) * LETTER;
  const above =
    longest > 0.4 * width && labels.length <= MOST_ROWS && chart.layers.every((each) => each.shape !== "bar");
  const thinned = (places) => places.filter((_, index) => index % Math.ceil(places.length / MOST_ROWS) === 0);
  const rows = thinned(labelledPlaces(chart.y, zoomed));
  const text = (row) => literal(shortened(labels[row], above ? width - 30 : 0.4 * width));
  const annotation = (row) => ({
    text: text(row),
    y: row,
    yshift: 14,
    x: 0,
    xref: "paper",
    xanchor: "left",
    showarrow: false,
  });
  return {
    height: 40 + Math.max(thinned(labels).length * (above ? 1.7 * ROW : ROW), 2 * ROW),
    annotations: above ? rows.map(annotation) : [],
    yaxis: {
      range: zoomed ? [...zoomed] : [labels.length - 0.5, above ? -0.7 : -0.5],
      tickvals: rows,
      ticktext: rows.map(text),
      showticklabels: !above,
      showgrid: chart.layers.every((each) => each.shape !== "bar"),
      zeroline: false,
      automargin: true,
      ticklabelstandoff: 6,
    },
    labelWidth: above ? 0 : Math.min(longest, 0.4 * width),
  };
}

function bandShape(chart, band) {
  const [side, other] = band.side === "x" ? ["x", "y"] : ["y", "x"];
  const isLine = band.low === band.high;
  return {
    type: isLine ? "line" : "rect",
    layer: isLine ? "above" : "below",
    [`${side}0`]: place(chart[side], band.low),
    [`${side}1`]: place(chart[side], band.high),
    [`${other}ref`]: "paper",
    [`${other}0`]: 0,
    [`${other}1`]: 1,
    fillcolor: shade(band.colour),
    opacity: isLine ? 1 : 0.18,
    line: { color: shade(band.colour), width: isLine ? 1.5 : 0, dash: "dash" },
  };
}

function layout(chart, width, zoom) {
  const { labelWidth = 50, ...vertical } = hasRows(chart)
    ? rowsLayout(chart, width, zoom.y)
    : { height: 270, yaxis: axisLayout(chart, "y", 200, zoom.y) };
  const xaxis = axisLayout(chart, "x", width - labelWidth - MARGINS, zoom.x);
  const edge = { range: [0, 1], visible: false, fixedrange: true };
  return {
    ...vertical,
    width,
    height: vertical.height + (xaxis.tickangle ? 50 : 0),
    xaxis,
    xaxis2: { ...edge, overlaying: "x" },
    yaxis2: { ...edge, overlaying: "y" },
    shapes: chart.bands.map((band) => bandShape(chart, band)),
    margin: { l: 14, r: 24, t: 12, b: 26 },
    font: { family: getComputedStyle(document.body).fontFamily, size: FONT_SIZE },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    hoverlabel: { bgcolor: "#1c232b", bordercolor: "#8a94a0", font: { color: "#fff", size: FONT_SIZE }, align: "left" },
    hovermode: "closest",
    barmode: "overlay",
    showlegend: false,
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // A finger must be able to scroll the page.
  };
}

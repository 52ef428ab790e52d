"use strict";

const FILTER_FROM_ROWS = 20;
const NUMBER = /^[+-]?(\d[\d,]*\.?\d*|\.\d+)(e[+-]?\d+)?(?=$|%|,? )/i;
const collator = new Intl.Collator("en", { numeric: true });

function sortKey(row, column) {
  const text = row.cells[column].textContent;
  const found = NUMBER.exec(text);
  return { row, text, number: found ? Number(found[0].replaceAll(",", "")) : null };
}

// Numbers come before words, and empty cells last, in either direction.
function compare(a, b, direction) {
  const rank = (key) => (key.text === "" ? 2 : key.number === null ? 1 : 0);
  return rank(a) - rank(b) || direction * (a.number - b.number || collator.compare(a.text, b.text));
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction === 1 ? "ascending" : "descending");
  const keys = Array.from(body.rows, (row) => sortKey(row, heading.cellIndex));
  body.replaceChildren();
  body.append(...keys.sort((a, b) => compare(a, b, direction)).map((key) => key.row));
}

function addFilter(table) {
  const box = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter rows" });
  box.setAttribute("aria-label", box.placeholder);
  box.addEventListener("input", () => {
    const words = box.value.toLowerCase().split(/\s+/);
    for (const row of Array.from(table.tBodies[0].rows)) {
      const text = Array.from(row.cells, (cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
  });
  table.parentNode.before(box);
}

for (const heading of document.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));
for (const table of document.querySelectorAll("table")) if (table.rows.length > FILTER_FROM_ROWS) addFilter(table);

"use strict";

const FILTER_FROM_ROWS = 20;
const FOLDED_ROWS = 200; // as in style.css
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

function textOf(row) {
  return Array.from(row.cells, (cell) => cell.textContent).join(" ").toLowerCase();
}

function enliven(table) {
  const body = table.tBodies[0];
  const headings = Array.from(table.tHead.rows[0].cells);
  const filter = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter rows" });
  const unfold = Object.assign(document.createElement("button"), { className: "unfold" });
  let rows = Array.from(body.rows);

  function offerRest() {
    unfold.hidden = body.rows.length <= FOLDED_ROWS || table.classList.contains("unfolded");
    unfold.textContent = `Show ${(body.rows.length - FOLDED_ROWS).toLocaleString("en")} more rows`;
  }

  function refill() {
    const words = filter.value.toLowerCase().match(/\S+/g) ?? [];
    body.replaceChildren();
    body.append(...rows.filter((row) => words.every((word) => textOf(row).includes(word))));
    offerRest();
  }

  function sortBy(heading) {
    const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", direction === 1 ? "ascending" : "descending");
    const keys = rows.map((row) => sortKey(row, heading.cellIndex));
    rows = keys.sort((a, b) => compare(a, b, direction)).map((key) => key.row);
    refill();
  }

  for (const heading of headings) heading.addEventListener("click", () => sortBy(heading));
  filter.setAttribute("aria-label", filter.placeholder);
  filter.addEventListener("input", refill);
  unfold.addEventListener("click", () => {
    table.classList.add("unfolded");
    offerRest();
  });
  if (rows.length > FILTER_FROM_ROWS) table.parentNode.before(filter);
  if (rows.length > FOLDED_ROWS) table.parentNode.after(unfold);
  offerRest();
}

document.querySelectorAll("table").forEach(enliven);

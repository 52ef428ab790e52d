// Sorts and filters the tables. What a table shows follows from its view alone, which Back and reload keep.

const FILTER_FROM_ROWS = 10;
const FOLDED_ROWS = 25; // as in style.css
const NUMBER = /^[+-]?(\d[\d,]*\.?\d*|\.\d+)(e[+-]?\d+)?(?=$|%|,? )/i;
const collator = new Intl.Collator("en", { numeric: true });
const views = history.state ?? {};

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function readCell(cell) {
  const text = cell.textContent;
  const number = Number(cell.dataset.order ?? NUMBER.exec(text)?.[0].replaceAll(",", ""));
  return { text, lower: text.toLowerCase(), number: Number.isNaN(number) ? null : number };
}

// Numbers come before words, and empty cells last, in either direction.
function compare(a, b, direction) {
  const rank = (cell) => (cell.text === "" ? 2 : cell.number === null ? 1 : 0);
  return rank(a) - rank(b) || direction * (a.number - b.number || collator.compare(a.text, b.text));
}

class TableView {
  constructor(table, index) {
    this.table = table;
    this.box = table.parentNode;
    this.headings = [...table.tHead.rows[0].cells];
    this.rows = [...table.tBodies[0].rows].map((row) => ({ row, cells: [...row.cells].map(readCell) }));
    this.groups = this.headings.filter((each) => each.classList.contains("group")).map((each) => each.cellIndex);
    // A page that was written anew may have other tables in this place.
    const key = [index, this.rows.length, ...this.headings.map((each) => each.textContent)].join();
    this.view = views[key] ??= { filter: "", only: {}, column: null, direction: 1, unfolded: false };
    this.count = element("span", { role: "status" });
    this.remark = element("span", { className: "remark unclear", role: "status" });
    this.unfold = element("button", {
      className: "unfold",
      onclick: () => this.change({ unfolded: !this.view.unfolded }),
    });
    this.box.after(element("p", { className: "count aside" }, this.count, this.unfold));
    if (this.rows.length > FILTER_FROM_ROWS) {
      this.box.before(
        element(
          "div",
          { className: "controls" },
          this.filterBox(),
          ...this.groups.flatMap((each) => this.chooser(each)),
          this.remark,
        ),
      );
    }
    for (const heading of this.headings) this.makeSortable(heading);
    this.show();
  }

  filterBox() {
    const column = this.headings.findIndex((each) => each.className === "text" && !each.textContent.includes(" "));
    const [name, value] = [this.headings[column]?.textContent, this.rows[0].cells[column]?.text];
    const example = /^\S{1,16}$/.test(value ?? "") ? `, as in ${name}=${value}` : "";
    const input = element("input", { type: "search", autocomplete: "off", ariaLabel: "Filter rows" });
    const oninput = () => this.change({ filter: input.value });
    return Object.assign(input, { placeholder: `Filter rows${example}`, value: this.view.filter, oninput });
  }

  namesIn(column) {
    return [...new Set(this.rows.map(({ cells }) => cells[column].text))];
  }

  chooser(column) {
    const title = this.headings[column].textContent;
    const names = this.namesIn(column);
    if (!names.includes(this.view.only[column])) delete this.view.only[column];
    if (names.length < 2) return [];
    const select = element("select", { autocomplete: "off", ariaLabel: title }, new Option(`every ${title}`, ""));
    select.append(...names.map((name) => new Option(name, name)));
    const onchange = () => this.change({ only: { ...this.view.only, [column]: select.value } });
    return [Object.assign(select, { value: this.view.only[column] ?? "", onchange })];
  }

  makeSortable(heading) {
    const column = heading.cellIndex;
    heading.replaceChildren(element("button", {}, heading.textContent));
    heading.onclick = () => this.change({ column, direction: this.view.column === column ? -this.view.direction : 1 });
  }

  change(changes) {
    Object.assign(this.view, changes);
    this.show();
    this.box.scrollTop = 0;
    if (this.box.getBoundingClientRect().top < 0) this.box.scrollIntoView();
    history.replaceState(views, "");
  }

  matching() {
    const columns = this.headings.map((heading, index) => ({
      index,
      title: heading.textContent,
      isNumeric: heading.matches(".number, .value"),
    }));
    const only = Object.entries(this.view.only).filter(([, name]) => name);
    const chosen = this.rows.filter(({ cells }) => only.every(([column, name]) => cells[column].text === name));
    return filtered(this.view.filter, columns, this.rows, chosen);
  }

  // Values of different metrics cannot be set in one order, so each metric's rows stay together.
  sorted(rows) {
    const { column, direction } = this.view;
    if (column === null) return rows;
    const apart = this.headings[column].classList.contains("value") ? this.groups : [];
    const groups = new Map();
    for (const row of rows) {
      const name = apart.map((each) => row.cells[each].text).join("\n");
      if (!groups.has(name)) groups.set(name, []);
      groups.get(name).push(row);
    }
    return [...groups.values()].flatMap((own) =>
      own.sort((a, b) => compare(a.cells[column], b.cells[column], direction)),
    );
  }

  show() {
    const { column, direction, unfolded } = this.view;
    const found = this.matching();
    const rows = this.sorted(found.rows);
    this.remark.textContent = found.remark;
    this.table.tBodies[0].replaceChildren();
    this.table.tBodies[0].append(...rows.map(({ row }) => row));
    this.table.classList.toggle("unfolded", unfolded);
    for (const heading of this.headings) {
      heading.ariaSort = heading.cellIndex === column ? (direction === 1 ? "ascending" : "descending") : null;
    }
    const [matches, total] = [rows.length, this.rows.length].map((count) => count.toLocaleString("en"));
    const isLong = rows.length > FOLDED_ROWS;
    const counted = rows.length < this.rows.length ? `${matches} of ${total} rows match` : `${total} rows`;
    const cut = isLong && !unfolded ? `; the first ${FOLDED_ROWS} are shown` : "";
    this.count.textContent = this.rows.length > FILTER_FROM_ROWS ? `${counted}${cut}.` : "";
    this.unfold.hidden = !isLong;
    this.unfold.textContent = unfolded ? `Show the first ${FOLDED_ROWS}` : `Show all ${matches}`;
  }
}

document.querySelectorAll("table").forEach((table, index) => new TableView(table, index));
addEventListener("hashchange", () => history.replaceState(views, ""));

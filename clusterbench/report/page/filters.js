"use strict";

// Reads what is typed above a table. A condition is held against the cells as they are shown, with their units.

const DIGITS = String.raw`[+\-±]?(?:\d{1,3}(?:,\d{3})+|\d+|(?=\.\d))(?:\.\d*)?(?:e[+-]?\d+)?`;
const QUANTITY = new RegExp(String.raw`^(${DIGITS}) ?([^\d\s.,]\D*)?$`, "i");
const SIGNS = {
  "=": (a, b) => a === b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
};
// These cover every unit that readable_unit in wording.py may turn into another.
const TIMES = { ns: 1e-9, us: 1e-6, µs: 1e-6, usec: 1e-6, ms: 1e-3, msec: 1e-3, s: 1, sec: 1, min: 60, h: 3600 };
const PREFIXED = /^(?:[kKMGTPE]i?)?((?:B|bit|[fF](?:lop|LOP))(?:\/s|\/sec)?|b\/s|[bB]ps|[fF](?:lop|LOP)[sS]|Hz|W|J)$/;
const PREFIXES = [..."kKMGTPE"].flatMap((letter, place) => [
  [letter, 1000 ** (place || 1)],
  [`${letter}i`, 1024 ** (place || 1)],
]);

class NotUnderstood extends Error {}

// The units that convert into this one, each with its size.
function unitsLike(unit) {
  if (Object.hasOwn(TIMES, unit)) return new Map(Object.entries(TIMES));
  const base = PREFIXED.exec(unit)?.[1];
  return new Map(base ? [[base, 1], ...PREFIXES.map(([prefix, size]) => [prefix + base, size])] : [[unit, 1]]);
}

// How many of `unit` make one of `typed`; NaN if none do. Capitals may be left out, but Gb is not GB.
function conversion(typed, unit) {
  const sizes = unitsLike(unit);
  const meant = sizes.has(typed) ? typed : [...sizes.keys()].find((each) => each.toLowerCase() === typed);
  return sizes.get(meant) / sizes.get(unit);
}

// One in `950 ms` or `3 of 5`, two in `1.9 to 2.3 GB/s`, and none in words.
function quantitiesIn(text) {
  const parts = text.replace(/ of [\d,]+$/, "").split(/ to |, /);
  const found = parts.map((part) => QUANTITY.exec(part));
  if (found.includes(null)) return [];
  return found.map(([, digits, unit]) => ({
    number: Number(digits.replace(/[,±]/g, "")),
    unit: unit ?? found.at(-1)[2] ?? "",
  }));
}

// The longest of the phrases with which the text starts, if `next` matches what follows it.
function leading(text, phrases, next) {
  const starts = (phrase) =>
    text.slice(0, phrase.length).toLowerCase() === phrase.toLowerCase() && next.test(text.slice(phrase.length));
  const length = phrases.filter(starts).reduce((most, phrase) => Math.max(most, phrase.length), 0);
  return text.slice(0, length);
}

// What a condition names: the columns with that title, and each `name=…` inside a cell.
class Field {
  constructor(name, columns, rows) {
    const start = `${name.toLowerCase()}=`;
    const own = columns.filter((column) => column.title.toLowerCase() === name.toLowerCase());
    const inside = (cell) =>
      (cell.lower.includes(start) ? cell.text.split(/\s/) : [])
        .map((word) => (word.startsWith("(") || !word.includes("(") ? word.replace(/^\(|\)$/g, "") : word))
        .filter((word) => word.toLowerCase().startsWith(start))
        .map((word) => word.slice(start.length));
    const textsOf = ({ cells }) => [...own.map(({ index }) => cells[index].text), ...cells.flatMap(inside)];
    this.name = name;
    this.isMeasured = own.some((column) => column.isNumeric);
    this.texts = new Map(rows.map((row) => [row, textsOf(row)]));
    if (![...this.texts.values()].flat().length) throw new NotUnderstood(`no column or parameter is called ${name}`);
  }

  unitsIn(rows) {
    const quantities = rows.flatMap((row) => this.texts.get(row).flatMap(quantitiesIn));
    return [...new Set(quantities.map(({ unit }) => unit))];
  }

  // The value with which `text` starts. It goes past a space in `timed out` and in `900 ms`.
  valueAt(text) {
    const [word] = /^\S*/.exec(text);
    const units = this.unitsIn([...this.texts.keys()]).filter(Boolean);
    const known = [...units.flatMap((unit) => [...unitsLike(unit).keys()]), ...Object.keys(TIMES), "%"];
    const second = text.split(" ")[1] ?? "";
    const spaced = units.length ? [...known, ...(PREFIXED.test(second) ? [second] : [])] : [];
    const phrases = [word, ...[...this.texts.values()].flat(), ...spaced.map((unit) => `${word} ${unit}`)];
    return leading(text, phrases, /^( |$)/);
  }

  equalTo(value, rows) {
    return rows.filter((row) => this.texts.get(row).some((text) => text.toLowerCase() === value.toLowerCase()));
  }

  // A number without a unit takes that of the rows, if they agree. An interval must pass with both of its ends.
  compared(sign, value, rows, remarks) {
    const [wanted, ...more] = quantitiesIn(value);
    if (!wanted || more.length) throw new NotUnderstood(`${value} is not a number`);
    const [every, units] = [[...this.texts.keys()], rows].map((own) => this.unitsIn(own));
    const spelled = (own) => own.map((unit) => unit || "plain numbers").slice(0, 5).join(" and ");
    if (!every.length) throw new NotUnderstood(`${this.name} has no numbers`);
    if (wanted.unit && !every.some((unit) => conversion(wanted.unit, unit))) {
      throw new NotUnderstood(`${this.name} is in ${spelled(every)}, not in ${wanted.unit}`);
    }
    if (!wanted.unit && units.length > 1) {
      const advice = `give a unit, as in ${this.name}${sign}${value}${units.find(Boolean)}`;
      throw new NotUnderstood(`${this.name} is in ${spelled(units)}; ${advice}`);
    }
    const factors = new Map(units.map((unit) => [unit, wanted.unit ? conversion(wanted.unit, unit) : 1]));
    const others = units.filter((unit) => !factors.get(unit));
    if (others.length) remarks.push(`Rows with ${this.name} in ${spelled(others)} are left out.`);
    const rounded = (number) => Number(number.toPrecision(15)); // 1.1 s is 1100 ms, and not a hair more
    const passes = ({ number, unit }) => SIGNS[sign](rounded(number), rounded(wanted.number * factors.get(unit)));
    const holds = (ends) => ends.length && ends.every(passes);
    return rows.filter((row) => this.texts.get(row).map(quantitiesIn).some(holds));
  }
}

// Splits a filter into steps that each narrow the rows. Measured values come last: the rest may settle their unit.
function stepsOf(filter, columns, all) {
  const titles = columns.map((column) => column.title);
  const [first, last] = [[], []];
  let rest = filter.replaceAll("−", "-").replace(/\s+/g, " ").replace(/ ?([<>=!]*[<>=][<>=!]*) ?/g, "$1").trim();
  rest = rest.replace(/=(["'])(.*?)\1(?= |$)/g, "=$2");
  const take = (text) => {
    rest = rest.slice(text.length).trimStart();
    return text;
  };
  while (rest) {
    if (!leading(rest, titles, /^!?[<>=]/) && !/^\S*[<>=≤≥]/.test(rest)) {
      const word = take(/^\S+/.exec(rest)[0]).toLowerCase();
      first.push((rows) => rows.filter(({ cells }) => cells.some((cell) => cell.lower.includes(word))));
      continue;
    }
    const name = take(leading(rest, titles, /^!?[<>=]/) || /^.*?(?=!?[<>=≤≥])/.exec(rest)[0]);
    const sign = take(/^[<>=!≤≥]+/.exec(rest)[0]);
    if (!Object.hasOwn(SIGNS, sign)) throw new NotUnderstood(`use =, <, >, <= or >=, not ${sign}`);
    if (!name || !rest) throw new NotUnderstood(`${sign} needs a name before it and a value after it`);
    const field = new Field(name, columns, all);
    const value = take(field.valueAt(rest));
    const isNumber = field.isMeasured && quantitiesIn(value).length === 1 && !value.includes(" of ");
    if (sign === "=" && !isNumber) first.push((rows) => field.equalTo(value, rows));
    else (field.isMeasured ? last : first).push((rows, remarks) => field.compared(sign, value, rows, remarks));
  }
  return [...first, ...last];
}

// Those of the `chosen` rows that match, and what the reader must know about that.
function filtered(filter, columns, all, chosen) {
  const remarks = [];
  try {
    const rows = stepsOf(filter, columns, all).reduce((left, step) => step(left, remarks), chosen);
    return { rows, remark: remarks.join(" ") };
  } catch (error) {
    if (!(error instanceof NotUnderstood)) throw error;
    return { rows: chosen, remark: `Not understood, so not applied: ${error.message}.` };
  }
}

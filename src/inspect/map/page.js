"use strict";
// Everything from the rule files reaches the page as text nodes and attribute values, never as markup.

const targets = JSON.parse(document.getElementById("data").textContent);
const COLOURS = new Map([
  ["legal", "#2e9e5b"], ["widen", "#9ccbf0"], ["narrow", "#2f6fbd"], ["more", "#d6c2f0"], ["fewer", "#a07bd6"],
  ["scalarize", "#62409c"], ["bitcast", "#57c7c0"], ["lower", "#f2cf5b"], ["custom", "#ee8f3b"],
  ["libcall", "#96683f"], ["dissolved", "#c6ccd2"], ["refuse", "#d9485f"], ["no rule", "#24292f"],
]);
const [targetMenu, subtargetMenu, compareMenu, filter, legend, grid, summary, detail] =
  ["target", "subtarget", "compare", "filter", "legend", "grid", "summary", "detail"]
    .map((id) => document.getElementById(id));
let chosen = null;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function swatch(kind) {
  const node = element("span", { className: "swatch" });
  node.style.background = COLOURS.get(kind);
  return node;
}

const target = () => targets[targetMenu.value];
/** The chosen subtarget, and the one that it is compared with, if any. */
const shown = () => [subtargetMenu.value, compareMenu.value].filter((value) => value !== "");
const outcome = (row, subtarget, index) => target().outcomes[row.answers[subtarget][index]];
const casesAt = (row, column) => [...row.columns.keys()].filter((index) => row.columns[index] === column);
const differs = (row, index) => new Set(shown().map((subtarget) => outcome(row, subtarget, index).action)).size > 1;

/** One stripe for each kind of action, as wide as its share of the cases. */
function stripes(kinds) {
  let end = 0;
  const stops = [...COLOURS].filter(([kind]) => kinds.includes(kind)).map(([kind, colour]) => {
    const start = end;
    end += (100 * kinds.filter((other) => other === kind).length) / kinds.length;
    return `${colour} ${start}% ${end}%`;
  });
  return `linear-gradient(90deg, ${stops.join(", ")})`;
}

function cell(row, column) {
  const all = casesAt(row, column);
  if (all.length === 0) return element("td", {});
  const differing = all.filter((index) => differs(row, index));
  const cases = differing.length > 0 ? differing : all;
  const outcomes = shown().map((subtarget) => cases.map((index) => outcome(row, subtarget, index)));
  const actions = outcomes.map((list) => [...new Set(list.map((it) => it.action))].join("; "));
  const label = `${row.opcode} ${target().columns[column]}: ${[...new Set(actions)].join(" / ")}`;
  const button = element("button", { title: label, ariaLabel: label });
  button.classList.toggle("same", shown().length > 1 && differing.length === 0);
  button.ariaPressed = chosen?.row === row && chosen.column === column;
  const band = (list, half) => `${stripes(list.map((it) => it.kind))} 0 ${100 * half}% / 100% ${100 / outcomes.length}%`;
  button.style.background = outcomes.map((list, half) => `${band(list, half)} no-repeat`).join(", ");
  button.onclick = () => {
    grid.querySelector("[aria-pressed=true]")?.setAttribute("aria-pressed", false);
    button.ariaPressed = true;
    chosen = { row, column };
    drawDetail();
  };
  return element("td", {}, button);
}

function drawGrid() {
  const words = filter.value.toUpperCase().split(/[\s,]+/).filter(Boolean);
  const rows = target().rows
    .filter((row) => words.length === 0 || words.some((word) => row.opcode.includes(word)))
    .filter((row) => shown().length === 1 || row.cases.some((_, index) => differs(row, index)));
  const columns = [...target().columns.keys()];
  const heading = (name) => element("th", { scope: "col" }, element("span", {}, name));
  const line = (row) =>
    element("tr", {}, element("th", { scope: "row" }, row.opcode), ...columns.map((column) => cell(row, column)));
  grid.replaceChildren(
    element("thead", {}, element("tr", {}, ...["", ...target().columns].map(heading))),
    element("tbody", {}, ...rows.map(line)),
  );
  const [one, other] = shown().map((index) => target().subtargets[index]);
  const list = (names) => names.join(", ") || "none";
  const only = (a, b) => `Features of ${a.name} alone: ${list(a.features.filter((it) => !b.features.includes(it)))}.`;
  summary.textContent = other
    ? `Opcodes that differ: ${rows.length}. A cell's upper half is ${one.name}, its lower half ${other.name}. ` +
      `${only(one, other)} ${only(other, one)}`
    : `Opcodes: ${rows.length}. CPUs: ${list(one.cpus)}. Features: ${list(one.features)}.`;
}

function card(it, cases) {
  const rule = it.rule ? [element("code", {}, it.rule), element("code", { className: "location" }, it.location)] : [];
  const title = element("strong", {}, it.action);
  return element("div", { className: "outcome" }, swatch(it.kind), title, ...rule,
    element("code", { className: "cases" }, cases.join("\n")));
}

function drawDetail() {
  if (!chosen) {
    detail.replaceChildren("Choose a cell to see the rules behind it. " +
      "It has stripes where the answer depends on a second type or on the memory access.");
    return;
  }
  const { row, column } = chosen;
  detail.replaceChildren(element("h2", {}, `${row.opcode} ${target().columns[column]}`));
  for (const subtarget of shown()) {
    detail.append(element("h3", {}, target().subtargets[subtarget].name));
    for (const [it, cases] of Map.groupBy(casesAt(row, column), (index) => outcome(row, subtarget, index))) {
      detail.append(card(it, cases.map((index) => row.cases[index])));
    }
  }
}

function draw() {
  drawGrid();
  drawDetail();
}

function chooseTarget() {
  const options = () => target().subtargets.map((subtarget, index) => new Option(subtarget.name, index));
  subtargetMenu.replaceChildren(...options());
  subtargetMenu.value = target().first ?? 0;
  compareMenu.replaceChildren(new Option("nothing", ""), ...options());
  chosen = null;
  draw();
}

legend.append(...[...COLOURS.keys()].map((kind) => element("li", {}, swatch(kind), kind)));
targetMenu.append(...targets.map((it, index) => new Option(it.name, index)));
targetMenu.onchange = chooseTarget;
subtargetMenu.onchange = compareMenu.onchange = filter.oninput = draw;
chooseTarget();

// The grid of opcodes against types, and its legend.

const COLOURS = new Map([
  ["legal", "#2e9e5b"],
  ["widen", "#9ccbf0"],
  ["narrow", "#2f6fbd"],
  ["more", "#d6c2f0"],
  ["fewer", "#a07bd6"],
  ["scalarize", "#62409c"],
  ["bitcast", "#57c7c0"],
  ["lower", "#f2cf5b"],
  ["rewrite", "#b5c94a"],
  ["custom", "#ee8f3b"],
  ["libcall", "#96683f"],
  ["dissolved", "#c6ccd2"],
  ["refuse", "#d9485f"],
  ["no rule", "#24292f"],
]);

const grid = document.getElementById("grid");
/** For each cell that is not blank, its row and column. */
const cellOf = new WeakMap();

function swatch(background, className = "") {
  const node = element("span", { className: `swatch ${className}` });
  node.style.background = background;
  return node;
}

/** One stripe for each kind of action, as wide as its share of the cases. */
function stripes(kinds) {
  const stops = [];
  let end = 0;
  for (const [kind, colour] of COLOURS) {
    const start = end;
    end += (100 * kinds.filter((other) => other === kind).length) / kinds.length;
    if (end > start) stops.push(`${colour} ${start}% ${end}%`);
  }
  return `linear-gradient(90deg, ${stops.join(", ")})`;
}

function drawLegend() {
  const item = (mark, text) => element("li", {}, mark, text);
  document.getElementById("legend").append(
    ...[...COLOURS].map(([kind, colour]) => item(swatch(colour), kind)),
    item(swatch(stripes(["legal", "lower"])), "striped: depends on more than this type"),
    item(swatch("none", "blank"), "blank: not a type of this opcode, or filtered out"),
    item(swatch(COLOURS.get("legal"), "faded"), "faded: the same on both sides"),
  );
}

function drawCell(view, row, column, cases) {
  if (!cases) return element("td", { role: "gridcell" });
  const differing = cases.filter((index) => differs(view, row, index));
  const painted = differing.length > 0 ? differing : cases;
  const outcomes = view.sides.map((it) => painted.map((index) => outcomeOn(view, it, row, index)));
  const actions = outcomes.map((list) => [...new Set(list.map((it) => it.action))].join("; "));
  const title = `${row.name} ${view.target.columns[column].name}: ${[...new Set(actions)].join(" / ")}`;
  const cell = element("td", { role: "gridcell", className: "case", title });
  cell.classList.toggle("faded", view.sides.length > 1 && differing.length === 0);
  // In a comparison, each side has half of the height.
  const height = 100 / outcomes.length;
  const kindsOf = (outcome) => [outcome, ...outcome.exceptions].map((it) => it.kind);
  const band = (list, half) => `${stripes(list.flatMap(kindsOf))} 0 ${100 * half}% / 100% ${height}% no-repeat`;
  cell.style.background = outcomes.map(band).join(", ");
  cellOf.set(cell, { row, column });
  return cell;
}

function drawGrid(view) {
  const rows = [];
  const used = new Set();
  for (const row of view.target.rows) {
    const cases = shownCases(view, row);
    const isShown = view.sides.length > 1 ? cases.some((index) => differs(view, row, index)) : cases.length > 0;
    if (!isShown) continue;
    rows.push({ row, byColumn: Map.groupBy(cases, (index) => row.columns[index]) });
    for (const index of cases) used.add(row.columns[index]);
  }
  const columns = [...view.target.columns.keys()].filter((column) => used.has(column));
  const heading = (column) =>
    element("th", { scope: "col" }, element("span", {}, withSpaceNames(view.target, view.target.columns[column].name)));
  const line = ({ row, byColumn }) =>
    element(
      "tr",
      {},
      element("th", { scope: "row", title: row.name }, row.name),
      ...columns.map((column) => drawCell(view, row, column, byColumn.get(column))),
    );
  grid.replaceChildren(
    element("thead", {}, element("tr", {}, element("th", {}), ...columns.map(heading))),
    element("tbody", {}, ...rows.map(line)),
  );
  if (rows.length === 0) grid.createCaption().textContent = reasonForNoRows(view);
}

function markChosenCell(view) {
  const old = document.getElementById("chosen");
  old?.removeAttribute("aria-selected");
  old?.removeAttribute("id");
  grid.removeAttribute("aria-activedescendant");
  const isChosen = (it) => cellOf.get(it).row === view.cell?.row && cellOf.get(it).column === view.cell.column;
  const cell = [...grid.querySelectorAll(".case")].find(isChosen);
  if (!cell) return;
  cell.id = "chosen";
  cell.ariaSelected = true;
  grid.setAttribute("aria-activedescendant", cell.id);
  // The headings stay in place, and their size depends on the names in them.
  const corner = grid.tHead.rows[0].cells[0];
  grid.parentElement.style.scrollPadding = `${corner.offsetHeight + 8}px 8px 8px ${corner.offsetWidth + 8}px`;
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/** The cell that `key` leads to, past any blank ones. Undefined for another key. */
function cellAfterKey(key) {
  const from = document.getElementById("chosen");
  const rows = [...grid.tBodies[0].rows];
  const casesIn = (row) => [...row.querySelectorAll(".case")];
  const along = (step) => {
    const cells = casesIn(from.parentElement);
    return cells[Math.max(0, Math.min(cells.length - 1, cells.indexOf(from) + step))];
  };
  // Every row has a case, so each can be reached, by the one nearest to this column.
  const down = (step) => {
    const row = rows[Math.max(0, Math.min(rows.length - 1, rows.indexOf(from.parentElement) + step))];
    const distance = (cell) => Math.abs(cell.cellIndex - from.cellIndex);
    return casesIn(row).reduce((best, cell) => (distance(cell) < distance(best) ? cell : best));
  };
  const move = new Map([
    ["ArrowLeft", () => along(-1)],
    ["ArrowRight", () => along(1)],
    ["Home", () => along(-Infinity)],
    ["End", () => along(Infinity)],
    ["ArrowUp", () => down(-1)],
    ["ArrowDown", () => down(1)],
    ["PageUp", () => down(-20)],
    ["PageDown", () => down(20)],
  ]).get(key);
  return move && (from ? move() : grid.querySelector(".case"));
}

"use strict";
// The address is the only state: every control writes to it, and everything on the page is drawn from it.
// What comes from the rule files or the address reaches the page as text and attribute values, never as markup.

const targets = JSON.parse(document.getElementById("data").textContent);

/** One subtarget: a CPU on a triple. `variant` numbers its set of features. */
function side(target, cpuName, tripleName) {
  const cpu = target.cpus.find((it) => it.name === cpuName);
  if (!cpu) return null;
  const asked = target.triples.indexOf(tripleName);
  const index = (cpu.variants[asked] ?? null) === null ? cpu.variants.findIndex((it) => it !== null) : asked;
  return { cpu: cpu.name, triple: target.triples[index], variant: cpu.variants[index] };
}

/** What the address asks for. A part that is absent, or that this map lacks, gets its default. */
function readView() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const target =
    targets.find((it) => it.name === asked.get("target")) ??
    targets.find((it) => it.cpus.some((cpu) => cpu.name === asked.get("cpu"))) ??
    targets[0];
  const triple = asked.get("triple");
  const one = side(target, asked.get("cpu"), triple) ?? side(target, target.firstCpu, triple);
  const other = side(target, asked.get("other"), asked.get("otherTriple") ?? one.triple);
  const row = target.rows.find((it) => it.name === asked.get("opcode"));
  const column = target.columns.findIndex((it) => it.name === asked.get("type"));
  return {
    target,
    sides: other ? [one, other] : [one],
    space: target.spaces.find((it) => `p${it.number}` === asked.get("space")),
    find: asked.get("find") ?? "",
    cell: row && column >= 0 ? { row, column } : null,
    unknownCpu: ["cpu", "other"].map((key) => asked.get(key)).find((name) => name && !side(target, name)),
  };
}

/** The fields of the address that give `view`. */
function fieldsOf(view) {
  const [one, other] = view.sides;
  return {
    target: view.target.name,
    cpu: one.cpu,
    triple: one.triple,
    other: other?.cpu ?? "",
    otherTriple: other?.triple ?? "",
    space: view.space ? `p${view.space.number}` : "",
    find: view.find,
    opcode: view.cell?.row.name ?? "",
    type: view.cell ? view.target.columns[view.cell.column].name : "",
  };
}

/** The address of `view` with `changes` to its fields. */
function addressOf(view, changes) {
  const fields = Object.entries({ ...fieldsOf(view), ...changes });
  return `#${new URLSearchParams(fields.filter(([, value]) => value !== ""))}`;
}

function cellFields(view, row, column) {
  return { opcode: row.name, type: view.target.columns[column].name };
}

function outcomeOn(view, { variant }, row, index) {
  return view.target.outcomes[row.answers[row.picks[variant]][index]];
}

/** Whether the two sides do different things in this case. That different rules say the same does not count. */
function differs(view, row, index) {
  const [one, other] = view.sides.map((it) => outcomeOn(view, it, row, index));
  const deeds = (it) => JSON.stringify([it.action, it.makes, it.exceptions.map(({ rule }) => rule)]);
  return other !== undefined && one !== other && deeds(one) !== deeds(other);
}

/** The indices of the row's cases that pass the filters. */
function shownCases(view, row) {
  const words = view.find.toLowerCase().split(/[\s,]+/).filter(Boolean);
  const isFound = (text) => words.some((word) => text.toLowerCase().includes(word));
  const isRowFound = words.length === 0 || isFound(row.name);
  // In `widen 0 to s32` and `refuse "…"`, only the first word names the action.
  const namesAction = ({ kind, action }) =>
    words.includes(kind) || (["lower", "custom", "libcall"].includes(kind) && isFound(action.slice(kind.length)));
  return [...row.cases.keys()].filter(
    (index) =>
      (!view.space || row.cases[index].match(/\bp\d+\b/g)?.includes(`p${view.space.number}`)) &&
      (isRowFound || view.sides.some((it) => namesAction(outcomeOn(view, it, row, index)))),
  );
}

/** A pointer type with the name of its address space, as in `p3 local`. */
function withSpaceNames(target, text) {
  return text.replace(/\bp(\d+)\b/g, (pointer, number) => {
    const name = target.spaces.find((it) => it.number === Number(number))?.name;
    return name ? `${pointer} ${name}` : pointer;
  });
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function count(number, noun) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

"use strict";
// The address is the only state: every control writes to it, and everything on the page is drawn from it.
// What comes from the rule files or the address reaches the page as text and attribute values, never as markup.

const targets = JSON.parse(document.getElementById("data").textContent);

for (const target of targets) {
  target.cpus.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  for (const row of target.rows) {
    row.columns = row.cases.map((it) => target.cases[it][1]);
    row.cases = row.cases.map((it) => target.cases[it][0]);
  }
  target.outcomes = target.outcomes.map(([ruling, product]) => unpackOutcome(target, target.rulings[ruling], product));
}

/** `deeds` is equal where two outcomes do the same, whichever rules say so. */
function unpackOutcome(target, ruling, product) {
  const outcome = { ...ruling };
  if (Array.isArray(product)) {
    outcome.makes = `makes ${product.map((it) => target.operations[it]).join(", ") || "no new instruction"}`;
  } else if (product !== undefined) {
    outcome.makes = `refuses a sample: ${product}`;
  }
  outcome.deeds = JSON.stringify([ruling.action, outcome.makes, ruling.exceptions.map(({ rule }) => rule)]);
  return outcome;
}

/**
 * One subtarget: a CPU on a triple, with one entry of `-mattr` or none. `variant` numbers its set of features.
 * Where the CPU does not allow what is asked for, this is the nearest that it does allow.
 */
function side(target, cpuName, triple, attr) {
  const cpu = target.cpus.find((it) => it.name === cpuName);
  const askedFirst = (list, asked) => [list.indexOf(asked), ...list.keys()];
  for (const system of askedFirst(target.triples, triple)) {
    for (const change of askedFirst(target.switches, attr)) {
      const variant = cpu?.variants[system]?.[change] ?? null;
      if (variant === null) continue;
      return { cpu: cpu.name, triple: target.triples[system], attr: target.switches[change], variant };
    }
  }
  return null;
}

/** Each CPU that allows the triple and the switch of the first side. */
function allCpus({ target, sides: [{ triple, attr }] }) {
  const sides = target.cpus.map((cpu) => side(target, cpu.name, triple, attr));
  return sides.filter((it) => it.triple === triple && it.attr === attr);
}

function setting({ triple, attr }) {
  return attr ? `on ${triple} with ${attr}` : `on ${triple}`;
}

/** What the address asks for. A part that is absent gets its default. So does one that is `dropped`. */
function readView() {
  const asked = new URLSearchParams(location.hash.slice(1));
  // In an address, a plain `+` stands for a blank.
  for (const key of ["attr", "otherAttr"]) asked.set(key, asked.get(key)?.replace(/^ /, "+") ?? "");
  const target =
    targets.find((it) => it.name === asked.get("target")) ??
    targets.find((it) => it.cpus.some((cpu) => cpu.name === asked.get("cpu"))) ??
    targets[0];
  const firstSide = (cpu) => side(target, cpu, asked.get("triple"), asked.get("attr"));
  const one = firstSide(asked.get("cpu")) ?? firstSide(target.firstCpu) ?? firstSide(target.cpus[0].name);
  const other = side(target, asked.get("other"), asked.get("otherTriple") ?? one.triple, asked.get("otherAttr"));
  const row = target.rows.find((it) => it.name === asked.get("opcode"));
  const column = target.columns.findIndex((it) => it.name === asked.get("type"));
  const view = {
    target,
    sides: other ? [one, other] : [one],
    space: target.spaces.find((it) => `p${it.number}` === asked.get("space")),
    find: asked.get("find") ?? "",
    cell: row?.columns.includes(column) ? { row, column } : null,
    term: isTerm(target, asked.get("term")) ? asked.get("term") : "",
  };
  const fields = fieldsOf(view);
  view.dropped = [...asked].filter(([key, value]) => !Object.hasOwn(fields, key) || (value && fields[key] !== value));
  return view;
}

/** The fields of the address that give `view`. */
function fieldsOf(view) {
  const [one, other] = view.sides;
  return {
    target: view.target.name,
    cpu: one.cpu,
    triple: one.triple,
    attr: one.attr,
    other: other?.cpu ?? "",
    otherTriple: other?.triple ?? "",
    otherAttr: other?.attr ?? "",
    space: view.space ? `p${view.space.number}` : "",
    find: view.find,
    opcode: view.cell?.row.name ?? "",
    type: view.cell ? view.target.columns[view.cell.column].name : "",
    term: view.term,
  };
}

/** The address of `view` with `changes` to its fields. */
function addressOf(view, changes) {
  const fields = Object.entries({ ...fieldsOf(view), ...changes });
  return `#${new URLSearchParams(fields.filter(([, value]) => value !== ""))}`;
}

function cellFields(view, row, column) {
  return { opcode: row.name, type: view.target.columns[column].name, term: "" };
}

function answerOn({ variant }, row, index) {
  return row.courses[row.courseOf[index]][row.picks[variant]];
}

function outcomeOn(view, side, row, index) {
  return view.target.outcomes[answerOn(side, row, index)];
}

/** Whether the two sides do different things in this case. */
function differs(view, row, index) {
  const [one, other] = view.sides.map((it) => outcomeOn(view, it, row, index));
  return other !== undefined && one.deeds !== other.deeds;
}

/** Whether the two sides do the same, but by different rules or with different bank rules. */
function agreesByOtherRules(view, row, index) {
  const [one, other] = view.sides.map((it) => answerOn(it, row, index));
  return one !== other && !differs(view, row, index);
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

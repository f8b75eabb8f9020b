// The side panel: the rules behind the chosen cell, or else the subtargets and all that differs between them.

const panel = document.getElementById("panel");

function sideName(view, { cpu, triple }) {
  return view.sides.every((it) => it.triple === triple) ? cpu : `${cpu} on ${triple}`;
}

function describeOutcome(outcome) {
  const lines = [swatch(COLOURS.get(outcome.kind)), element("strong", {}, outcome.action)];
  if (outcome.makes) lines.push(element("code", {}, outcome.makes));
  if (outcome.rule) {
    lines.push(element("code", { className: "quiet" }, outcome.rule));
    lines.push(element("code", { className: "quiet" }, outcome.location));
  }
  if (outcome.exceptions.length > 0) lines.push(element("h4", {}, "unless the instruction fits one of these:"));
  for (const { kind, rule, location } of outcome.exceptions) {
    lines.push(element("code", {}, swatch(COLOURS.get(kind)), rule));
    lines.push(element("code", { className: "quiet" }, location));
  }
  for (const [index, operands] of ["uniform", "divergent"].entries()) {
    const rules = outcome.banks[index];
    if (rules.length > 0) lines.push(element("h4", {}, `banks, for ${operands} operands:`));
    for (const { rule, location } of rules) {
      lines.push(element("code", {}, rule), element("code", { className: "quiet" }, location));
    }
  }
  return element("div", { className: "outcome" }, ...lines);
}

/** One card for each way in which `sides` answer some of `cases`. */
function cards(view, row, cases, sides) {
  const answersOf = (index) => sides.map(({ variant }) => row.answers[row.picks[variant]][index]).join();
  return [...Map.groupBy(cases, answersOf).values()].map((group) => {
    const labels = group.map((index) => withSpaceNames(view.target, row.cases[index]));
    const card = element("section", { className: "card" });
    for (const it of sides) {
      if (sides.length > 1) card.append(element("h4", {}, sideName(view, it)));
      card.append(describeOutcome(outcomeOn(view, it, row, group[0])));
    }
    card.append(element("code", { className: "cases" }, labels.join("\n")));
    return card;
  });
}

function describeCell(view) {
  const { row, column } = view.cell;
  const [one] = view.sides;
  const cases = shownCases(view, row).filter((index) => row.columns[index] === column);
  const parts = [
    element("a", { href: addressOf(view, { opcode: "", type: "" }) }, "Overview"),
    element("h2", {}, `${row.name} ${withSpaceNames(view.target, view.target.columns[column].name)}`),
  ];
  if (cases.length === 0) return [...parts, element("p", {}, "No case here passes the filters.")];
  if (view.sides.length === 1) {
    return [...parts, element("h3", {}, `${one.cpu} on ${one.triple}`), ...cards(view, row, cases, [one])];
  }
  const differing = cases.filter((index) => differs(view, row, index));
  const same = cases.filter((index) => !differs(view, row, index));
  parts.push(element("h3", {}, `Different: ${differing.length} of ${count(cases.length, "case")}`));
  parts.push(...cards(view, row, differing, view.sides));
  if (same.length > 0) {
    const summary = element("summary", {}, `The same on both: ${count(same.length, "case")}`);
    parts.push(element("details", { open: differing.length === 0 }, summary, ...cards(view, row, same, [one])));
  }
  return parts;
}

function listOf(title, names) {
  return element("p", {}, element("strong", {}, `${title}: `), names.join(", ") || "none");
}

function describeSubtarget(view) {
  const { target } = view;
  const [one] = view.sides;
  const alike = target.cpus.filter((it) => it.name !== one.cpu && it.variants.includes(one.variant));
  return [
    element("h2", {}, `${one.cpu} on ${one.triple}`),
    element("p", {}, "Choose a cell, by a click or with the arrow keys, to see the rules behind it."),
    listOf("CPUs with the same features", alike.map((it) => it.name)),
    listOf("Features", target.variants[one.variant]),
  ];
}

function describeDifferences(view) {
  const items = [];
  for (const row of view.target.rows) {
    const differing = shownCases(view, row).filter((index) => differs(view, row, index));
    const link = ([column, cases]) => {
      const type = withSpaceNames(view.target, view.target.columns[column].name);
      const href = addressOf(view, cellFields(view, row, column));
      return element("a", { href, tabIndex: -1 }, cases.length > 1 ? `${type} (${cases.length})` : type);
    };
    const links = [...Map.groupBy(differing, (index) => row.columns[index])].map(link);
    if (links.length > 0) items.push(element("li", {}, element("strong", {}, row.name), ...links));
  }
  const [one, other] = view.sides;
  const featuresOf = (it) => view.target.variants[it.variant];
  const only = (own, theirs) =>
    listOf(`Only ${sideName(view, own)} has`, featuresOf(own).filter((it) => !featuresOf(theirs).includes(it)));
  return [
    element("h2", {}, `${sideName(view, one)} against ${sideName(view, other)}`),
    element("p", {}, `A cell's upper half is ${sideName(view, one)}, and its lower half ${sideName(view, other)}.`),
    element("h3", {}, `Different: ${count(items.length, "opcode")}`),
    element("ul", { className: "differences" }, ...items),
    only(one, other),
    only(other, one),
  ];
}

function drawPanel(view) {
  const describeSides = view.sides.length > 1 ? describeDifferences : describeSubtarget;
  panel.replaceChildren(...(view.cell ? describeCell(view) : describeSides(view)));
  if (view.unknownCpu) {
    panel.prepend(element("p", { role: "alert" }, `This map has no CPU “${view.unknownCpu}” for ${view.target.name}.`));
  }
  panel.scrollTop = 0;
}

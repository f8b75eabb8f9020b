// The side panel: the rules behind the chosen cell, or else the subtargets and all that differs between them.

const panel = document.getElementById("panel");

/** With only as much as tells it from the other side. */
function sideName(view, { cpu, triple, attr }) {
  const system = view.sides.every((it) => it.triple === triple) ? "" : ` on ${triple}`;
  const change = view.sides.every((it) => it.attr === attr) || !attr ? "" : ` with ${attr}`;
  return cpu + system + change;
}

function describeOutcome(view, outcome) {
  const lines = [swatch(COLOURS.get(outcome.kind)), element("strong", {}, outcome.action)];
  if (outcome.makes) lines.push(element("code", { className: "makes" }, outcome.makes));
  if (outcome.rule) lines.push(...quoteRule(view, outcome.rule, outcome.location));
  if (outcome.exceptions.length > 0) lines.push(element("h4", {}, "unless the instruction fits one of these:"));
  for (const { kind, rule, location } of outcome.exceptions) {
    lines.push(...quoteRule(view, rule, location, swatch(COLOURS.get(kind))));
  }
  for (const [index, operands] of ["uniform", "divergent"].entries()) {
    const rules = outcome.banks[index];
    if (rules.length > 0) lines.push(element("h4", {}, `banks, for ${operands} operands:`));
    for (const { rule, location } of rules) lines.push(...quoteRule(view, rule, location));
  }
  return element("div", { className: "outcome" }, ...lines);
}

function listCases(view, row, cases) {
  const labels = cases.map((index) => withSpaceNames(view.target, row.cases[index]));
  return element("code", { className: "cases" }, labels.join("\n"));
}

/** The cases, in groups that each of `sides` answers in one way. */
function groupsOfCases(row, cases, sides) {
  const answersOf = (index) => sides.map((it) => answerOn(it, row, index)).join();
  return [...Map.groupBy(cases, answersOf).values()];
}

/** One card for each way in which `sides` answer some of `cases`. */
function cards(view, row, cases, sides) {
  return groupsOfCases(row, cases, sides).map((group) => {
    const card = element("section", { className: "card" });
    for (const it of sides) {
      if (sides.length > 1) card.append(element("h4", {}, sideName(view, it)));
      card.append(describeOutcome(view, outcomeOn(view, it, row, group[0])));
    }
    card.append(listCases(view, row, group));
    return card;
  });
}

/** For each group of cases, all the CPUs by what they do with it, the most first. */
function describeAllCpus(view, row, cases) {
  const all = allCpus(view);
  const describeGroup = (group) => {
    const outcomeOf = (it) => outcomeOn(view, it, row, group[0]);
    const describeAlike = (alike) => {
      const { kind, action, makes } = outcomeOf(alike[0]);
      const summary = element("summary", {}, swatch(COLOURS.get(kind)), `${action} on ${count(alike.length, "CPU")}`);
      if (makes) summary.append(element("code", {}, makes));
      return element("details", {}, summary, ...cpuLinks(view, alike));
    };
    const parties = [...Map.groupBy(all, (it) => outcomeOf(it).deeds).values()].sort((a, b) => b.length - a.length);
    return element("section", { className: "card" }, ...parties.map(describeAlike), listCases(view, row, group));
  };
  const title = element("summary", {}, `All CPUs ${setting(view.sides[0])}`);
  const groups = groupsOfCases(row, cases, all).map(describeGroup);
  return element("details", { id: "all", open: view.sides.length === 1 }, title, ...groups);
}

function compareCases(view, row, cases) {
  const differing = cases.filter((index) => differs(view, row, index));
  const agreeing = cases.filter((index) => agreesByOtherRules(view, row, index));
  const same = cases.filter((index) => !differing.includes(index) && !agreeing.includes(index));
  const parts = [
    element("h3", {}, `Different: ${differing.length} of ${count(cases.length, "case")}`),
    ...cards(view, row, differing, view.sides),
  ];
  const addFolded = (title, group, sides) => {
    if (group.length === 0) return;
    const summary = element("summary", {}, `${title}: ${count(group.length, "case")}`);
    parts.push(element("details", { open: differing.length === 0 }, summary, ...cards(view, row, group, sides)));
  };
  addFolded("The same action, by other rules", agreeing, view.sides);
  addFolded("The same on both", same, view.sides.slice(0, 1));
  return parts;
}

function describeCell(view) {
  const { row, column } = view.cell;
  const [one] = view.sides;
  const cases = shownCases(view, row).filter((index) => row.columns[index] === column);
  const parts = [
    element("a", { href: addressOf(view, { opcode: "", type: "", term: "" }) }, "Overview"),
    element("h2", {}, `${row.name} ${withSpaceNames(view.target, view.target.columns[column].name)}`),
  ];
  if (cases.length === 0) return [...parts, element("p", {}, "No case here passes the filters.")];
  if (view.sides.length === 1) {
    parts.push(element("h3", {}, `${one.cpu} ${setting(one)}`), ...cards(view, row, cases, [one]));
  } else {
    parts.push(...compareCases(view, row, cases));
  }
  return [...parts, describeAllCpus(view, row, cases)];
}

function listFeatures(view, title, names) {
  const links = names.map((name) => termLink(view, name));
  return element("p", {}, element("strong", {}, `${title}: `), ...withCommas(links));
}

function describeSubtarget(view) {
  const { target } = view;
  const [one] = view.sides;
  const alike = allCpus(view).filter((it) => it.cpu !== one.cpu && it.variant === one.variant);
  const { features } = target.variants[one.variant];
  return [
    element("h2", {}, `${one.cpu} ${setting(one)}`),
    element("p", {}, "Choose a cell, by a click or with the arrow keys, to see the rules behind it."),
    element("p", {}, element("strong", {}, "CPUs with the same features: "), ...cpuLinks(view, alike)),
    listFeatures(view, "Features", features),
    listFeatures(view, "Off", target.features.filter((it) => !features.includes(it))),
    element("p", {}, "To switch a feature that the menu lacks, give it to ", element("code", {}, "gmir rules map -mattr"), "."),
  ];
}

/** A heading, and links to the cells that have a case for which `holds`. */
function listCells(view, title, className, holds) {
  const items = [];
  for (const row of view.target.rows) {
    const found = shownCases(view, row).filter((index) => holds(view, row, index));
    const link = ([column, cases]) => {
      const type = withSpaceNames(view.target, view.target.columns[column].name);
      const href = addressOf(view, cellFields(view, row, column));
      return element("a", { href, tabIndex: -1 }, cases.length > 1 ? `${type} (${cases.length})` : type);
    };
    const links = [...Map.groupBy(found, (index) => row.columns[index])].map(link);
    if (links.length > 0) items.push(element("li", {}, element("strong", {}, row.name), ...links));
  }
  return [
    element("h3", {}, `${title}: ${count(items.length, "opcode")}`),
    element("ul", { className: `cells ${className}` }, ...items),
  ];
}

function describeDifferences(view) {
  const [one, other] = view.sides;
  const featuresOf = (it) => view.target.variants[it.variant].features;
  const only = (own, theirs) => {
    const features = featuresOf(own).filter((it) => !featuresOf(theirs).includes(it));
    return listFeatures(view, `Only ${sideName(view, own)} has`, features);
  };
  const cells = view.target.rows.some((row) => shownCases(view, row).length > 0)
    ? [
        ...listCells(view, "Different", "differences", differs),
        ...listCells(view, "The same action, by other rules", "agreements", agreesByOtherRules),
      ]
    : [element("h3", {}, reasonForNoRows(view))];
  return [
    element("h2", {}, `${sideName(view, one)} against ${sideName(view, other)}`),
    element("p", {}, `A cell's upper half is ${sideName(view, one)}, and its lower half ${sideName(view, other)}.`),
    ...cells,
    only(one, other),
    only(other, one),
  ];
}

function drawPanel(view) {
  const describeSides = view.sides.length > 1 ? describeDifferences : describeSubtarget;
  panel.replaceChildren(...(view.cell ? describeCell(view) : describeSides(view)));
  if (view.term) panel.prepend(describeTerm(view));
  panel.scrollTop = 0;
}

// The names in a rule: features, `def`s and sets. Each is a link to what it means.

function isTerm(target, name) {
  return target.features.includes(name) || target.definitions.some((it) => it.name === name);
}

function termLink(view, name) {
  return element("a", { className: "term", href: addressOf(view, { term: name }) }, name);
}

/** Text of the rule files, as nodes. Strings, and names with dots, are taken whole and so hold no term. */
function withTermLinks(view, text) {
  const pieces = text.split(/("[^"]*"|[\w.]+)/);
  return pieces.map((piece) => (isTerm(view.target, piece) ? termLink(view, piece) : piece));
}

/** A rule or a definition, and where it stands. */
function quoteRule(view, text, location, ...marks) {
  return [
    element("code", {}, ...marks, ...withTermLinks(view, text)),
    element("code", { className: "quiet" }, location),
  ];
}

function withCommas(nodes) {
  return nodes.length > 0 ? nodes.flatMap((node) => [", ", node]).slice(1) : ["none"];
}

function cpuLinks(view, sides) {
  return withCommas(sides.map(({ cpu }) => element("a", { href: addressOf(view, { cpu }), tabIndex: -1 }, cpu)));
}

function describeTerm(view) {
  const { target, term } = view;
  const close = element("a", { className: "close", href: addressOf(view, { term: "" }) }, "Close");
  const card = element("section", { className: "card", id: "term" }, close, element("strong", {}, term));
  const definitions = target.definitions.filter((it) => it.name === term);
  card.append(...definitions.flatMap(({ text, location }) => quoteRule(view, text, location)));
  if (definitions.length > 1) card.append(element("p", {}, "The shared files and the target's each use their own."));
  if (target.features.includes(term)) {
    const all = allCpus(view);
    const having = all.filter((it) => target.variants[it.variant].features.includes(term));
    const title = `${having.length} of ${count(all.length, "CPU")} have this feature ${setting(view.sides[0])}`;
    card.append(element("p", {}, `${title}: `, ...cpuLinks(view, having)));
  }
  return card;
}

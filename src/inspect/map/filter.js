// Which cases the address space and the words of "Find" leave.

const TYPE = /<[^>]*>|\b[sp]\d+\b/g;

function typesOf(row, index) {
  return (row.cases[index].match(TYPE) ?? []).map((type) => type.replaceAll(" ", ""));
}

/** A test of a case, for one word or type in lower case. */
function wordTest(view, word) {
  const wanted = word.replace(/\s/g, "");
  // A vector may be only half typed.
  if (word.startsWith("<")) return (row, index) => typesOf(row, index).some((type) => type.startsWith(wanted));
  if (/^[sp]\d+$/.test(word)) return (row, index) => typesOf(row, index).includes(wanted);
  // In `widen 0 to s32` and `refuse "…"`, only the first word names the action.
  const namesAction = ({ kind, action }) =>
    kind.split(" ").includes(word) ||
    (["lower", "custom", "libcall"].includes(kind) && action.slice(kind.length).toLowerCase().includes(word));
  return (row, index) =>
    row.name.toLowerCase().includes(word) || view.sides.some((it) => namesAction(outcomeOn(view, it, row, index)));
}

/** The indices of the row's cases that pass the filters. Each word narrows, and `|` starts an alternative. */
function shownCases(view, row) {
  const wordLists = view.find.toLowerCase().split("|").map((text) => text.match(/<[^>]*>?|[^\s,<]+/g));
  const alternatives = wordLists.filter(Boolean).map((words) => words.map((word) => wordTest(view, word)));
  const isFound = (index) =>
    alternatives.length === 0 || alternatives.some((tests) => tests.every((test) => test(row, index)));
  const isInSpace = (index) => !view.space || row.cases[index].match(/\bp\d+\b/g)?.includes(`p${view.space.number}`);
  return [...row.cases.keys()].filter((index) => isInSpace(index) && isFound(index));
}

/** Why the grid has no row. */
function reasonForNoRows(view) {
  if (view.target.rows.every((row) => shownCases(view, row).length === 0)) return "No case passes the filters.";
  return view.space || view.find.trim() ? "Of the cases that pass the filters, none differs." : "No case differs.";
}

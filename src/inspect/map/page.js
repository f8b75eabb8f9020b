// The controls, and what each event does to the address.

const controls = document.getElementById("controls").elements;
/** The address, without its cell, that the grid was drawn for. */
let drawnFor = null;
/** What made the latest entry of the history. Typing or walking the grid then amends that entry, and adds no more. */
let lastGesture = null;

function drawControls(view) {
  const { target } = view;
  const cpus = target.cpus.map((it) => it.name).sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const options = (names) => names.map((name) => new Option(name));
  const spaces = target.spaces.map(({ number }) => new Option(withSpaceNames(target, `p${number}`), `p${number}`));
  // A menu that is refilled forgets what is being typed into it.
  if (controls.cpu.dataset.target !== target.name) {
    controls.target.replaceChildren(...options(targets.map((it) => it.name)));
    controls.cpu.replaceChildren(...options(cpus));
    controls.cpu.dataset.target = target.name;
    controls.other.replaceChildren(new Option("nothing", ""), ...options(cpus));
    controls.triple.replaceChildren(...options(target.triples));
    controls.otherTriple.replaceChildren(...options(target.triples));
    controls.space.replaceChildren(new Option("all", ""), ...spaces);
  }
  const fields = fieldsOf(view);
  for (const control of controls) {
    if (control.value !== fields[control.name]) control.value = fields[control.name];
  }
  controls.otherTriple.hidden = view.sides.length === 1;
}

function draw() {
  const view = readView();
  const address = addressOf(view, { opcode: "", type: "" });
  drawControls(view);
  if (address !== drawnFor) drawGrid(view);
  drawnFor = address;
  markChosenCell(view);
  drawPanel(view);
  document.title = `${view.sides.map((it) => it.cpu).join(" against ")}: gmir rules map`;
}

function go(address, gesture = null) {
  if (address === location.hash) return;
  if (gesture !== null && gesture === lastGesture) {
    history.replaceState(null, "", address);
  } else {
    history.pushState(null, "", address);
  }
  lastGesture = gesture;
  draw();
}

function goToCell(cell, gesture) {
  const view = readView();
  const { row, column } = cellOf.get(cell);
  go(addressOf(view, cellFields(view, row, column)), gesture);
}

function onControl({ target: { name, value } }) {
  const view = readView();
  // A menu reports one choice twice, as input and as a change.
  if (fieldsOf(view)[name] === value) return;
  const changes = { [name]: value };
  if (name === "target") Object.assign(changes, { cpu: "", triple: "", other: "", otherTriple: "", space: "" });
  // Two CPUs on one triple stay on one triple.
  if (name === "triple" && view.sides[1]?.triple === view.sides[0].triple) changes.otherTriple = value;
  go(addressOf(view, changes), name === "find" ? "typing" : null);
}

const form = document.getElementById("controls");
form.addEventListener("input", onControl);
form.addEventListener("change", onControl);
form.addEventListener("submit", (event) => event.preventDefault());
grid.addEventListener("click", (event) => {
  if (cellOf.has(event.target)) goToCell(event.target, null);
});
grid.addEventListener("keydown", (event) => {
  const hasModifier = event.altKey || event.ctrlKey || event.metaKey;
  const cell = !hasModifier && cellAfterKey(event.key);
  if (!cell) return;
  event.preventDefault();
  goToCell(cell, "walking");
});
addEventListener("hashchange", () => {
  lastGesture = null;
  draw();
});
// A browser may put old values back into the controls when it returns to the page.
addEventListener("pageshow", draw);
drawLegend();
draw();
